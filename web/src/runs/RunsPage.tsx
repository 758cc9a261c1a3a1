import { History } from "lucide-react";
import { useSearchParams } from "wouter";
import { type Api, api } from "../api/client";
import { useChoices } from "../api/workspace";
import { Button } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Select } from "../ui/Select";
import { RunList } from "./RunList";

const PAGE = 50;
const STATUSES = {
  running: "Running",
  success: "Succeeded",
  failed: "Failed",
  cancelled: "Cancelled",
  missed: "Missed",
};

type Status = Api["RunLine"]["status"];

export function RunsPage() {
  // In the address, so that Back and a link keep them.
  const [search, setSearch] = useSearchParams();
  const [name, status] = [search.get("name") ?? "", (search.get("status") ?? "") as Status | ""];

  function show(wanted: { name?: string; status?: string }, starts: string[] = []) {
    const chosen = Object.entries({ name, status, ...wanted }).filter(([, value]) => value);
    setSearch([...chosen, ...starts.map((start): [string, string] => ["before", start])], {
      replace: true,
    });
  }

  const filters = (
    <>
      <Select
        aria-label="Pipeline"
        none="All runs"
        options={useChoices().data?.pipelines ?? []}
        value={name}
        onChoose={(name) => show({ name })}
      />
      <Select
        aria-label="Status"
        none="Any status"
        options={STATUSES}
        value={status}
        onChoose={(status) => show({ status })}
      />
    </>
  );
  return (
    <Page title="Runs" actions={filters}>
      <Runs
        name={name || undefined}
        status={status || undefined}
        starts={search.getAll("before")}
        setStarts={(starts) => show({}, starts)}
      />
    </Page>
  );
}

interface Props {
  name?: string;
  status?: Status;
  /** Each page starts before the last run of the page above it. */
  starts: string[];
  setStarts: (starts: string[]) => void;
}

function Runs({ name, status, starts, setStarts }: Props) {
  const query = { name, status, before: starts.at(-1), limit: PAGE };
  const found = api.useQuery("get", "/api/runs", { params: { query } }, { refetchInterval: 3000 });
  const oldest = found.data?.[PAGE - 1]?.started_at;
  return (
    <Loaded query={found}>
      {(runs) => (
        <div className="card">
          {runs.length ? (
            <RunList runs={runs} />
          ) : (
            <Empty
              icon={History}
              title={name || status || starts.length ? "No such runs" : "Nothing has run yet"}
            >
              Runs of pipelines, and of commands such as <code>sluice build</code>, are listed here.
            </Empty>
          )}
          {(oldest || starts.length > 0) && (
            <div className="more">
              <Button disabled={!starts.length} onClick={() => setStarts(starts.slice(0, -1))}>
                Newer
              </Button>
              <Button disabled={!oldest} onClick={() => oldest && setStarts([...starts, oldest])}>
                Older
              </Button>
            </div>
          )}
        </div>
      )}
    </Loaded>
  );
}
