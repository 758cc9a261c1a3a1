import { Handle, type Node, type NodeProps, Position } from "@xyflow/react";
import { CircleAlert, Repeat, TriangleAlert } from "lucide-react";
import { LOOKS, type Status, StatusIcon } from "../ui/Status";
import { KindIcon } from "./KindIcon";
import { PORTS } from "./ports";
import type { Port } from "./sheet";

export type BlockNode = Node<{
  kind: string;
  detail: string;
  ports: Port[];
  needs: string | undefined;
  loops: boolean;
  isFaulty: boolean;
  isDoubtful: boolean;
  status: Status | undefined;
}>;

const PORT_SPACING = 28;
/** A long name is cut in the middle, since names that are alike differ at the end. */
const NAME_END = 7;

export function Block({ id, data, isConnectable }: NodeProps<BlockNode>) {
  const { kind, detail, ports, needs, loops, isFaulty, isDoubtful, status } = data;
  return (
    <div className="block" data-status={status} data-tone={status && LOOKS[status].tone}>
      <Handle type="target" position={Position.Top} isConnectable={isConnectable} />
      {needs && <small title={`Runs when ${needs} of its links hold`}>{needs}</small>}
      <KindIcon kind={kind} />
      <div>
        <strong title={id}>
          <span>{id.slice(0, -NAME_END)}</span>
          {id.slice(-NAME_END)}
        </strong>
        <span title={detail}>{detail || kind}</span>
      </div>
      {loops && <Repeat className="muted" role="img" aria-label="Runs for each element" />}
      {isFaulty && <CircleAlert className="block-fault" role="img" aria-label="Has a problem" />}
      {isDoubtful && (
        <TriangleAlert data-tone="warn" role="img" aria-label="Has a link that cannot hold" />
      )}
      {status && <StatusIcon status={status} />}
      {ports.map((port, at) => {
        const { label, tone, icon: Icon } = PORTS[port];
        const offset = (at - (ports.length - 1) / 2) * PORT_SPACING;
        return (
          <Handle
            key={port}
            id={port}
            type="source"
            position={Position.Bottom}
            isConnectable={isConnectable}
            title={`Drag to connect: ${label}`}
            data-tone={tone}
            style={{ left: `calc(50% + ${offset}px)` }}
          >
            <Icon />
          </Handle>
        );
      })}
    </div>
  );
}
