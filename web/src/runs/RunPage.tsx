import { useState } from "react";
import { Link } from "wouter";
import type { Api } from "../api/client";
import { pipelinePath, runPath } from "../shell/paths";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Code } from "../ui/Scroller";
import { Badge } from "../ui/Status";
import { moment } from "../ui/words";
import { Log } from "./Log";
import { ReusedList } from "./ReusedList";
import { RunActions } from "./RunActions";
import { lengthOf, titleOf, triggerOf } from "./RunList";
import { Timeline } from "./Timeline";
import { useRun } from "./useRun";

export function RunPage({ id }: { id: string }) {
  const progress = useRun(id);
  const run = progress.data?.run;
  return (
    <Page
      title={run ? titleOf(run) : "Run"}
      within={{ label: "Runs", href: "/runs" }}
      beside={run && <Badge status={run.status} />}
      actions={run && <RunActions run={run} />}
    >
      <Loaded query={progress}>{(loaded) => <Run progress={loaded} />}</Loaded>
    </Page>
  );
}

function Run({ progress }: { progress: Api["Progress"] }) {
  const [step, setStep] = useState<string>();
  const { run, parent_id: parent, summary } = progress;
  const facts = {
    Run: <span className="mono">{run.id.slice(0, 8)}</span>,
    Pipeline: run.kind === "pipeline" && <Link href={pipelinePath(run.name)}>{run.name}</Link>,
    Started: moment(run.started_at),
    Resumed: run.resumed_at && moment(run.resumed_at),
    [run.status === "running" ? "So far" : "Took"]: lengthOf(run),
    "Started by": parent ? <Link href={runPath(parent)}>{triggerOf(run)}</Link> : triggerOf(run),
    Target: run.target,
    Reason: progress.reason,
  };
  // One that was missed, or failed to start, has only its summary.
  const hasBegun = run.status === "running" || run.seconds > 0 || progress.outcomes.length > 0;
  const isExplainedFirst = run.status !== "success";
  const explanation = summary && (
    <Card title="Summary">
      <div className="run-summary">
        <Code label="The summary's text">{summary}</Code>
      </div>
    </Card>
  );
  const showAll = (
    <Button tone="quiet" onClick={() => setStep(undefined)}>
      Show all
    </Button>
  );
  return (
    <>
      <div className="card">
        <Facts facts={facts} />
      </div>
      {isExplainedFirst && explanation}
      {hasBegun && (
        <>
          <Card title="Timeline">
            <Timeline progress={progress} step={step} onSelect={setStep} />
          </Card>
          <Card title={step ? `Log: ${step}` : "Log"} actions={step && showAll}>
            <Log progress={progress} step={step} />
          </Card>
        </>
      )}
      <ReusedList reused={progress.reused} />
      {!isExplainedFirst && explanation}
    </>
  );
}
