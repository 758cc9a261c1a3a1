import { type ChangeEvent, use } from "react";
import { api } from "../api/client";
import { type EditorProps, FormContext, idOf, startsWith } from "./context";
import { asText } from "./json";
import { scalarOf, textOf } from "./scalars";
import { useScalar } from "./useScalar";

const SEVERAL_LINES = ["prose", "sql", "html"];
const CODE = ["sql", "html", "words", "template", "table", "path", "column"];

export function TextEditor({ schema, value, inherited, label, path, onChange }: EditorProps) {
  const { faults, columns } = use(FormContext);
  const [id, holds, text] = [idOf(path), schema["x-holds"] ?? "text", asText(value)];
  const enabled = holds === "table";
  const tables = api.useQuery("get", "/api/choices/tables", {}, { enabled });
  const suggestions = enabled ? tables.data : holds === "column" ? columns : undefined;
  const isText = schema.type === "string" || schema.type === "array";
  const scalar = useScalar(value, label, onChange);
  const read = isText ? textOf : schema.type ? scalarOf : scalar.read;
  const shared = {
    id,
    value: text,
    className: CODE.includes(holds) ? "mono" : undefined,
    placeholder: asText(inherited ?? (typeof schema.default === "object" ? "" : schema.default)),
    spellCheck: false,
    "aria-label": label,
    "aria-describedby": `${id}-help`,
    "aria-invalid": faults.some(({ keys }) => startsWith(keys, path)),
    onChange({ target: { value: typed } }: ChangeEvent<HTMLInputElement | HTMLTextAreaElement>) {
      const next = read(typed);
      onChange(typed === "" ? undefined : next);
    },
    onBlur: scalar.onBlur,
  };
  if (SEVERAL_LINES.includes(holds) || text.includes("\n")) return <textarea {...shared} />;
  const input = (
    <>
      <input {...shared} autoComplete="off" list={suggestions && `${id}-list`} />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </>
  );
  if (schema.type) return input;
  return (
    <div className="row scalar">
      {input}
      {scalar.picker}
    </div>
  );
}
