import { Fragment } from "react";
import { Link } from "wouter";
import { type Api, answer, api, client } from "../api/client";
import { useHealth } from "../api/workspace";
import { incidentPath, tablePath } from "../shell/paths";
import { Ask } from "../ui/Ask";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { Labelled } from "../ui/Labelled";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { Prose } from "../ui/Prose";
import { StatusIcon } from "../ui/Status";
import { Time } from "../ui/Time";
import { moment } from "../ui/words";
import { Hold } from "./Hold";
import { IncidentBadge, useIncidents } from "./IncidentsPage";
import { MissedRuns } from "./MissedRuns";
import { Origin } from "./Origin";
import { TableLinks } from "./TableLinks";

type Props = { incident: Api["Incident"] };

export function IncidentPage({ id }: { id: number }) {
  const query = api.useQuery("get", "/api/incidents/{id}", { params: { path: { id } } });
  const incident = query.data;
  return (
    <Page
      title={`Incident ${id}`}
      within={{ label: "Incidents", href: "/incidents" }}
      beside={incident && <IncidentBadge incident={incident} />}
      actions={incident && incident.status !== "resolved" && <Actions incident={incident} />}
    >
      <Origin />
      <Loaded query={query}>{(loaded) => <Story incident={loaded} />}</Loaded>
    </Page>
  );
}

function Story({ incident }: Props) {
  const { signals, affected, exposures, resolved_at: resolved, muted_until: muted } = incident;
  const holds = useHealth().data?.holds.filter((hold) =>
    signals.some((s) => s.node_id === hold.table_id),
  );
  const isMerged = incident.resolution === "merged";
  const facts = {
    Cause: <Link href={tablePath(incident.cause_id)}>{incident.cause}</Link>,
    Opened: moment(incident.opened_at),
    [isMerged ? "Merged" : "Resolved"]: resolved && moment(resolved),
    How: !isMerged && incident.resolution,
    "Muted until": incident.status === "muted" && muted && moment(muted),
    "Last change": incident.change,
    Owners: incident.owners.join(", "),
    Note: incident.note && <span className="lines">{incident.note}</span>,
  };
  return (
    <div className="with-side">
      <div className="stack">
        {isMerged && <MergedInto id={incident.id} />}
        <Card title={incident.title}>
          <ul className="list checks">
            {signals.map(
              ({ key, node_id: id, node, severity, message, since, ended_at: ended }) => (
                <li key={`${key} ${since}`}>
                  <StatusIcon
                    status={ended ? "healthy" : severity === "error" ? "failing" : "warning"}
                  />
                  <div>
                    <Link className="name" href={tablePath(id)}>
                      {node}
                    </Link>
                    <p className="lines">
                      <Prose>{message}</Prose>
                    </p>
                  </div>
                  <Time at={since} />
                </li>
              ),
            )}
          </ul>
        </Card>
        {incident.preceded_by.length > 0 && (
          <Card title="What changed just before">
            <ul className="list">
              {incident.preceded_by.map((sentence) => (
                <li key={sentence}>{sentence}</li>
              ))}
            </ul>
          </Card>
        )}
        {!resolved &&
          holds?.map((hold) => (
            <Fragment key={hold.table_id}>
              <Hold hold={hold} />
              {hold.missed?.is_gap && <MissedRuns hold={hold} missed={hold.missed} />}
            </Fragment>
          ))}
      </div>
      <div className="stack">
        <Card title="About">
          <Facts facts={facts} />
        </Card>
        {affected.length + exposures.length > 0 && (
          <Card title="Affects" count={affected.length + exposures.length}>
            <TableLinks ids={[...exposures, ...affected]} />
          </Card>
        )}
      </div>
    </div>
  );
}

function MergedInto({ id }: { id: number }) {
  const home = useIncidents().data?.find((each) => each.merged.includes(id));
  const link = home && <Link href={incidentPath(home.id)}>Go to incident {home.id}</Link>;
  return (
    <Notice tone="busy" action={link}>
      This turned out to be part of another incident, which says how things stand now.
    </Notice>
  );
}

function Actions({ incident: { id, status, signals } }: Props) {
  const hasAnomaly = useHealth().data?.problems.some(
    ({ status, table_id: table }) =>
      status === "anomalous" && signals.some((s) => s.node_id === table && !s.ended_at),
  );
  const params = { path: { id } };
  const note = <Labelled label="Note" name="note" />;
  const noting =
    (url: `/api/incidents/{id}/${"acknowledge" | "expected" | "unmute"}`) =>
    (field: (name: string) => string) =>
      answer(client.POST(url, { params, body: { note: field("note") } }));

  function mute(field: (name: string) => string) {
    const body = { days: Number(field("days")), note: field("note") };
    return answer(client.POST("/api/incidents/{id}/mute", { params, body }));
  }

  return (
    <>
      <Ask label="Mute" title="Mute this incident" confirm="Mute it" submit={mute}>
        <p>
          No channel hears of it meanwhile. The mute ends early if the incident ends, gets worse or
          is unmuted, and it covers no later incident.
        </p>
        <Labelled
          label="For how many days"
          name="days"
          type="number"
          min={1}
          max={365}
          defaultValue={1}
          required
        />
        {note}
      </Ask>
      {status === "muted" && (
        <Ask
          label="Unmute"
          title="Lift the mute"
          confirm="Lift it"
          submit={noting("/api/incidents/{id}/unmute")}
        >
          {note}
        </Ask>
      )}
      {hasAnomaly && (
        <Ask
          label="Mark as expected"
          title="Mark the change as expected"
          confirm="Mark it"
          submit={noting("/api/incidents/{id}/expected")}
        >
          <p>The monitors learn from this, and take the change as normal.</p>
          {note}
        </Ask>
      )}
      {status !== "acknowledged" && (
        <Ask
          label="Acknowledge"
          tone="primary"
          title="Acknowledge this incident"
          confirm="Acknowledge it"
          submit={noting("/api/incidents/{id}/acknowledge")}
        >
          <p>This tells others that someone is looking into it.</p>
          {note}
        </Ask>
      )}
    </>
  );
}
