import type { ComponentProps } from "react";
import { Link } from "wouter";
import { RunActions } from "../runs/RunActions";
import { runPath } from "../shell/paths";
import { Notice } from "../ui/Notice";

/** The pipeline's last whole run, while the drawer shows a step that has since run alone. */
export function FailedRun(props: ComponentProps<typeof RunActions>) {
  return (
    <Notice tone="warn" action={<RunActions {...props} />}>
      <Link href={runPath(props.run.id)}>The last whole run</Link> did not succeed. Resuming it runs
      its unfinished steps, even one that has since run alone.
    </Notice>
  );
}
