import { useLayoutEffect, useRef, useState } from "react";
import type { Api } from "../api/client";
import { Button } from "../ui/Button";
import { Scroller } from "../ui/Scroller";
import { StatusIcon, statusOf } from "../ui/Status";
import { counted, duration, moment, placeOf } from "../ui/words";

type Event = Api["Progress"]["events"][number];

const LINES = 300;
const NEAR_THE_END = 40;
const CLOCK = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

/** A command keeps no log here, so its results stand in for one. */
function eventsOf({ events, outcomes }: Api["Progress"]): Event[] {
  return events.length
    ? events
    : outcomes.map((outcome) => ({ type: "finished", step: null, time: null, outcome }));
}

function isShown(event: Event, step: string | undefined) {
  const owner = event.step?.split(".")[0] ?? (event.type === "finished" && event.outcome.name);
  const isLine = event.type === "finished" || (event.type === "note" && event.level !== "debug");
  return isLine && (!step || owner === step);
}

/** It follows new lines, unless the reader has scrolled up. */
export function Log({ progress, step }: { progress: Api["Progress"]; step: string | undefined }) {
  const lines = [...eventsOf(progress).entries()].filter(([, event]) => isShown(event, step));
  const [limit, setLimit] = useState(LINES);
  const element = useRef<HTMLElement>(null);
  const follows = useRef(true);
  useLayoutEffect(() => {
    if (follows.current) element.current?.scrollTo({ top: element.current.scrollHeight });
  });
  return (
    <Scroller
      ref={element}
      label={step ? `Log of ${step}` : "Log of all steps"}
      className="log"
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        follows.current = scrollHeight - scrollTop - clientHeight < NEAR_THE_END;
      }}
    >
      {progress.why_no_log && <p className="muted">{progress.why_no_log}</p>}
      {lines.length > limit && (
        <Button tone="quiet" onClick={() => setLimit(limit + LINES * 4)}>
          Show earlier lines
        </Button>
      )}
      {lines.slice(-limit).map(([number, event]) => (
        <div key={number} className="line">
          {event.time && (
            <time className="muted" dateTime={event.time} title={moment(event.time)}>
              {CLOCK.format(new Date(event.time))}
            </time>
          )}
          {progress.events.length > 0 && <span className="muted">{event.step}</span>}
          {event.type === "finished" && <Ending outcome={event.outcome} />}
          {event.type === "note" && <pre data-level={event.level}>{event.text}</pre>}
        </div>
      ))}
      {!lines.length && !progress.why_no_log && (
        <p className="muted">{step ? `${step} has` : "The run has"} logged nothing.</p>
      )}
    </Scroller>
  );
}

function Ending({ outcome }: { outcome: Api["Outcome"] }) {
  const { name, kind, status, message, seconds, findings, rows_affected: rows } = outcome;
  // A message leaves out its subject, such as the file that cannot be read.
  const where = status === "error" && outcome.place ? `${placeOf(outcome.place)}: ` : "";
  const size = kind !== "step" && rows !== null && counted(rows, "row");
  const isReused = outcome.saved !== null;
  const said = isReused
    ? outcome.why_reused && `because ${outcome.why_reused}`
    : [where + message, size].filter(Boolean).join(", ");
  const took = isReused ? "reused" : status === "skipped" ? "skipped" : duration(seconds);
  const samples = (findings?.sample ?? []).map(
    ({ value, rows }) => `\n  ${value ?? "null"}: ${counted(rows, "row")}`,
  );
  return (
    <pre>
      <StatusIcon status={statusOf(outcome)} />
      <b>{kind === "step" ? `Step ${name}` : name}</b> <span className="muted">{took}</span> {said}
      {samples}
    </pre>
  );
}
