// biome-ignore-all lint/suspicious/noArrayIndexKey: a query's rows and columns have only positions
import { useMutation } from "@tanstack/react-query";
import { Download } from "lucide-react";
import { useState } from "react";
import type { Api } from "../api/client";
import { Button } from "./Button";
import { download, fileName } from "./csv";
import { Notice } from "./Notice";
import { Code, Scroller } from "./Scroller";
import { Switcher } from "./Switcher";
import { Table } from "./Table";
import { useToast } from "./Toasts";
import { counted } from "./words";

const VIEWS = ["Rows", "Columns", "SQL"] as const;

interface Props {
  name: string;
  grid: Api["Grid"];
  /** How many rows the query has, and how to get more of them for the CSV file. */
  whole?: { total: number; read: () => Promise<Api["Grid"]> };
}

/** The first rows of a query, its columns, and the query itself. */
export function Rows({ name, grid, whole }: Props) {
  const [toast, total] = [useToast(), whole?.total ?? grid.rows.length];
  const saving = useMutation({
    mutationFn: async () => (whole && total > grid.rows.length ? whole.read() : grid),
    onSuccess: ({ columns, rows }) =>
      download(fileName(name, rows.length, total), [columns, ...rows]),
    onError: ({ message }) => toast({ text: message, isError: true }),
  });
  const [view, setView] = useState<(typeof VIEWS)[number]>("Rows");
  return (
    <div className="rows">
      <div className="tools">
        <Switcher label="View" options={VIEWS} value={view} onChoose={setView} />
        <span className="muted">
          {total > grid.rows.length && `${grid.rows.length} of `}
          {counted(total, "row")} shown, {counted(grid.columns.length, "column")}
        </span>
        <div className="actions">
          <Button
            tone="quiet"
            icon={Download}
            disabled={saving.isPending}
            onClick={() => saving.mutate()}
          >
            CSV
          </Button>
        </div>
      </div>
      {grid.note && <Notice tone="warn">{grid.note}</Notice>}
      {view === "SQL" ? (
        <Code label={`SQL of ${name}`}>{grid.sql}</Code>
      ) : (
        <Scroller label={`${view} of ${name}`} className="cells">
          {view === "Rows" ? (
            <Cells columns={grid.columns} rows={grid.rows} />
          ) : (
            <Cells
              columns={["Column", "Type"]}
              rows={grid.columns.map((column, at) => [column, grid.types[at] ?? ""])}
            />
          )}
        </Scroller>
      )}
    </div>
  );
}

function Cells({ columns, rows }: Pick<Api["Grid"], "columns" | "rows">) {
  return (
    <Table columns={columns}>
      {rows.map((row, number) => (
        <tr key={number}>
          {row.map((cell, at) => (
            <td key={at}>{cell ?? <i className="muted">null</i>}</td>
          ))}
        </tr>
      ))}
    </Table>
  );
}
