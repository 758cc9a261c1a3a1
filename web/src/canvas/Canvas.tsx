import {
  Background,
  type OnConnectEnd,
  type OnNodesChange,
  ReactFlow,
  type SelectionChange,
  useReactFlow,
} from "@xyflow/react";
import {
  type Dispatch,
  type DragEvent,
  type ReactNode,
  type SetStateAction,
  useState,
} from "react";
import { asMapping, type Mapping } from "../forms/json";
import { useToast } from "../ui/Toasts";
import { Block, type BlockNode } from "./Block";
import { Connector, type ConnectorEdge } from "./Connector";
import { BLOCK } from "./layout";
import { DRAGGED_KIND } from "./Palette";
import { changed, type Point, type Port, pinned, possibleSources } from "./sheet";
import { type Drawing, useElements } from "./useElements";
import { useHandler } from "./useHandler";

export const FIT = { padding: { x: 64, top: 24, bottom: 60 }, maxZoom: 1 };

const GRID = 8;
const SNAP: [number, number] = [GRID, GRID];
const NODE_TYPES = { block: Block };
const EDGE_TYPES = { connector: Connector };

export interface CanvasProps extends Drawing {
  mayEdit: boolean;
  onSelect: Dispatch<SetStateAction<string[]>>;
  /** `copies` has the ids of any copies that were added, by their originals'. */
  onChange: (sheet: Mapping, copies?: Record<string, string>) => void;
  onOpen?: (id: string) => void;
}

export function Canvas(
  props: CanvasProps & { onAdd: (kind: string, at: Point) => void; children: ReactNode },
) {
  const { grammar, sheet, mayEdit, onSelect, onChange, onOpen, onAdd } = props;
  const [flow, toast] = [useReactFlow(), useToast()];
  const { nodes, edges } = useElements(props);
  const [dragged, setDragged] = useState(new Map<string, Point>());
  const [startedFull] = useState(nodes.length > 0);

  function select(changes: SelectionChange[]) {
    if (!changes.length) return;
    const others = (ids: string[]) => ids.filter((id) => !changes.some((each) => each.id === id));
    onSelect((ids) => [...others(ids), ...changes.filter((c) => c.selected).map((c) => c.id)]);
  }

  const onNodesChange: OnNodesChange<BlockNode> = (changes) => {
    select(changes.getByType("select"));
    const moves = changes.getByType("position");
    if (!moves.length) return;
    const places = moves.flatMap(({ id, position }) => (position ? [[id, position] as const] : []));
    const isOver = !moves.some((move) => move.dragging);
    setDragged(new Map(isOver ? [] : places));
    if (isOver) {
      onChange(places.reduce((all, [id, at]) => changed(all, id, (one) => pinned(one, at)), sheet));
    }
  };

  /** A connector may be dropped anywhere on a block, not only on its handle. */
  const onConnectEnd: OnConnectEnd = (event, { fromHandle: from, toNode }) => {
    const { clientX, clientY } =
      "changedTouches" in event ? (event.changedTouches[0] as Touch) : event;
    const under = document.elementFromPoint(clientX, clientY)?.closest(".react-flow__node");
    const other = under?.getAttribute("data-id") ?? toNode?.id;
    if (!from || !other) return;
    const [source, target] = from.type === "source" ? [from.nodeId, other] : [other, from.nodeId];
    const wire = { source, target, port: (from.id ?? grammar.ports[0]) as Port };
    if (source === target) return;
    const refusal = possibleSources(grammar, sheet, target).includes(source)
      ? grammar.refusal(asMapping(sheet[target]), wire)
      : `${source} comes after ${target}, so that would make a circle.`;
    if (refusal) toast({ text: refusal, isError: true });
    else onChange(changed(sheet, target, (block) => grammar.connected(block, wire)));
  };

  function moved(node: BlockNode) {
    const position = dragged.get(node.id);
    return position ? { ...node, position } : node;
  }

  function onDrop(event: DragEvent) {
    const kind = event.dataTransfer.getData(DRAGGED_KIND);
    const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
    const snapped = (position: number) => Math.round(position / GRID) * GRID;
    event.preventDefault();
    if (kind) onAdd(kind, { x: snapped(x - BLOCK.width / 2), y: snapped(y - BLOCK.height / 2) });
  }

  return (
    <ReactFlow<BlockNode, ConnectorEdge>
      aria-label="Canvas"
      nodes={dragged.size ? nodes.map(moved) : nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      edgeTypes={EDGE_TYPES}
      nodesDraggable={mayEdit}
      nodesConnectable={mayEdit}
      connectOnClick={false}
      deleteKeyCode={null}
      snapToGrid
      snapGrid={SNAP}
      minZoom={0.01}
      zoomOnDoubleClick={false}
      fitView={startedFull}
      fitViewOptions={FIT}
      onNodesChange={useHandler(onNodesChange)}
      onEdgesChange={useHandler((changes) => select(changes.getByType("select")))}
      onConnectEnd={useHandler(onConnectEnd)}
      onNodeDoubleClick={useHandler((_, { id }) => onOpen?.(id))}
      onDragOver={(event) => event.preventDefault()}
      onDrop={onDrop}
    >
      <Background gap={GRID * 2} />
      {props.children}
    </ReactFlow>
  );
}
