import {
  BellOff,
  CircleCheck,
  Eye,
  type LucideIcon,
  Merge,
  ShieldCheck,
  Siren,
} from "lucide-react";
import { Link } from "wouter";
import { type Api, api } from "../api/client";
import { incidentPath } from "../shell/paths";
import { Card } from "../ui/Card";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import type { Tone } from "../ui/Status";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { usePages } from "../ui/usePages";
import { counted, labelOf } from "../ui/words";
import { Origin } from "./Origin";

type Incident = Api["Incident"];

const STATES: Record<Incident["status"] | "merged", { tone: Tone; icon: LucideIcon }> = {
  open: { tone: "bad", icon: Siren },
  acknowledged: { tone: "busy", icon: Eye },
  muted: { tone: "idle", icon: BellOff },
  resolved: { tone: "good", icon: CircleCheck },
  merged: { tone: "idle", icon: Merge },
};

export const useIncidents = () =>
  api.useQuery("get", "/api/incidents", {}, { refetchInterval: 15_000 });

export function IncidentBadge({ incident }: { incident: Incident }) {
  // What became part of another incident has not ended.
  const status = incident.resolution === "merged" ? "merged" : incident.status;
  const { tone, icon: Icon } = STATES[status];
  return (
    <span className="badge" data-tone={tone}>
      <Icon /> {labelOf(status)}
    </span>
  );
}

export function IncidentsPage() {
  const incidents = useIncidents();
  const [shown, more] = usePages(incidents.data ?? []);
  return (
    <Page title="Incidents">
      <Origin />
      <Loaded query={incidents}>
        {() => (
          <div className="card narrows">
            {shown.length ? (
              <Table columns={["Incident", "Status", "Severity", "Affects", "Opened"]}>
                {shown.map((incident) => (
                  <Line key={incident.id} incident={incident} />
                ))}
              </Table>
            ) : (
              <Empty icon={ShieldCheck} title="No incidents">
                Failed tests, holds, stale sources and anomalies open one, grouped under the cause
                that lies furthest upstream.
              </Empty>
            )}
            {more}
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Line({ incident }: { incident: Incident }) {
  const { id, title, severity, signals, affected, exposures } = incident;
  return (
    <tr>
      <td>
        <Link className="name" href={incidentPath(id)}>
          {title}
        </Link>
        <p className="muted">
          Incident {id}, with {counted(signals.length, "signal")}
        </p>
      </td>
      <td>
        <IncidentBadge incident={incident} />
      </td>
      <td>{severity === "error" ? "Error" : "Warning"}</td>
      <td className="whole">
        {counted(affected.length, "table")}
        {exposures.length > 0 && `, ${counted(exposures.length, "exposure")}`}
      </td>
      <td className="muted whole">
        <Time at={incident.opened_at} />
      </td>
    </tr>
  );
}

/** Undefined until they are known. */
export const useOpenIncidents = () =>
  useIncidents().data?.filter(({ status }) => status !== "resolved");

export function OpenIncidents() {
  const open = useOpenIncidents() ?? [];
  if (!open.length) return null;
  return (
    <Card
      title="Incidents"
      count={open.length}
      actions={<Link href="/incidents">All incidents</Link>}
    >
      <ul className="list">
        {open.slice(0, 5).map((incident) => (
          <li key={incident.id}>
            <Link href={incidentPath(incident.id)}>{incident.title}</Link>
            <IncidentBadge incident={incident} />
          </li>
        ))}
      </ul>
    </Card>
  );
}
