import { type Api, answer, api, client, withId } from "../api/client";
import { Ask } from "../ui/Ask";
import { Card } from "../ui/Card";
import { Labelled } from "../ui/Labelled";
import { Loaded } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import { usePages } from "../ui/usePages";
import { counted } from "../ui/words";
import { nameOfRun } from "./HoldActions";

type Props = { hold: Api["HeldTable"]; missed: Api["Missed"] };

export function MissedRuns({ hold, missed }: Props) {
  // While a batch is held, a backfill is refused and a discard means that batch.
  const actions = !hold.batches.length && <Actions key={missed.id} hold={hold} missed={missed} />;
  return (
    <Card title={missed.is_gap ? `${hold.name} has a gap` : "Missed runs"} actions={actions}>
      <p className="remark">
        <Prose>{`It ${missed.why}.`}</Prose>
      </p>
      <Runs missed={missed} />
    </Card>
  );
}

function Runs({ missed }: Pick<Props, "missed">) {
  const [shown, more] = usePages([...new Set(missed.runs.map(nameOfRun))], 8);
  return (
    <>
      <ul className="list">
        {shown.map((name) => (
          <li key={name}>{name}</li>
        ))}
      </ul>
      {more}
    </>
  );
}

function Actions({ hold: { table_id: id, name }, missed }: Props) {
  const [seen, runs] = [missed.id, counted(missed.runs.length, "missed run")];
  const backfill = () =>
    answer(client.POST("/api/holds/{id}/backfill", { ...withId(id), body: { seen } }));
  const giveUp = (reason: string) =>
    answer(client.POST("/api/holds/{id}/discard", { ...withId(id), body: { reason, seen } }));
  return (
    <>
      <Ask label="Backfill" title={`Backfill ${name}`} confirm="Backfill" submit={backfill}>
        <p>
          This repeats {runs}, oldest first, through the gate. It adds no row that the table has,
          and writes over no later run.
        </p>
        <DryRun id={id} seen={seen} />
      </Ask>
      <Ask
        label="Give up"
        title={`Give up the missed runs of ${name}`}
        confirm={`Give up ${runs}`}
        isDangerous
        submit={(field) => giveUp(field("reason"))}
      >
        <p>
          The record of {runs} is dropped for good. The table may lack rows, and nothing will say so
          or backfill them.
        </p>
        <Runs missed={missed} />
        <Labelled label="Reason" name="reason" required />
      </Ask>
    </>
  );
}

function DryRun({ id, seen }: { id: string; seen: string }) {
  const asked = { params: { path: { id }, query: { dry_run: true } }, body: { seen } };
  const count = api.useQuery("post", "/api/holds/{id}/backfill", asked, { gcTime: 0 });
  return <Loaded query={count}>{({ message }) => <p className="lines">{message}</p>}</Loaded>;
}
