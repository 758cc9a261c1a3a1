import { Link } from "wouter";
import { type Api, answer, api, client, withId } from "../api/client";
import { runPath } from "../shell/paths";
import { Ask } from "../ui/Ask";
import { Card } from "../ui/Card";
import { Labelled } from "../ui/Labelled";
import { Notice } from "../ui/Notice";
import { Time } from "../ui/Time";
import { counted, moment } from "../ui/words";
import { RollbackChanges } from "./Changes";
import { RowsButton } from "./RowsButton";

type Props = { id: string; name: string };

const useRecovery = (id: string) => api.useQuery("get", "/api/tables/{id}/recovery", withId(id));

export function Quarantine({ id, name }: Props) {
  const quarantine = useRecovery(id).data?.quarantine;
  if (!quarantine) return null;
  const rows = counted(quarantine.rows, "row");
  const read = (limit: number) =>
    client.GET("/api/tables/{id}/quarantine", { params: { path: { id }, query: { limit } } });
  const body = { seen: quarantine.id };
  const retry = () =>
    answer(client.POST("/api/tables/{id}/quarantine/retry", { ...withId(id), body }));
  const actions = (
    <>
      <RowsButton
        label="Inspect"
        title={`Quarantined rows of ${name}`}
        name={`${name}-quarantine`}
        read={read}
      />
      {quarantine.can_retry && (
        <Ask label="Retry" title={`Retry the quarantine of ${name}`} confirm="Retry" submit={retry}>
          <p>
            This puts {rows} through the gate again. Those that now pass are published, and the
            others stay. The tables below get them at their next build.
          </p>
          <p>
            Retry once you have corrected the rows in the quarantine, or a missing parent has
            arrived. Correct them at their source too, since a build may read them again.
          </p>
        </Ask>
      )}
    </>
  );
  return (
    <Card title="Quarantine" count={quarantine.rows} actions={actions}>
      <p className="remark">
        Readers do not see {rows} that failed a test. See{" "}
        <code>{quarantine.relation.replaceAll('"', "")}</code>.
        {!quarantine.can_retry && " A row returns to this view as soon as it is fixed beneath."}
      </p>
    </Card>
  );
}

export function Versions({ id, name }: Props) {
  const kept = useRecovery(id).data?.kept;
  if (!kept) return null;
  return (
    <Card title="Versions" count={kept.versions.length}>
      {kept.reason && <p className="remark">It was rolled back: {kept.reason}</p>}
      <ul className="list">
        {kept.versions.map((version) => (
          <li key={`${kept.id} ${version.number}`}>
            <div>
              <b>Version {version.number}</b>
              {version.number > kept.current && ", undone"}
              <p className="muted">{about(version)}</p>
              {version.caution && <p className="muted">{version.caution}</p>}
            </div>
            {version.number === kept.current ? (
              <span className="badge" data-tone="good">
                Published
              </span>
            ) : (
              <RollBack id={id} name={name} kept={kept} version={version} />
            )}
          </li>
        ))}
      </ul>
    </Card>
  );
}

const about = ({ at, rows }: Api["KeptVersion"]) =>
  [at ? moment(at) : "From before versions were kept", rows !== null && counted(rows, "row")]
    .filter(Boolean)
    .join(", ");

function RollBack(props: Props & { kept: Api["KeptVersions"]; version: Api["KeptVersion"] }) {
  const { id, name, kept, version } = props;
  const to = version.number;

  function submit(field: (name: string) => string) {
    const body = { to, reason: field("reason"), seen: kept.id };
    return answer(client.POST("/api/tables/{id}/rollback", { ...withId(id), body }));
  }

  return (
    <Ask
      label={to < kept.current ? "Roll back" : "Restore"}
      title={`Publish version ${to} of ${name}`}
      confirm={`Publish version ${to}`}
      isWide
      submit={submit}
    >
      {version.caution && <Notice tone="bad">{version.caution}</Notice>}
      <p>
        Version {to} ({about(version)}) takes the place of version {kept.current}, and is tested
        only afterwards. No hook runs, and the tables below are not rebuilt. You can undo this until
        the next publish.
      </p>
      <RollbackChanges id={id} to={to} />
      <Labelled label="Reason" name="reason" required />
    </Ask>
  );
}

export function Decisions({ id }: { id: string }) {
  const decisions = api.useQuery("get", "/api/tables/{id}/decisions", withId(id)).data;
  if (!decisions?.length) return null;
  return (
    <Card title="Decisions" count={decisions.length}>
      <ul className="list">
        {decisions.slice(0, 10).map(({ run_id: run, command, reason, at }) => (
          <li key={run}>
            <div>
              <Link href={runPath(run)}>{command === "release" ? "Release" : "Discard"}</Link>
              <p>{reason}</p>
            </div>
            <Time at={at} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
