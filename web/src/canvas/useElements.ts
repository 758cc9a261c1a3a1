import { useMemo, useState } from "react";
import { asMapping, type Mapping } from "../forms/json";
import { LOOKS, type Status } from "../ui/Status";
import type { BlockNode } from "./Block";
import type { ConnectorEdge } from "./Connector";
import { BLOCK, laidOut, laneBetween, placed } from "./layout";
import { PORTS, wasNotTaken } from "./ports";
import { type Grammar, kindOf, pinOf, type Wire, wireId, wiresOf } from "./sheet";
import { useSettled } from "./useSettled";

export interface Drawing {
  grammar: Grammar;
  sheet: Mapping;
  /** Ids of blocks and of wires. */
  selected: string[];
  faulty: ReadonlySet<unknown>;
  doubtful?: ReadonlySet<unknown>;
  statuses?: ReadonlyMap<string, Status>;
  /** By old id, the new ids that the blocks do not use yet. */
  newIds?: ReadonlyMap<string, string>;
}

/** A sheet as React Flow's nodes and edges. */
export function useElements(drawing: Drawing) {
  const { grammar, sheet, selected, faulty, doubtful, statuses, newIds } = drawing;
  const wires = wiresOf(grammar, sheet, newIds);
  const blocks = Object.entries(sheet).map(([id, block]) => [id, asMapping(block)] as const);
  // As text, so that typing in a setting does not lay the graph out again.
  const graph = JSON.stringify([Object.keys(sheet), wires]);
  const automatic = useMemo(() => laidOut(...(JSON.parse(graph) as [string[], Wire[]])), [graph]);
  const places = placed(automatic, new Map(blocks.map(([id, block]) => [id, pinOf(block)])));
  const [placeOf, taken] = [(id: string) => places.get(id) ?? { x: 0, y: 0 }, [...places.values()]];
  // A block's second line waits for a pause in the typing, so that a key redraws only the pane.
  const settled = useSettled(sheet);

  const nodes = blocks.map(([id, block]): BlockNode => {
    const [kind, status] = [kindOf(grammar.kinds, block), statuses?.get(id)];
    return {
      id,
      type: "block",
      position: placeOf(id),
      ...BLOCK,
      measured: BLOCK,
      selected: selected.includes(id),
      ariaLabel: `${id}, ${kind} ${grammar.noun}${status ? `, ${LOOKS[status].label}` : ""}`,
      data: {
        kind,
        status,
        detail: grammar.detail(asMapping(settled[id] ?? block)),
        ports: grammar.ports,
        needs: grammar.needs(block),
        loops: "for_each" in block,
        isFaulty: faulty.has(id),
        isDoubtful: !!doubtful?.has(id),
      },
    };
  });
  const edges = wires.map(
    (wire): ConnectorEdge => ({
      id: wireId(wire),
      type: "connector",
      source: wire.source,
      sourceHandle: wire.port,
      target: wire.target,
      selected: selected.includes(wireId(wire)),
      ariaLabel: `${wire.source} to ${wire.target}, ${PORTS[wire.port].label}`,
      data: {
        wire,
        lane: laneBetween(placeOf(wire.source), placeOf(wire.target), taken),
        isIdle: wasNotTaken(wire.port, statuses?.get(wire.source)),
      },
    }),
  );
  return { nodes: useUnchanged(nodes), edges: useUnchanged(edges) };
}

/** What is as it was stays the same object, so that React Flow does not draw it again. */
function useUnchanged<T>(elements: T[]) {
  const [last] = useState(() => ({ byText: new Map<string, T>(), list: elements }));
  const texts = elements.map((element) => [JSON.stringify(element), element] as const);
  last.byText = new Map(texts.map(([text, element]) => [text, last.byText.get(text) ?? element]));
  const list = [...last.byText.values()];
  const isSame = list.length === last.list.length && list.every((one, at) => one === last.list[at]);
  if (!isSame) last.list = list;
  return last.list;
}
