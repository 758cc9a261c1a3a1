import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { answer, api, client, queries, withName } from "../api/client";
import { statusesOf } from "../runs/spans";
import { useRun } from "../runs/useRun";
import type { Status } from "../ui/Status";
import { useToast } from "../ui/Toasts";

const OF_THE_WAREHOUSE = [["get", "/api/choices/tables"], ["sample"]];

function useLatest(name: string, is_whole: boolean, enabled = true) {
  const wanted = { params: { query: { name, kind: "pipeline", is_whole, limit: 1 } } } as const;
  const options = { refetchInterval: 3000, gcTime: 0, enabled };
  const { data } = api.useQuery("get", "/api/runs", wanted, options);
  return enabled ? data?.[0] : undefined;
}

/** The run that last did work, and the whole run before it if that was of one step alone. */
function useRuns(name: string) {
  const newest = useLatest(name, false);
  const whole = useLatest(name, true, newest?.trigger === "step");
  const isResumed = Date.parse(whole?.resumed_at ?? "") > Date.parse(newest?.started_at ?? "");
  return isResumed ? { latest: whole } : { latest: newest, whole };
}

/** The pipeline's latest run, whoever started it, and a way to start the next. */
export function useLaunch(name: string, save: () => Promise<void>, onStarted: () => void) {
  const toast = useToast();
  const { latest, whole } = useRuns(name);
  const [progress, before] = [useRun(latest?.id).data, useRun(whole?.id).data];
  const isStarting = useRef(false); // A second click may come before the button is disabled.
  const launch = useMutation({
    async mutationFn(step: string | undefined) {
      await save();
      await answer(
        client.POST("/api/pipelines/{name}/runs", { ...withName(name), body: { step } }),
      );
      await queries.invalidateQueries({ queryKey: ["get", "/api/runs"] });
    },
    onSuccess: onStarted,
    onError: ({ message }) => toast({ text: message, isError: true }),
    onSettled() {
      isStarting.current = false;
    },
  });
  const isBusy = launch.isPending || (progress ?? { run: latest }).run?.status === "running";

  const endedAt = progress?.run.finished_at;
  useEffect(() => {
    for (const queryKey of endedAt ? OF_THE_WAREHOUSE : []) queries.invalidateQueries({ queryKey });
  }, [endedAt]);

  function start(step?: string) {
    if (isBusy || isStarting.current) return;
    isStarting.current = true;
    launch.mutate(step);
  }

  // A step that failed in the whole run stays red, since that run has still failed there.
  const statuses = before ? statusesOf(before) : new Map<string, Status>();
  for (const [step, status] of progress ? statusesOf(progress) : []) {
    if (status === "running" || statuses.get(step) !== "error") statuses.set(step, status);
  }
  const failedWhole = ["failed", "cancelled"].includes(whole?.status ?? "") ? whole : undefined;
  return { progress, failedWhole, statuses: progress && statuses, isBusy, start };
}
