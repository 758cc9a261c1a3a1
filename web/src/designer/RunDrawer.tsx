import { ChevronDown, ChevronUp } from "lucide-react";
import { useState } from "react";
import { Link } from "wouter";
import type { Api } from "../api/client";
import { Log } from "../runs/Log";
import { RunActions } from "../runs/RunActions";
import { Timeline } from "../runs/Timeline";
import { runPath } from "../shell/paths";
import { IconButton } from "../ui/Button";
import { Badge } from "../ui/Status";
import { Switcher } from "../ui/Switcher";
import { Time } from "../ui/Time";

const VIEWS = ["Log", "Timeline"] as const;

interface Props {
  progress: Api["Progress"];
  step: string | undefined;
  /** Given while there are unsaved edits. */
  save: (() => Promise<void>) | undefined;
  isOpen: boolean;
  onToggle: () => void;
  onSelect: (step: string | undefined) => void;
}

export function RunDrawer({ progress, step, save, isOpen, onToggle, onSelect }: Props) {
  const [view, setView] = useState<(typeof VIEWS)[number]>("Log");
  const { run } = progress;
  return (
    <section className="drawer" aria-label="Latest run" data-open={isOpen || undefined}>
      <div className="tools">
        <span role="status">
          <Badge status={run.status} />
        </span>
        <span className="muted">
          <Link href={runPath(run.id)}>Run {run.id.slice(0, 8)}</Link>, <Time at={run.started_at} />
        </span>
        <div className="actions">
          <RunActions run={run} save={save} />
          {isOpen && <Switcher label="View" options={VIEWS} value={view} onChoose={setView} />}
          <IconButton
            icon={isOpen ? ChevronDown : ChevronUp}
            label={isOpen ? "Hide the log" : "Show the log"}
            onClick={onToggle}
          />
        </div>
      </div>
      {isOpen && view === "Log" && <Log progress={progress} step={step} />}
      {isOpen && view === "Timeline" && (
        <Timeline progress={progress} step={step} onSelect={onSelect} />
      )}
    </section>
  );
}
