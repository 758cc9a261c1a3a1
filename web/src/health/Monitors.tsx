import { useState } from "react";
import { type Api, api, withId } from "../api/client";
import { Card } from "../ui/Card";
import { Facts } from "../ui/Facts";
import { Loaded } from "../ui/Loaded";
import { Select } from "../ui/Select";
import { Time } from "../ui/Time";
import { duration } from "../ui/words";
import { AddCheck } from "./AddCheck";
import { Chart } from "./Chart";
import { CheckList } from "./Checks";

type Series = Api["Series"];

const AT_FIRST = 3;

const useWatched = (id: string) => api.useQuery("get", "/api/tables/{id}/monitors", withId(id));
const keyOf = ({ watch, name }: Series) => `${watch} ${name}`;

/** Those that the project declares. Then the first and the anomalous series, or the chosen one. */
export function Monitors({ id, declared }: { id: string; declared: Api["Check"][] }) {
  const watched = useWatched(id);
  const [chosen, choose] = useState("");
  const all = watched.data?.series ?? [];
  const shown = chosen
    ? all.filter((series) => keyOf(series) === chosen)
    : all.filter((series, at) => !at || series.anomalous).slice(0, AT_FIRST);
  const options = Object.fromEntries(all.map((series) => [keyOf(series), series.label]));
  const picker = (
    <Select
      aria-label="Series"
      none="Highlights"
      options={options}
      value={chosen}
      onChoose={choose}
    />
  );
  return (
    <Card
      title="Monitors"
      count={declared.length}
      actions={
        <>
          {all.length > 1 && picker}
          <AddCheck id={id} />
        </>
      }
    >
      <CheckList checks={declared} />
      <Loaded query={watched}>
        {() =>
          shown.length ? (
            shown.map((series) => <SeriesChart key={keyOf(series)} id={id} series={series} />)
          ) : declared.length ? (
            declared.some(({ latest }) => !latest) && (
              <p className="muted padded">A new monitor starts with the next build or test.</p>
            )
          ) : (
            <p className="muted padded">
              Nothing is measured yet. <code>sluice monitor</code>, or a monitor step, watches every
              table with no set-up.
            </p>
          )
        }
      </Loaded>
    </Card>
  );
}

function SeriesChart({ id, series: { watch, name } }: { id: string; series: Series }) {
  const params = { path: { id }, query: { watch, name } };
  const chart = api.useQuery("get", "/api/tables/{id}/chart", { params });
  return <Loaded query={chart}>{(loaded) => <Chart chart={loaded} />}</Loaded>;
}

export function Usage({ id }: { id: string }) {
  const usage = useWatched(id).data?.usage;
  if (!usage) return null;
  const {
    reads,
    readers,
    last_read: lastRead,
    build_seconds: building,
    test_seconds: testing,
  } = usage;
  const facts = {
    [usage.is_exact ? "Reads" : "Scans"]: reads?.toLocaleString() ?? (
      <span className="muted">Not recorded</span>
    ),
    "Last read": lastRead && <Time at={lastRead} />,
    Readers: Object.entries(readers)
      .map(([who, count]) => `${who} (${count.toLocaleString()})`)
      .join(", "),
    Building: building > 0 && duration(building),
    Testing: testing > 0 && duration(testing),
  };
  return (
    <Card title="Usage in 30 days">
      <Facts facts={facts} />
    </Card>
  );
}
