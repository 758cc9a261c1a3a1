import { Network } from "lucide-react";
import { Link } from "wouter";
import { type Api, api, withId } from "../api/client";
import { useHealth } from "../api/workspace";
import { lineagePath } from "../shell/paths";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Code } from "../ui/Scroller";
import { Badge } from "../ui/Status";
import { Strip } from "../ui/Strip";
import { Time } from "../ui/Time";
import { duration } from "../ui/words";
import { Checks } from "./Checks";
import { Columns } from "./Columns";
import { Description } from "./Description";
import { Monitors, Usage } from "./Monitors";
import { ProblemList } from "./OverviewPage";
import { TableLinks } from "./TableLinks";

export function TablePage({ id }: { id: string }) {
  const details = api.useQuery("get", "/api/tables/{id}", withId(id));
  const survey = useHealth().data;
  const table = survey?.tables.find((each) => each.id === id);
  const problems = survey?.problems.filter((problem) => problem.table_id === id) ?? [];
  const children = survey?.tables.filter(({ parents }) => parents.includes(id)) ?? [];
  return (
    <Page
      title={table?.name ?? id.split(".").slice(2).join(".")}
      within={{ label: "Tables", href: "/tables" }}
      beside={table && <Badge status={table.status} />}
      actions={
        <Link className="button" href={lineagePath(id)}>
          <Network /> Show in the lineage
        </Link>
      }
    >
      <Loaded query={details}>
        {(loaded) => (
          <div className="with-side">
            <div className="stack">
              <Description id={id} />
              {problems.length > 0 && (
                <Card title="Needs attention" count={problems.length}>
                  <ProblemList problems={problems} holds={survey?.holds ?? []} />
                </Card>
              )}
              {table?.kind !== "exposure" && (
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
              <Usage id={id} />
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
  const { relation, file, tags, builds } = details;
  const last = builds.at(-1);
  const facts = {
    Kind: table?.kind,
    Relation: relation && <code>{relation.replaceAll('"', "")}</code>,
    File: <code>{file}</code>,
    Tags: tags.join(", "),
    [table?.kind === "source" ? "Last checked" : "Last built"]: last && (
      <>
        <Time at={last.at} />, in {duration(last.seconds)}
      </>
    ),
    "Over time": last && <Strip results={builds} />,
  };
  return (
    <Card title="About">
      <Facts facts={facts} />
    </Card>
  );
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
