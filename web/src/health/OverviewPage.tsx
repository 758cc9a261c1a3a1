import { History } from "lucide-react";
import { Link } from "wouter";
import { type Api, api } from "../api/client";
import { FailingSchedules } from "../runs/FailingSchedules";
import { titleOf } from "../runs/RunList";
import { runPath, tablePath } from "../shell/paths";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Badge, type Health, LOOKS, StatusIcon } from "../ui/Status";
import { Time } from "../ui/Time";
import { usePages } from "../ui/usePages";
import { HoldActions } from "./HoldActions";
import { OpenIncidents, useOpenIncidents } from "./IncidentsPage";
import { Surveyed } from "./Surveyed";
import { Verdict } from "./Verdict";

type Survey = Api["Survey"];

const TILES: Partial<Record<Health, string>> = {
  held: "kept back by the gate",
  failing: "with a failed build or test",
  stale: "with no fresh rows",
  anomalous: "unlike their past",
  healthy: "passing every check",
};

export function OverviewPage() {
  return (
    <Page title="Data health">
      <FailingSchedules />
      <Surveyed>
        {(survey) => (
          <>
            <Tiles survey={survey} />
            <div className="with-side">
              <Problems survey={survey} />
              <div className="stack">
                <OpenIncidents />
                <LatestRuns />
              </div>
            </div>
          </>
        )}
      </Surveyed>
    </Page>
  );
}

/** How many tables are in a state. One may be in several, such as stale and failing. */
function countOf({ healthy, problems }: Survey, status: Health) {
  if (status === "healthy") return healthy;
  return new Set(problems.filter((p) => p.status === status).map((p) => p.table_id ?? p.subject))
    .size;
}

function Tiles({ survey }: { survey: Survey }) {
  return (
    <div className="tiles">
      {(Object.entries(TILES) as [Health, string][]).map(([status, meaning]) => {
        const { label, tone, icon: Icon } = LOOKS[status];
        const count = countOf(survey, status);
        return (
          <Link
            key={status}
            className="card tile"
            href={`/tables?status=${status}`}
            data-tone={count ? tone : "idle"}
          >
            <span>
              <Icon /> {label}
            </span>
            <strong>{count.toLocaleString()}</strong>
            <small>{meaning}</small>
          </Link>
        );
      })}
    </div>
  );
}

function Problems({ survey }: { survey: Survey }) {
  const [shown, more] = usePages(survey.problems, 25);
  const incidents = useOpenIncidents()?.length;
  return (
    <Card title="Needs attention" count={survey.problems.length}>
      {shown.length > 0 && <ProblemList problems={shown} holds={survey.holds} />}
      {more}
      <Verdict survey={survey} incidents={incidents} />
    </Card>
  );
}

export function ProblemList({ problems, holds }: Pick<Survey, "problems" | "holds">) {
  return (
    <ul className="list problems">
      {problems.map(({ status, table_id: id, subject, title, detail, at }) => {
        const hold = status === "held" && holds.find((each) => each.table_id === id);
        return (
          <li key={[id, subject, title, detail].join()}>
            <Badge status={status} />
            <div>
              {id ? (
                <Link className="name" href={tablePath(id)}>
                  {subject}
                </Link>
              ) : (
                <b>{subject}</b>
              )}{" "}
              <span>{title}</span>
              <p className="muted">{detail}</p>
              {hold && <HoldActions hold={hold} />}
            </div>
            <Time at={at} />
          </li>
        );
      })}
    </ul>
  );
}

function LatestRuns() {
  const latest = api.useQuery(
    "get",
    "/api/runs",
    { params: { query: { limit: 8 } } },
    { refetchInterval: 5000 },
  );
  return (
    <Card title="Latest runs" actions={<Link href="/runs">All runs</Link>}>
      <Loaded query={latest}>
        {(runs) =>
          runs.length ? (
            <ul className="list">
              {runs.map((run) => (
                <li key={run.id}>
                  <StatusIcon status={run.status} />
                  <Link href={runPath(run.id)}>{titleOf(run)}</Link>
                  <Time at={run.started_at} />
                </li>
              ))}
            </ul>
          ) : (
            <Empty icon={History} title="Nothing has run yet" />
          )
        }
      </Loaded>
    </Card>
  );
}
