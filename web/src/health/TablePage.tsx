import { Network } from "lucide-react";
import { Link } from "wouter";
import { type Api, api, withId } from "../api/client";
import { useHealth } from "../api/workspace";
import { lineagePath } from "../shell/paths";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Code } from "../ui/Scroller";
import { Badge } from "../ui/Status";
import { Strip } from "../ui/Strip";
import { Time } from "../ui/Time";
import { Checks } from "./Checks";
import { Columns } from "./Columns";
import { Description } from "./Description";
import { Hold } from "./Hold";
import { MissedRuns } from "./MissedRuns";
import { Monitors, Usage } from "./Monitors";
import { Origin } from "./Origin";
import { ProblemList } from "./OverviewPage";
import { Decisions, Quarantine, Versions } from "./Recovery";
import { TableLinks } from "./TableLinks";

export function TablePage({ id }: { id: string }) {
  const details = api.useQuery("get", "/api/tables/{id}", withId(id));
  const survey = useHealth().data;
  const table = survey?.tables.find((each) => each.id === id);
  const hold = survey?.holds.find((each) => each.table_id === id);
  const own = survey?.problems.filter((problem) => problem.table_id === id) ?? [];
  const problems = own.filter(({ status }) => !(hold?.is_held && status === "held"));
  const name = table?.name ?? id.split(".").slice(2).join(".");
  const children = survey?.tables.filter(({ parents }) => parents.includes(id)) ?? [];
  return (
    <Page
      title={name}
      within={{ label: "Tables", href: "/tables" }}
      beside={table && <Badge status={table.status} />}
      actions={
        <Link className="button" href={lineagePath(id)}>
          <Network /> Show in the lineage
        </Link>
      }
    >
      <Origin />
      <Loaded query={details}>
        {(loaded) => (
          <div className="with-side">
            <div className="stack">
              {table?.reason && <Notice tone="warn">{table.reason}</Notice>}
              {hold && <Hold hold={hold} />}
              <Description id={id} />
              {problems.length > 0 && (
                <Card title="Needs attention" count={problems.length}>
                  <ProblemList problems={problems} holds={[]} />
                </Card>
              )}
              {hold?.missed && <MissedRuns hold={hold} missed={hold.missed} />}
              <Quarantine id={id} name={name} />
              {!loaded.exposure && (
                <>
                  <Checks checks={loaded.checks.filter((check) => !check.is_monitor)} />
                  <Monitors id={id} declared={loaded.checks.filter((check) => check.is_monitor)} />
                  <Columns details={loaded} />
                </>
              )}
              {loaded.code && (
                <Card title="Code">
                  <Code label={loaded.file}>{loaded.code}</Code>
                </Card>
              )}
            </div>
            <div className="stack">
              <About details={loaded} table={table} />
              <Versions id={id} name={name} />
              <Decisions id={id} />
              {!loaded.exposure && <Usage id={id} />}
              <Neighbours title="Reads" ids={table?.parents ?? []} />
              <Neighbours title="Feeds" ids={children.map((child) => child.id)} />
            </div>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function About({ details, table }: { details: Api["Details"]; table: Api["Table"] | undefined }) {
  const { relation, file, tags, builds, exposure } = details;
  const [last, built] = [builds.at(-1), table?.built_at];
  const isSource = table?.kind === "source";
  const facts = {
    Kind: exposure ? `exposure (${exposure.type})` : table?.kind,
    Owner: exposure?.owner,
    Address: exposure?.url && <Address url={exposure.url} />,
    Maturity: exposure?.maturity,
    Relation: relation && <code>{relation.replaceAll('"', "")}</code>,
    File: <code>{file}</code>,
    Tags: tags.join(", "),
    "Last checked": isSource && last && <Time at={last.at} />,
    Published: !isSource && table && last && (built ? <Time at={built} /> : "No build has passed"),
    "Over time": last && <Strip results={builds} />,
  };
  return (
    <Card title="About">
      <Facts facts={facts} />
    </Card>
  );
}

function Address({ url }: { url: string }) {
  return /^https?:\/\//i.test(url) ? <a href={url}>{url}</a> : url;
}

function Neighbours({ title, ids }: { title: string; ids: string[] }) {
  return (
    ids.length > 0 && (
      <Card title={title} count={ids.length}>
        <TableLinks ids={ids} />
      </Card>
    )
  );
}
