import { Shuffle } from "lucide-react";
import type { Api } from "../api/client";
import { kindOf } from "../canvas/sheet";
import { startsWith } from "../forms/context";
import { Faults } from "../forms/Field";
import { asMapping, asText, type Mapping } from "../forms/json";
import { RecordEditor } from "../forms/RecordEditor";
import { asSchema, firstSentence, type Schema, withOnly } from "../forms/schema";
import { Button } from "../ui/Button";
import { Prose } from "../ui/Prose";
import { LinksEditor } from "./LinksEditor";
import { LINK_KEYS } from "./links";
import { NameField, Pane, Section } from "./Pane";
import { RunButton } from "./RunButton";
import { readablesOf } from "./readables";
import { TableSample } from "./Sample";
import { ScriptDialog } from "./ScriptDialog";
import { type StepGrammar, settingsOf, withSettings } from "./steps";

const SHOWN_ELSEWHERE: string[] = [...LINK_KEYS, "at"];

interface Props {
  name: string;
  grammar: StepGrammar;
  forms: Api["Forms"];
  pipeline: Mapping;
  text: string;
  id: string;
  isBusy: boolean;
  faults: Api["Fault"][];
  onChange: (step: Mapping) => void;
  onRename: (id: string) => void;
  onOpen: () => void;
  onRun: () => void;
  onClose: () => void;
}

function optionsOf({ wiring, controls }: Api["Forms"]): Schema {
  const properties = { ...asSchema(wiring).properties, ...asSchema(controls).properties };
  return withOnly({ properties }, (key) => !SHOWN_ELSEWHERE.includes(key));
}

export function StepPane(props: Props) {
  const { grammar, forms, pipeline, id, faults, onChange } = props;
  const steps = asMapping(pipeline.steps);
  const step = asMapping(steps[id]);
  const kind = kindOf(grammar.kinds, step);
  const [form = {}, options, path] = [grammar.kinds[kind], optionsOf(forms), ["steps", id]];
  const settings = settingsOf(grammar.kinds, step);
  const isTransform = kind === "transform";
  const hasField = ([, , key = "", inner]: Api["Fault"]["keys"]) =>
    key === kind ? inner !== undefined && !isTransform : key in (options.properties ?? {});
  const surroundings = { faults, readables: readablesOf(grammar, pipeline, id) };

  return (
    <Pane kind={kind} surroundings={surroundings} onClose={props.onClose}>
      <Section>
        <p className="muted">
          <Prose>{firstSentence(form)}</Prose>
        </p>
        <Faults faults={faults.filter(({ keys }) => startsWith(keys, path) && !hasField(keys))} />
        <NameField id={id} taken={Object.keys(steps)} onRename={props.onRename} />
        {isTransform ? (
          <Button icon={Shuffle} onClick={props.onOpen}>
            Open the transform
          </Button>
        ) : (
          <RecordEditor
            schema={form}
            value={settings}
            inherited={grammar.usual(step)}
            label="Settings"
            path={[...path, kind]}
            onChange={(next) => onChange(withSettings(grammar.kinds, step, asMapping(next)))}
          />
        )}
        {kind === "python" && <ScriptDialog call={asText(settings.call)} />}
      </Section>
      <Section title="When it runs">
        <LinksEditor grammar={grammar} steps={steps} id={id} onChange={onChange} />
      </Section>
      <Section title="How it runs">
        <RecordEditor
          schema={options}
          value={step}
          inherited={grammar.usual(step)}
          featured={[]}
          isPartial
          label="Options"
          path={path}
          onChange={(next) => onChange(asMapping(next))}
        />
      </Section>
      <Section>
        <RunButton isBusy={props.isBusy} onRun={props.onRun}>
          Run only this step
        </RunButton>
        {"into" in settings && <TableSample name={props.name} text={props.text} step={id} />}
      </Section>
    </Pane>
  );
}
