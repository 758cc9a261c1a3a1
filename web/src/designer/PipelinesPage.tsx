import { Pencil, Plus, Workflow } from "lucide-react";
import { Link, useLocation } from "wouter";
import { type Api, answer, api, client, withName } from "../api/client";
import { pipelinePath, runPath } from "../shell/paths";
import { Ask } from "../ui/Ask";
import { AskToDelete } from "../ui/AskToDelete";
import { Empty } from "../ui/Empty";
import { Labelled } from "../ui/Labelled";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Badge } from "../ui/Status";
import { Strip } from "../ui/Strip";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { relative } from "../ui/words";
import { hasUnsaved, moveUnsaved } from "./unsaved";

export function PipelinesPage() {
  const pipelines = api.useQuery("get", "/api/pipelines", {}, { refetchInterval: 5000 });
  return (
    <Page title="Pipelines" actions={<NewPipeline />}>
      <Loaded query={pipelines}>
        {(lines) => (
          <div className="card stacked">
            {lines.length ? (
              <Table columns={["Pipeline", "Steps", "Schedule", "Last run", "Recent runs", ""]}>
                {lines.map((line) => (
                  <Line key={line.name} line={line} />
                ))}
              </Table>
            ) : (
              <Empty icon={Workflow} title="No pipelines yet">
                A pipeline loads data, runs dbt and tells people how it went. You draw it on a
                canvas, and it is saved as a file that Git can track.
              </Empty>
            )}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Line({ line }: { line: Api["PipelineLine"] }) {
  const last = line.recent[0];
  return (
    <tr>
      <td>
        <Link className="name" href={pipelinePath(line.name)}>
          {line.name}
        </Link>{" "}
        {hasUnsaved(line.name) && (
          <span className="badge" data-tone="warn">
            Unsaved changes
          </span>
        )}
        <p className={line.fault ? "fault" : "muted"}>{line.fault ?? line.description}</p>
        {line.doubts.map((doubt) => (
          <p key={doubt} className="fault">
            Schedule: {doubt}
          </p>
        ))}
      </td>
      <td className="wide-only">{line.fault ? "–" : line.steps}</td>
      <td className="whole">
        {line.next_run ? (
          <>
            <NextRun at={line.next_run} isWatched={line.is_watched} />
            <p className="muted">
              <code>{line.cron}</code> {line.timezone}
            </p>
          </>
        ) : (
          <span className="muted">On request</span>
        )}
      </td>
      <td className="whole">
        {last ? (
          <Link className="row plain" href={runPath(last.id)}>
            <Badge status={last.status} /> <Time at={last.started_at} />
          </Link>
        ) : (
          <span className="muted">Never</span>
        )}
      </td>
      <td>
        <Strip results={line.recent.map((run) => ({ ...run, at: run.started_at })).toReversed()} />
      </td>
      <td>
        <Actions name={line.name} />
      </td>
    </tr>
  );
}

function NextRun({ at, isWatched }: { at: string; isWatched: boolean }) {
  if (!isWatched) return <span className="fault">No scheduler is running here</span>;
  if (relative(at) === "just now") return "Due now";
  return (
    <>
      Next <Time at={at} />
    </>
  );
}

function Actions({ name }: { name: string }) {
  async function rename(field: (name: string) => string) {
    const body = { name: field("name") };
    const done = await answer(
      client.POST("/api/pipelines/{name}/rename", { ...withName(name), body }),
    );
    moveUnsaved(name, body.name);
    return done;
  }

  async function remove() {
    const done = await client.DELETE("/api/pipelines/{name}", withName(name));
    moveUnsaved(name, null);
    return done;
  }

  return (
    <div className="actions">
      <Ask
        isCompact
        label={`Rename ${name}`}
        icon={Pencil}
        title={`Rename ${name}`}
        confirm="Rename"
        submit={rename}
      >
        <Labelled label="Name" name="name" defaultValue={name} required />
        <p className="muted">Its past runs keep the old name, and can no longer be resumed.</p>
      </Ask>
      <AskToDelete name={name} remove={remove}>
        Its file is deleted, and only Git can bring it back. Its tables and past runs stay.
      </AskToDelete>
    </div>
  );
}

function NewPipeline() {
  const [, navigate] = useLocation();

  async function submit(field: (name: string) => string) {
    const name = field("name");
    const { file } = await answer(client.POST("/api/pipelines", { body: { name } }));
    navigate(pipelinePath(name));
    return { message: `Made ${file}.` };
  }

  return (
    <Ask
      label="New pipeline"
      icon={Plus}
      tone="primary"
      title="New pipeline"
      confirm="Create"
      submit={submit}
    >
      <Labelled label="Name" name="name" placeholder="daily_sales" required />
    </Ask>
  );
}
