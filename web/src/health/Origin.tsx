import { useHealth } from "../api/workspace";
import { Notice } from "../ui/Notice";
import { counted } from "../ui/words";

const NAMED = 5;

/** Says which of the pipelines' builds the page is about, since they may make several. */
export function Origin() {
  const origin = useHealth().data?.origin;
  if (!origin) return null;
  const { pipeline, ref, commit, schema, elsewhere, failing_elsewhere: failing } = origin;
  const more = failing.length > NAMED ? ` and ${failing.length - NAMED} more` : "";
  return (
    <>
      <p className="muted">
        Schema <code>{schema}</code>, as the pipeline {pipeline} builds it
        {commit && (
          <>
            {" from Git: "}
            {ref !== commit && (
              <>
                <code>{ref}</code> at{" "}
              </>
            )}
            <code>{commit.slice(0, 8)}</code>
          </>
        )}
        .
      </p>
      {elsewhere > 0 && (
        <Notice tone={failing.length ? "warn" : "busy"}>
          For {counted(elsewhere, "table")}, the latest results are of another schema, and are left
          out.
          {failing.length > 0 && ` Failing there: ${failing.slice(0, NAMED).join(", ")}${more}.`}{" "}
          Incidents and monitors' charts cover all schemas.
        </Notice>
      )}
    </>
  );
}
