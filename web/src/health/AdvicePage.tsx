import { useQuery } from "@tanstack/react-query";
import { Lightbulb, LoaderCircle, ScanSearch } from "lucide-react";
import { Link, useSearchParams } from "wouter";
import { type Api, answer, client } from "../api/client";
import { useHealth } from "../api/workspace";
import { tablePath } from "../shell/paths";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { Code } from "../ui/Scroller";
import { usePages } from "../ui/usePages";
import { Origin } from "./Origin";

type Finding = Api["Finding"];

const TITLES: Record<Finding["kind"], string> = {
  costly: "Tests that cost the most",
  repeated: "Tests that add nothing",
  tested_in_full: "Big tables that are tested in full",
  untested_key: "Keys without tests",
  untested_source: "Sources without tests",
  suggested: "Tests that the data suggests",
  unused: "Tables that nobody reads",
  used_untested: "Much-used tables without tests",
};

/** Asked anew when a table gains or loses a test, here or in an editor. */
function useAdvice(depth: "brief" | "tables" | "rows", isWanted: boolean) {
  const health = useHealth();
  const tests = health.data?.tables.map((table) => table.tests).join();
  return useQuery({
    queryKey: ["advice", depth, tests],
    queryFn: () => answer(client.GET("/api/advice", { params: { query: { depth } } })),
    enabled: isWanted && !health.isPending,
    // Reading every table's rows is too dear to repeat at each return to the window.
    refetchOnWindowFocus: depth !== "rows",
    gcTime: 0,
  });
}

export function AdvicePage() {
  const [search, setSearch] = useSearchParams();
  const readsRows = search.has("suggest");
  // A big project takes seconds to look through, so the quick findings are shown meanwhile.
  const brief = useAdvice("brief", true);
  const tables = useAdvice("tables", brief.isSuccess);
  const rows = useAdvice("rows", readsRows);
  const isLooking = tables.isLoading || rows.isLoading;
  const suggested = rows.data?.filter(({ kind }) => readsRows && kind === "suggested") ?? [];
  const advice = {
    data: (tables.data ?? brief.data)?.concat(suggested),
    error: rows.error ?? tables.error ?? brief.error,
  };
  const looking = (
    <span className="badge" data-tone="busy" role="status">
      <LoaderCircle className="spin" /> Looking at each table
    </span>
  );
  const deeper = (
    <Button
      icon={ScanSearch}
      disabled={readsRows}
      onClick={() => setSearch({ suggest: "" }, { replace: true })}
    >
      Suggest tests from the data
    </Button>
  );
  return (
    <Page title="Advice" beside={isLooking && looking} actions={deeper}>
      <Origin />
      <Loaded query={advice}>
        {(findings) =>
          findings.length ? (
            [...Map.groupBy(findings, ({ kind }) => kind)].map(([kind, alike]) => (
              <Findings key={kind} title={TITLES[kind]} findings={alike} />
            ))
          ) : (
            <div className="card">
              <Empty icon={Lightbulb} title={isLooking ? "Nothing so far" : "Nothing to advise"}>
                This page names the tests that cost the most, those that add nothing, and those that
                are missing.
              </Empty>
            </div>
          )
        }
      </Loaded>
    </Page>
  );
}

function Findings({ title, findings }: { title: string; findings: Finding[] }) {
  const [shown, more] = usePages(findings, 10);
  return (
    <Card title={title} count={findings.length}>
      {shown.map(({ node_id: id, table_id: tableId, title, evidence, remedy, yaml }) => (
        <details key={id + title} className="finding">
          <summary>
            <b>
              <Prose>{title}</Prose>
            </b>
            <p className="muted">
              <Prose>{evidence}</Prose>
            </p>
          </summary>
          <p>
            <Prose>{remedy}</Prose>
          </p>
          {yaml && <Code label={`YAML for: ${title}`}>{yaml}</Code>}
          {tableId && (
            <p>
              <Link href={tablePath(tableId)}>Open the table</Link>
            </p>
          )}
        </details>
      ))}
      {more}
    </Card>
  );
}
