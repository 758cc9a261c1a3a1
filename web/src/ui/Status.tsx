import {
  Activity,
  Ban,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CircleQuestionMark,
  CircleX,
  Clock,
  Hand,
  LoaderCircle,
  type LucideIcon,
  TriangleAlert,
} from "lucide-react";
import type { Api } from "../api/client";

export type Health = Api["Table"]["status"];
export type Status = Health | Api["Outcome"]["status"] | Api["RunLine"]["status"];
export type Tone = "good" | "bad" | "warn" | "held" | "odd" | "busy" | "idle";

/** Each has a shape and a word, so that none is told by colour alone. */
export const LOOKS: Record<Status, { label: string; tone: Tone; icon: LucideIcon }> = {
  held: { label: "Held", tone: "held", icon: Hand },
  failing: { label: "Failing", tone: "bad", icon: CircleX },
  stale: { label: "Stale", tone: "warn", icon: Clock },
  anomalous: { label: "Anomalous", tone: "odd", icon: Activity },
  warning: { label: "Warning", tone: "warn", icon: TriangleAlert },
  untested: { label: "Untested", tone: "idle", icon: CircleQuestionMark },
  healthy: { label: "Healthy", tone: "good", icon: CircleCheck },
  unknown: { label: "Not run", tone: "idle", icon: CircleDashed },
  running: { label: "Running", tone: "busy", icon: LoaderCircle },
  success: { label: "Succeeded", tone: "good", icon: CircleCheck },
  pass: { label: "Passed", tone: "good", icon: CircleCheck },
  warn: { label: "Warned", tone: "warn", icon: TriangleAlert },
  fail: { label: "Failed", tone: "bad", icon: CircleX },
  failed: { label: "Failed", tone: "bad", icon: CircleX },
  error: { label: "Failed", tone: "bad", icon: CircleX },
  cancelled: { label: "Cancelled", tone: "idle", icon: Ban },
  missed: { label: "Missed", tone: "warn", icon: Clock },
  skipped: { label: "Skipped", tone: "idle", icon: CircleMinus },
  "no-op": { label: "Nothing to do", tone: "idle", icon: CircleMinus },
};

export const statusOf = (outcome: Api["Outcome"]): Status =>
  outcome.held_in ? "held" : outcome.status;

export function StatusIcon({ status }: { status: Status }) {
  const { label, tone, icon: Icon } = LOOKS[status];
  const className = status === "running" ? "status-icon spin" : "status-icon";
  return <Icon className={className} data-tone={tone} role="img" aria-label={label} />;
}

export function Badge({ status }: { status: Status }) {
  const { label, tone, icon: Icon } = LOOKS[status];
  return (
    <span className="badge" data-tone={tone}>
      <Icon className={status === "running" ? "spin" : undefined} />
      {label}
    </span>
  );
}
