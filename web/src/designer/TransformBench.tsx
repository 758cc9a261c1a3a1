import { useQueries } from "@tanstack/react-query";
import { kindOf, possibleSources } from "../canvas/sheet";
import { useSelection } from "../canvas/useSelection";
import { useSettled } from "../canvas/useSettled";
import { Workbench } from "../canvas/Workbench";
import { startsWith } from "../forms/context";
import { Faults, Field } from "../forms/Field";
import { asMapping, type Json } from "../forms/json";
import { RecordEditor } from "../forms/RecordEditor";
import { firstSentence } from "../forms/schema";
import { Loaded } from "../ui/Loaded";
import { Prose } from "../ui/Prose";
import { Rows } from "../ui/Rows";
import { labelOf } from "../ui/words";
import { operationGrammar, operationKinds } from "./operations";
import { NameField, Pane, Section } from "./Pane";
import { readablesOf } from "./readables";
import { sampleQuery } from "./Sample";
import { sheetIn } from "./sheetIn";
import type { StepGrammar } from "./steps";
import type { Draft } from "./useDraft";

interface Props {
  name: string;
  draft: Draft;
  steps: StepGrammar;
  step: string;
  mayEdit: boolean;
}

/** A transform's own canvas, with the rows at the chosen operation under it. */
export function TransformBench({ name, draft, steps, step, mayEdit }: Props) {
  const { value: pipeline, faults } = draft;
  const grammar = operationGrammar(
    operationKinds(steps.kinds.transform),
    draft.written.reads[step],
  );
  const {
    sheet,
    newIds,
    onChange: setSheet,
    rename,
  } = sheetIn(draft, ["steps", step, "transform"]);
  const [selected, select] = useSelection(grammar, sheet);
  const id = selected.length === 1 ? selected.find((each) => each in sheet) : undefined;
  const operation = asMapping(id && sheet[id]);
  const kind = kindOf(grammar.kinds, operation);
  const path = ["steps", step, "transform", "operations"];
  const own = faults.filter(({ keys }) => startsWith(keys, path.slice(0, 3)));

  const { text, values } = useSettled(draft.written);
  const known = asMapping(asMapping(asMapping(values.steps)[step]).transform);
  const sampled =
    id && mayEdit ? [id, ...grammar.inputs(operation, id).map(({ source }) => source)] : [];
  const [sample, ...inputs] = useQueries({
    queries: [...new Set(sampled)].map((each) => ({
      ...sampleQuery(name, { text, step, operation: each }),
      enabled: each in known,
    })),
  });

  const surroundings = {
    faults,
    readables: readablesOf(steps, pipeline, step),
    operations: id ? possibleSources(grammar, sheet, id) : [],
    columns: [...new Set(inputs.flatMap((input) => input.data?.columns ?? []))],
  };
  const schema = grammar.kinds[kind] ?? {};
  const Settings = schema.properties ? RecordEditor : Field;
  const setSettings = (next: Json | undefined) =>
    id &&
    setSheet({
      ...sheet,
      [id]: { ...operation, ...(next === undefined ? grammar.blank(kind) : { [kind]: next }) },
    });

  const pane = id ? (
    <Pane
      key={Object.keys(sheet).indexOf(id)}
      {...{ kind, surroundings }}
      onClose={() => select([])}
    >
      <Section>
        {schema.properties && (
          <>
            <p className="muted">{firstSentence(schema)}</p>
            <Faults faults={own.filter(({ keys }) => keys[4] === id && keys.length < 7)} />
          </>
        )}
        <NameField
          id={id}
          taken={Object.keys(sheet)}
          onRename={(to) => {
            rename(id, to);
            select([to]);
          }}
        />
        <Settings
          schema={schema}
          value={operation[kind]}
          label={kind === "read" ? "Table" : labelOf(kind)}
          path={[...path, id, kind]}
          onChange={setSettings}
        />
      </Section>
    </Pane>
  ) : (
    <Pane kind="transform" surroundings={surroundings}>
      <Section>
        <p className="muted">
          <Prose>{steps.kinds.transform?.description ?? ""}</Prose>
        </p>
        <Faults faults={own} />
      </Section>
    </Pane>
  );

  const drawer = mayEdit && (
    <section className="drawer" aria-label="Sample" data-open>
      {id && sample ? (
        <Loaded query={sample}>{(grid) => <Rows name={id} grid={grid} />}</Loaded>
      ) : (
        <p className="muted waiting">Select an operation to see its rows, columns and SQL.</p>
      )}
    </section>
  );

  return (
    <Workbench
      {...{ grammar, sheet, selected, mayEdit, pane, drawer, newIds }}
      faulty={new Set(own.map(({ keys }) => keys[4]))}
      isDrawerOpen
      onSelect={select}
      onChange={setSheet}
    />
  );
}
