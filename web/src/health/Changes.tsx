import { type Api, api } from "../api/client";
import { Loaded } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import { Scroller } from "../ui/Scroller";
import { Table } from "../ui/Table";
import { counted } from "../ui/words";

/** A comparison scans the table, so it is not made again whenever the window gets the focus. */
const LASTING = { staleTime: 300_000 };

export function ReleaseChanges(props: { id: string; batch: string; isBrief?: boolean }) {
  const params = { path: { id: props.id }, query: { batch: props.batch } };
  const diff = api.useQuery("get", "/api/holds/{id}/changes", { params }, LASTING);
  return (
    <Loaded query={diff}>{(found) => <Changes diff={found} isBrief={props.isBrief} />}</Loaded>
  );
}

export function RollbackChanges({ id, to }: { id: string; to: number }) {
  const params = { path: { id }, query: { to } };
  const diff = api.useQuery("get", "/api/tables/{id}/rollback", { params }, { gcTime: 0 });
  return <Loaded query={diff}>{(found) => <Changes diff={found} />}</Loaded>;
}

function Changes({ diff, isBrief }: { diff: Api["TableDiff"]; isBrief?: boolean }) {
  const { rows, schema_changes: schema, columns, notes, exposures } = diff;
  const said = [
    ...schema.map(inWords),
    ...notes,
    exposures.length ? `It may reach: ${exposures.join(", ")}.` : "",
  ];
  return (
    <div className="table-diff">
      {rows && (
        <p>
          From {counted(rows.before, "row")} to {rows.after.toLocaleString()}:{" "}
          <b>
            {rows.added.toLocaleString()} added, {rows.changed.toLocaleString()} changed,{" "}
            {rows.removed.toLocaleString()} removed.
          </b>
        </p>
      )}
      {said.some(Boolean) && (
        <p className="muted">
          <Prose>{said.join(" ")}</Prose>
        </p>
      )}
      {!isBrief && columns.length > 0 && (
        <Scroller label="Columns that change">
          <Table columns={["Column", "Rows changed", "Nulls", "Sum", "Example"]}>
            {columns.map((column) => (
              <Column key={column.name} column={column} />
            ))}
          </Table>
        </Scroller>
      )}
    </div>
  );
}

function inWords({ name, before, after }: Api["SchemaChange"]) {
  if (before && after) return `The column ${name} goes from ${before} to ${after}.`;
  return `The column ${name} is ${after ? "added" : "removed"}.`;
}

function Column({ column }: { column: Api["ColumnDiff"] }) {
  const { name, differing, before, after, examples } = column;
  const move = (from: unknown, to: unknown) =>
    from === to ? "–" : `${from ?? "null"} → ${to ?? "null"}`;
  const example = examples[0];
  return (
    <tr>
      <td className="mono whole">{name}</td>
      <td>{differing?.toLocaleString() ?? "–"}</td>
      <td className="whole">{move(before.nulls, after.nulls)}</td>
      <td className="whole">{move(before.sum, after.sum)}</td>
      <td className="muted">
        {column.is_hidden && "Hidden"}
        {example?.key && `${example.key.join(", ")}: `}
        {example && move(example.before, example.after)}
      </td>
    </tr>
  );
}
