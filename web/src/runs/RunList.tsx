import { Link } from "wouter";
import type { Api } from "../api/client";
import { runPath } from "../shell/paths";
import { Badge } from "../ui/Status";
import { Table } from "../ui/Table";
import { duration, moment } from "../ui/words";

type Run = Api["RunLine"];

const TRIGGERS: Record<string, string> = {
  manual: "On request",
  schedule: "Schedule",
  backfill: "Backfill",
  parent: "Another pipeline",
  step: "One step",
};

export const titleOf = (run: Run) => (run.kind === "command" ? `sluice ${run.name}` : run.name);
export const triggerOf = (run: Run) => TRIGGERS[run.trigger] ?? run.trigger;

export const lengthOf = ({ seconds }: Run) => (seconds ? duration(seconds) : "");

export function RunList({ runs }: { runs: Run[] }) {
  return (
    <div className="stacked">
      <Table columns={["Run", "Status", "Started", "Took", "Started by", "Target"]}>
        {runs.map((run) => (
          <tr key={run.id}>
            <td>
              <Link className="name" href={runPath(run.id)}>
                {titleOf(run)}
              </Link>{" "}
              <span className="mono muted">{run.id.slice(0, 8)}</span>
            </td>
            <td>
              <Badge status={run.status} />
            </td>
            <td>{moment(run.started_at)}</td>
            <td>{lengthOf(run)}</td>
            <td className="muted wide-only">{triggerOf(run)}</td>
            <td className="muted">{run.target}</td>
          </tr>
        ))}
      </Table>
    </div>
  );
}
