import { useState } from "react";
import { Select } from "../ui/Select";
import type { EditorProps } from "./context";
import { GridEditor } from "./GridEditor";
import { asList, isMapping, type Json, type Mapping } from "./json";
import { ListEditor } from "./ListEditor";
import { MappingEditor } from "./MappingEditor";
import { TextEditor } from "./TextEditor";

const FORMS = {
  Value: { editor: TextEditor, blank: "" },
  List: { editor: ListEditor, blank: [] },
  Grid: { editor: GridEditor, blank: [{ column: "" }] },
  Mapping: { editor: MappingEditor, blank: {} },
} satisfies Record<string, { editor: unknown; blank: Json }>;

type Form = keyof typeof FORMS;

const isFlat = (row: Json): row is Mapping =>
  isMapping(row) && Object.values(row).every((cell) => cell === null || typeof cell !== "object");

function formOf(value: Json | undefined): Form {
  if (Array.isArray(value)) return value.length && value.every(isFlat) ? "Grid" : "List";
  return isMapping(value) ? "Mapping" : "Value";
}

/** The value in another form, where it has one. */
function converted(value: Json | undefined, form: Form): Json | undefined {
  const items = value === "" ? [] : asList(value);
  if (form === "List") return items;
  if (form !== "Grid" || !items.length) return undefined;
  const rows = items.map((item) => (isMapping(item) ? item : { column: item }));
  return rows.every(isFlat) ? rows : undefined;
}

/** A setting of no declared type, such as a variable. */
export function AnyEditor(props: EditorProps) {
  const [chosen, setChosen] = useState<Form>();
  const [left, setLeft] = useState<Partial<Record<Form, Json>>>({});
  const natural = formOf(props.value);
  const form = natural === "Grid" && chosen === "List" ? chosen : natural;
  const Chosen = FORMS[form].editor;
  const isItem = typeof props.path.at(-1) === "number";
  if (isItem) return <Chosen {...props} />;

  /** What cannot be carried over is still there on coming back. */
  function choose(next: Form) {
    const isBlank = JSON.stringify(props.value) === JSON.stringify(FORMS[form].blank);
    const carried = isBlank ? undefined : converted(props.value, next);
    setChosen(next);
    setLeft({ ...left, [form]: props.value });
    props.onChange(carried ?? left[next] ?? FORMS[next].blank);
  }

  return (
    <div className="any">
      <Select
        aria-label={`Kind of ${props.label}`}
        value={form}
        options={Object.keys(FORMS) as Form[]}
        onChoose={choose}
      />
      <Chosen
        {...props}
        onChange={(next) => props.onChange(next ?? (form === "Value" ? next : FORMS[form].blank))}
      />
    </div>
  );
}
