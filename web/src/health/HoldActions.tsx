import { type Api, answer, api, client, withId } from "../api/client";
import { Ask } from "../ui/Ask";
import { Labelled } from "../ui/Labelled";
import { Notice } from "../ui/Notice";
import { counted, moment } from "../ui/words";
import { ReleaseChanges } from "./Changes";

type Props = { hold: Api["HeldTable"]; batch: Api["Batch"] };

export const nameOfRun = ({ at, variables }: Api["PastRun"]) =>
  `${at ? moment(at) : "An unknown run"}${variables && ` (${variables})`}`;

export function BatchSize({ hold, batch }: Props) {
  const params = { path: { id: hold.table_id }, query: { batch: batch.id, limit: 1 } };
  const options = { enabled: !!batch.relation, staleTime: 300_000 };
  const total = api.useQuery("get", "/api/holds/{id}/rows", { params }, options).data?.total;
  return total !== undefined && `, ${counted(total, "row")}`;
}

/** Key these by the batch, so that an open dialog closes and cannot come to mean another. */
export function BatchActions({ hold, batch }: Props) {
  const { table_id: id, name } = hold;
  const decide = (verb: "release" | "discard") => (field: (name: string) => string) => {
    const body = { reason: field("reason"), seen: batch.id };
    return answer(client.POST(`/api/holds/{id}/${verb}`, { ...withId(id), body }));
  };
  const which = (
    <p>
      <b>
        The batch of {nameOfRun(batch.run)}
        <BatchSize hold={hold} batch={batch} />
      </b>
      <br />
      <span className="muted">Why it is held: {batch.why}</span>
    </p>
  );
  const label = (ofRows: string, ofDefinition: string) => {
    if (batch.is_new_definition) return ofDefinition;
    return hold.is_exposed ? "End the hold" : ofRows;
  };
  const reason = <Labelled label="Reason" name="reason" required />;
  return (
    <>
      {batch.release && (
        <Ask
          label="Release"
          title={`Release ${name}`}
          confirm={label("Publish the rows", "Publish the new definition")}
          submit={decide("release")}
        >
          {which}
          <p>{batch.release}</p>
          {batch.relation && <ReleaseChanges id={id} batch={batch.id} isBrief />}
          {reason}
        </Ask>
      )}
      {batch.discard && (
        <Ask
          label="Discard"
          title={`Discard a batch of ${name}`}
          confirm={label("Drop this batch", "Drop the new definition")}
          isDangerous
          submit={decide("discard")}
        >
          {which}
          {!batch.is_at_fault && (
            <Notice tone="warn">
              Discarding this batch may lose good rows. A release can still publish them.
            </Notice>
          )}
          <p>{batch.discard}</p>
          {reason}
        </Ask>
      )}
    </>
  );
}

export function HoldActions({ hold }: Pick<Props, "hold">) {
  return (
    <div className="tools">
      {hold.batches.map((batch) => (
        <BatchActions key={batch.id} hold={hold} batch={batch} />
      ))}
    </div>
  );
}
