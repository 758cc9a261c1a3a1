import { SearchX } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import type { Api } from "../api/client";
import { tablePath } from "../shell/paths";
import { Empty } from "../ui/Empty";
import { Page } from "../ui/Page";
import { Select } from "../ui/Select";
import { Badge, type Health, LOOKS } from "../ui/Status";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { usePages } from "../ui/usePages";
import { NoTables, Surveyed } from "./Surveyed";

const WORST_FIRST: Health[] = [
  "held",
  "failing",
  "stale",
  "anomalous",
  "warning",
  "skipped",
  "untested",
  "healthy",
  "unknown",
];
const STATES = Object.fromEntries(WORST_FIRST.map((status) => [status, LOOKS[status].label]));

export function TablesPage() {
  const [search, setSearch] = useSearchParams();
  const [wanted, setWanted] = useState("");
  const status = search.get("status") ?? "";

  function matching({ tables, problems }: Api["Survey"]) {
    const troubled = new Set(problems.filter((p) => p.status === status).map((p) => p.table_id));
    return tables
      .filter((table) => !status || table.status === status || troubled.has(table.id))
      .filter(({ name, layer }) => `${name} ${layer}`.toLowerCase().includes(wanted.toLowerCase()))
      .sort((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
  }

  const filters = (
    <>
      <input
        type="search"
        aria-label="Find a table"
        placeholder="Find a table"
        value={wanted}
        onChange={(event) => setWanted(event.target.value)}
      />
      <Select
        aria-label="Health"
        none="Any health"
        options={STATES}
        value={status}
        onChoose={(chosen) => setSearch(chosen ? { status: chosen } : {}, { replace: true })}
      />
    </>
  );
  return (
    <Page title="Tables" actions={filters}>
      <Surveyed>
        {(survey) => (survey.tables.length ? <Tables tables={matching(survey)} /> : <NoTables />)}
      </Surveyed>
    </Page>
  );
}

function Tables({ tables }: { tables: Api["Table"][] }) {
  const [shown, more] = usePages(tables);
  return (
    <div className="card narrows">
      {shown.length ? (
        <Table columns={["Table", "Health", "Layer", "Kind", "Tests", "Published"]}>
          {shown.map((table) => (
            <tr key={table.id}>
              <td>
                <Link className="name" href={tablePath(table.id)}>
                  {table.name}
                </Link>
                <p className="muted">{table.reason || table.summary}</p>
              </td>
              <td>
                <Badge status={table.status} />
              </td>
              <td>{table.layer}</td>
              <td className="muted">{table.kind}</td>
              <td>{table.tests}</td>
              <td className="muted whole">{table.built_at ? <Time at={table.built_at} /> : "–"}</td>
            </tr>
          ))}
        </Table>
      ) : (
        <Empty icon={SearchX} title="No table matches" />
      )}
      {more}
    </div>
  );
}
