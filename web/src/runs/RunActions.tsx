import { RotateCw, Square } from "lucide-react";
import type { MouseEvent } from "react";
import { type Api, answer, client, withId } from "../api/client";
import { useMayEdit } from "../api/workspace";
import { Button } from "../ui/Button";
import { type Call, useAction } from "../ui/useAction";

const RESUMABLE = ["manual", "schedule"];

interface Props {
  run: Api["RunLine"];
  /** Saves the edits that are on the screen, since a resume reads the file. */
  save?: () => Promise<void>;
}

export function RunActions({ run, save }: Props) {
  const action = useAction();
  if (!useMayEdit() || run.kind !== "pipeline" || ["success", "missed"].includes(run.status))
    return null;

  const cancel = () => client.POST("/api/runs/{id}/cancel", withId(run.id));

  async function resume() {
    await save?.();
    await answer(client.POST("/api/runs/{id}/resume", withId(run.id)));
    return { data: { message: "Going on from the steps that did not succeed." } };
  }

  // The second click of a double click would resume again, or land on Cancel.
  const once = (call: () => Call) => (click: MouseEvent) => click.detail < 2 && action.mutate(call);

  if (run.status === "running") {
    return (
      <Button icon={Square} disabled={action.isPending} onClick={once(cancel)}>
        Cancel
      </Button>
    );
  }
  return (
    RESUMABLE.includes(run.trigger) && (
      <Button icon={RotateCw} disabled={action.isPending} onClick={once(resume)}>
        {save ? "Save and resume" : "Resume"}
      </Button>
    )
  );
}
