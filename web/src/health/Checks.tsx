import { type Api, answer, client, withId } from "../api/client";
import { useMayEdit } from "../api/workspace";
import { Ask } from "../ui/Ask";
import { Button } from "../ui/Button";
import { Card } from "../ui/Card";
import { Labelled } from "../ui/Labelled";
import { StatusIcon } from "../ui/Status";
import { Strip } from "../ui/Strip";
import { useAction } from "../ui/useAction";
import { usePages } from "../ui/usePages";
import { counted } from "../ui/words";
import { RemoveCheck } from "./RemoveCheck";
import { RowsButton } from "./RowsButton";

type Props = { check: Api["Check"] };

const DAY = 86_400_000;

const inDays = (days: number) => new Date(Date.now() + days * DAY).toISOString().slice(0, 10);

export function Checks({ checks }: { checks: Api["Check"][] }) {
  return (
    <Card title="Tests" count={checks.length}>
      {!checks.length && (
        <p className="muted padded">
          Nothing tests this table. Add a test to one of its columns, below.
        </p>
      )}
      <CheckList checks={checks} />
    </Card>
  );
}

export function CheckList({ checks }: { checks: Api["Check"][] }) {
  const [shown, more] = usePages(checks, 20);
  return (
    <>
      <ul className="list checks">
        {shown.map((check) => (
          <Check key={check.id} check={check} />
        ))}
      </ul>
      {more}
    </>
  );
}

/** An anomaly has no SQL, and no rows to count. */
const badRowsOf = ({ sql, findings }: Api["Outcome"]) =>
  sql && findings ? findings.bad_rows || findings.failures : 0;

function found(outcome: Api["Outcome"]) {
  const rows = badRowsOf(outcome);
  return rows ? counted(rows, "bad row") : outcome.message;
}

function foundInBatch(outcome: Api["Outcome"]) {
  const published = outcome.findings?.published;
  if (published?.is_sole_cause) return "Only published rows fail: the batch added no bad row";
  const where = published ? "Together with" : "In";
  return `${where} rows that were not published: ${found(outcome)}`;
}

function Check({ check }: Props) {
  const { name, kind, latest, unpublished, past, waiver } = check;
  const isBad = !!latest && latest.status !== "pass" && kind === "test";
  const canWaive = [isBad ? latest : null, unpublished].some((o) => o && o.status !== "warn");
  const said = [
    isBad && found(latest),
    !latest && past.length > 0 && "Not tested on the published rows",
    unpublished && latest?.status === "pass" && "The published rows pass",
    unpublished && foundInBatch(unpublished),
    waiver && `Waived until ${waiver.last_day}: ${waiver.reason}`,
  ];
  return (
    <li>
      <StatusIcon status={latest?.status ?? "unknown"} />
      <div>
        {name}
        <p className="muted">{said.filter(Boolean).join(". ")}</p>
      </div>
      {isBad && !!badRowsOf(latest) && <FailingRows test={check} />}
      {waiver ? <Lift check={check} /> : canWaive && <Waive check={check} />}
      <Strip results={past} />
      <RemoveCheck check={check} />
    </li>
  );
}

/** Among the published rows, or in one held batch. */
export function FailingRows(props: { test: { id: string; name: string }; batch?: string }) {
  const { id, name } = props.test;
  const read = (limit: number) =>
    client.GET("/api/tests/{id}/rows", {
      params: { path: { id }, query: { batch: props.batch, limit } },
    });
  return (
    <RowsButton label="Failing rows" title={`Rows that fail ${name}`} name={name} read={read} />
  );
}

function Waive({ check: { id, name } }: Props) {
  function submit(field: (name: string) => string) {
    const body = { until: field("until"), reason: field("reason") };
    return answer(client.PUT("/api/tests/{id}/waiver", { ...withId(id), body }));
  }

  return (
    <Ask label="Waive" title={`Waive ${name}`} confirm="Waive the test" submit={submit}>
      <p>For a while the test only warns, and holds nothing back. The project is not changed.</p>
      <Labelled label="Reason" name="reason" required />
      <Labelled
        label="Last day"
        name="until"
        type="date"
        min={inDays(0)}
        defaultValue={inDays(7)}
        required
      />
    </Ask>
  );
}

function Lift({ check: { id } }: Props) {
  const action = useAction();
  const lift = () => client.DELETE("/api/tests/{id}/waiver", withId(id));
  return useMayEdit() && <Button onClick={() => action.mutate(lift)}>End the waiver</Button>;
}
