import type { Api } from "../api/client";
import { type Status, statusOf } from "../ui/Status";

/** When a step or node ran, in milliseconds. */
export interface Span {
  name: string;
  status: Status;
  start: number;
  end: number;
  /** Why it has no bar: it did no work since the run last started. */
  instead?: "skipped" | "reused";
}

function spanOf(timed: Api["RunningStep"], status: Status): Span {
  const start = Date.parse(timed.started_at);
  return { name: timed.name, status, start, end: start + timed.seconds * 1000 };
}

/** In the order of their starts. */
export function spansOf({ outcomes, running, reused }: Api["Progress"]): Span[] {
  const kept = new Set(reused.filter(({ kind }) => kind === "step").map(({ name }) => name));
  const ended = outcomes.map((outcome): Span => {
    const span = spanOf(outcome, statusOf(outcome));
    if (outcome.status === "skipped") return { ...span, instead: "skipped" };
    return outcome.saved !== null || kept.has(outcome.name) ? { ...span, instead: "reused" } : span;
  });
  const going = running.map((step) => spanOf(step, "running"));
  return [...ended, ...going].sort((a, b) => a.start - b.start);
}

export const statusesOf = (progress: Api["Progress"]) =>
  new Map(spansOf(progress).map(({ name, status }) => [name, status]));
