import { Hand, Hourglass, type LucideIcon, PackageOpen } from "lucide-react";
import { type Api, client } from "../api/client";
import { Card } from "../ui/Card";
import { Notice } from "../ui/Notice";
import type { Tone } from "../ui/Status";
import { sentence } from "../ui/words";
import { ReleaseChanges } from "./Changes";
import { FailingRows } from "./Checks";
import { BatchActions, BatchSize, nameOfRun } from "./HoldActions";
import { RowsButton } from "./RowsButton";

type Props = { hold: Api["HeldTable"] };

const STATES: Record<Api["Batch"]["state"], { label: string; tone: Tone; icon: LucideIcon }> = {
  rejected: { label: "Held", tone: "held", icon: Hand },
  waiting: { label: "Waiting", tone: "busy", icon: Hourglass },
  leftover: { label: "Left over", tone: "warn", icon: PackageOpen },
};

/** What is held of a table: each batch, what readers see, and what a release would change. */
export function Hold({ hold }: Props) {
  const { table_id: id, name, batches, readers, skipped, built_without: rebuilt } = hold;
  if (!batches.length) return null;
  const next = batches.find((batch) => batch.release && batch.relation);
  return (
    <Card title={hold.is_held ? `${name} is held` : `Left over of ${name}`}>
      {hold.is_exposed ? (
        <Notice tone="bad">{readers}</Notice>
      ) : (
        <p className="remark">
          {hold.is_held && "New rows were not published. "}
          {readers}
          {hold.is_held && skipped.length > 0 && ` Not built meanwhile: ${listed(skipped)}.`}
          {rebuilt.length > 0 && ` Built since, without the held rows: ${listed(rebuilt)}.`}
        </p>
      )}
      <ul className="list batches">
        {batches.map((batch) => (
          <Batch key={batch.id} hold={hold} batch={batch} />
        ))}
      </ul>
      {next && (
        <section className="changes">
          <h3>What a release would change</h3>
          <ReleaseChanges id={id} batch={next.id} />
        </section>
      )}
    </Card>
  );
}

const listed = (names: string[]) =>
  names.slice(0, 8).join(", ") + (names.length > 8 ? ` and ${names.length - 8} more` : "");

function Batch({ hold, batch }: Props & { batch: Api["Batch"] }) {
  const { label, tone, icon: Icon } = STATES[batch.state];
  const tests = batch.is_at_fault ? batch.tests : [];
  const read = (limit: number) =>
    client.GET("/api/holds/{id}/rows", {
      params: { path: { id: hold.table_id }, query: { batch: batch.id, limit } },
    });
  return (
    <li>
      <div className="tools">
        <span className="badge" data-tone={tone}>
          <Icon /> {label}
        </span>
        <b>
          {nameOfRun(batch.run)}
          <BatchSize hold={hold} batch={batch} />
        </b>
        <div className="actions">
          {batch.relation && (
            <RowsButton
              label="All its rows"
              title={`Held rows of ${hold.name}`}
              name={`${hold.name}-held`}
              read={read}
            />
          )}
          <BatchActions hold={hold} batch={batch} />
        </div>
      </div>
      {!tests.length && <p className="muted">{sentence(batch.why)}.</p>}
      {tests.map((test) => (
        <div key={test.id} className="tools">
          <p className="muted">
            Failed: {test.name}
            {batch.failed_before.includes(test.name) &&
              ". Rows that are already published fail it too."}
          </p>
          <div className="actions">
            {test.has_rows && <FailingRows test={test} batch={batch.id} />}
          </div>
        </div>
      ))}
    </li>
  );
}
