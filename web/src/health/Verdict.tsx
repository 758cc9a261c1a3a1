import { CircleDashed, ShieldCheck, Siren } from "lucide-react";
import { Link } from "wouter";
import type { Api } from "../api/client";
import { Empty } from "../ui/Empty";
import { Badge } from "../ui/Status";
import { counted } from "../ui/words";

type Props = {
  survey: Pick<Api["Survey"], "problems" | "healthy" | "skipped" | "untested">;
  /** How many are open, once that is known. */
  incidents: number | undefined;
};

const DOUBTS = [
  [
    "skipped",
    "Left out by the last build, or by one that was cancelled. The rows may be out of date.",
  ],
  ["untested", "Not every test has run on the rows that are published now."],
] as const;

/** What is left to say below the problems. All is well only if nothing is in doubt. */
export function Verdict({ survey, incidents }: Props) {
  const doubts = DOUBTS.filter(([status]) => survey[status]);
  if (doubts.length) {
    return (
      <ul className="list problems">
        {doubts.map(([status, meaning]) => (
          <li key={status}>
            <Badge status={status} />
            <div>
              <Link className="name" href={`/tables?status=${status}`}>
                {counted(survey[status], "table")}
              </Link>
              <p className="muted">{meaning}</p>
            </div>
          </li>
        ))}
      </ul>
    );
  }
  if (survey.problems.length || incidents === undefined) return null;
  if (incidents) {
    return (
      <Empty
        icon={Siren}
        title={counted(incidents, "open incident")}
        action={<Link href="/incidents">Go to the incidents</Link>}
      >
        No table shows a problem now. An incident ends when a command finds that its cause is gone.
      </Empty>
    );
  }
  return survey.healthy ? (
    <Empty icon={ShieldCheck} title="All tables are well">
      Nothing is held, failing, stale or anomalous in {counted(survey.healthy, "table")}.
    </Empty>
  ) : (
    <Empty
      icon={CircleDashed}
      title="Nothing to report yet"
      action={<Link href="/pipelines">Go to the pipelines</Link>}
    >
      Run a pipeline or <code>sluice build</code>. Whatever is held, failing, stale or anomalous
      then shows here.
    </Empty>
  );
}
