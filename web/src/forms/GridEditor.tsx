// biome-ignore-all lint/suspicious/noArrayIndexKey: cells keep the focus while names change
import { Plus, Table2, X } from "lucide-react";
import { use, useState } from "react";
import { Button, IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { counted } from "../ui/words";
import { type EditorProps, FormContext, isFollowed } from "./context";
import {
  asList,
  asMapping,
  asText,
  freeName,
  type Json,
  type Mapping,
  withKey,
  withKeyRenamed,
} from "./json";
import { NameInput } from "./NameInput";
import { useScalar } from "./useScalar";

/** A grid variable: a list of mappings, edited as a table. */
export function GridEditor({ value, label, path, onChange }: EditorProps) {
  const { onRenameKey } = use(FormContext);
  const [isOpen, setOpen] = useState(false);
  const rows = asList(value).map(asMapping);
  const columns = [...new Set(rows.flatMap(Object.keys))];

  function rename(from: string, to: string) {
    if (onRenameKey && isFollowed(path)) onRenameKey(path, from, to);
    else onChange(rows.map((row) => withKeyRenamed(row, from, to)));
  }

  return (
    <>
      <Button icon={Table2} aria-label={`Edit the grid ${label}`} onClick={() => setOpen(true)}>
        {counted(rows.length, "row")}, {counted(columns.length, "column")}
      </Button>
      {isOpen && (
        <Dialog title={`The grid ${label}`} isWide onClose={() => setOpen(false)}>
          <div className="stack">
            <Cells rows={rows} columns={columns} onChange={onChange} onRename={rename} />
            <div className="tools">
              <Button
                icon={Plus}
                onClick={() => onChange([...rows, Object.fromEntries(columns.map((c) => [c, ""]))])}
              >
                Add a row
              </Button>
              <Button
                icon={Plus}
                onClick={() =>
                  onChange(rows.map((row) => withKey(row, freeName("column", columns), "")))
                }
              >
                Add a column
              </Button>
              <div className="actions">
                <Button tone="primary" onClick={() => setOpen(false)}>
                  Done
                </Button>
              </div>
            </div>
          </div>
        </Dialog>
      )}
    </>
  );
}

interface CellsProps {
  rows: Mapping[];
  columns: string[];
  onChange: (rows: Mapping[]) => void;
  onRename: (from: string, to: string) => void;
}

function Cells({ rows, columns, onChange, onRename }: CellsProps) {
  return (
    <div className="scroller">
      <table className="grid-editor">
        <thead>
          <tr>
            {columns.map((column, at) => (
              <th key={at} scope="col">
                <div className="row">
                  <NameInput
                    aria-label={`Name of column ${at + 1}`}
                    name={column}
                    taken={columns}
                    onRename={(to) => onRename(column, to)}
                  />
                  <IconButton
                    icon={X}
                    label={`Remove the column ${column}`}
                    disabled={columns.length === 1}
                    onClick={() => onChange(rows.map((row) => withKey(row, column, undefined)))}
                  />
                </div>
              </th>
            ))}
            <td />
          </tr>
        </thead>
        <tbody>
          {rows.map((row, number) => (
            <tr key={number}>
              {columns.map((column, at) => (
                <td key={at}>
                  <Cell
                    label={`${column} in row ${number + 1}`}
                    value={row[column]}
                    onChange={(next) => onChange(rows.with(number, withKey(row, column, next)))}
                  />
                </td>
              ))}
              <td>
                <IconButton
                  icon={X}
                  label={`Remove row ${number + 1}`}
                  disabled={rows.length === 1}
                  onClick={() => onChange(rows.toSpliced(number, 1))}
                />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

interface CellProps {
  label: string;
  value: Json | undefined;
  onChange: (value: Json) => void;
}

function Cell({ label, value, onChange }: CellProps) {
  const { read, onBlur, picker } = useScalar(value, label, onChange);
  return (
    <div className="row scalar">
      <input
        aria-label={label}
        value={asText(value)}
        onChange={({ target }) => onChange(read(target.value))}
        onBlur={onBlur}
      />
      {picker}
    </div>
  );
}
