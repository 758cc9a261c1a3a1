import { Link } from "wouter";
import { api } from "../api/client";
import { runPath } from "../shell/paths";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";

/** A schedule that fails refreshes no table, so every table may still look healthy. */
export function FailingSchedules() {
  const pipelines = api.useQuery("get", "/api/pipelines", {}, { refetchInterval: 15_000 });
  return pipelines.data?.map(({ name, cron, recent }) => {
    const last = recent.find(({ status }) => status !== "running");
    if (!cron || last?.status !== "failed") return null;
    return (
      <Notice key={name} tone="bad" action={<Link href={runPath(last.id)}>See why</Link>}>
        The scheduled pipeline <b>{name}</b> failed{" "}
        <Time at={last.finished_at ?? last.started_at} />.
      </Notice>
    );
  });
}
