import { useMutation } from "@tanstack/react-query";
import { useEffect, useRef } from "react";
import { answer, api, client, queries, withName } from "../api/client";
import { useRun } from "../runs/useRun";
import { useToast } from "../ui/Toasts";

const OF_THE_WAREHOUSE = [["get", "/api/choices/tables"], ["sample"]];

/** The pipeline's latest run, whoever started it, and a way to start the next. */
export function useLaunch(name: string, save: () => Promise<void>, onStarted: () => void) {
  const toast = useToast();
  const wanted = { params: { query: { name, kind: "pipeline", limit: 1 } } } as const;
  const latest = api.useQuery("get", "/api/runs", wanted, { refetchInterval: 3000, gcTime: 0 });
  const progress = useRun(latest.data?.[0]?.id).data;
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
  const isBusy =
    launch.isPending || (progress ?? { run: latest.data?.[0] }).run?.status === "running";

  const endedAt = progress?.run.finished_at;
  useEffect(() => {
    for (const queryKey of endedAt ? OF_THE_WAREHOUSE : []) queries.invalidateQueries({ queryKey });
  }, [endedAt]);

  function start(step?: string) {
    if (isBusy || isStarting.current) return;
    isStarting.current = true;
    launch.mutate(step);
  }

  return { progress, isBusy, start };
}
