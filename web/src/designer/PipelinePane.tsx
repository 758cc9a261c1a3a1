import type { Api } from "../api/client";
import { kindOf } from "../canvas/sheet";
import { Faults } from "../forms/Field";
import {
  asMapping,
  type Json,
  type Mapping,
  nameOf,
  type Path,
  unlessEmpty,
  withKey,
  withKeyRenamed,
} from "../forms/json";
import { RecordEditor } from "../forms/RecordEditor";
import { asKinds, asSchema, withOnly } from "../forms/schema";
import { labelOf } from "../ui/words";
import type { Renamed } from "./drafts";
import { Pane, Section } from "./Pane";
import { commonReadables } from "./readables";

interface Props {
  forms: Api["Forms"];
  pipeline: Mapping;
  faults: Api["Fault"][];
  onChange: (pipeline: Mapping, renamed?: Renamed) => void;
}

/** What belongs to no one step: the schedule, the variables and the defaults. */
export function PipelinePane({ forms, pipeline, faults, onChange }: Props) {
  const kinds = asKinds(forms.steps);
  const own = withOnly(asSchema(forms.pipeline), (key) => key !== "steps" && key !== "defaults");
  const { steps, ...rest } = pipeline;
  const defaults = asMapping(pipeline.defaults);
  const used = Object.values(asMapping(steps)).map((step) => kindOf(kinds, asMapping(step)));
  const hasNoField = ({ keys: [key = "", step] }: Api["Fault"]) =>
    key === "steps" ? step === undefined : !(key in (own.properties ?? {}));
  // New keys go above the steps, where a reader of the file looks for them.
  const change = (next: Mapping) => onChange({ ...next, steps: steps ?? {} });

  function onRenameKey(path: Path, from: string, to: string) {
    const within = path.map(String);
    const renamed = (value: Json | undefined): Json =>
      Array.isArray(value) ? value.map(renamed) : withKeyRenamed(asMapping(value), from, to);
    const [all, [, name]] = [asMapping(pipeline.vars), within];
    const vars = name === undefined ? renamed(all) : withKey(all, name, renamed(all[name]));
    const names = { [nameOf(from)]: nameOf(to) };
    onChange({ ...pipeline, vars }, { within, names, are_copies: false });
  }

  return (
    <Pane
      kind="pipeline"
      surroundings={{ faults, readables: commonReadables(pipeline), onRenameKey }}
    >
      <Section>
        <Faults faults={faults.filter(hasNoField)} />
        <RecordEditor
          schema={own}
          value={rest}
          featured={["description", "vars"]}
          isPartial
          label="Settings of the pipeline"
          path={[]}
          onChange={(next) => change(asMapping(next))}
        />
      </Section>
      {[...new Set([...Object.keys(defaults), ...used])]
        .filter((kind) => kind in kinds && kind !== "transform")
        .map((kind) => (
          <details key={kind} className="pane-section">
            <summary>
              Defaults for {labelOf(kind)} steps
              {kind in defaults && (
                <span className="count">{Object.keys(asMapping(defaults[kind])).length}</span>
              )}
            </summary>
            <RecordEditor
              schema={{ ...kinds[kind], required: [] }}
              value={defaults[kind]}
              featured={[]}
              label={`Defaults for ${labelOf(kind)} steps`}
              path={["defaults", kind]}
              onChange={(next) =>
                change(withKey(rest, "defaults", unlessEmpty(withKey(defaults, kind, next))))
              }
            />
          </details>
        ))}
    </Pane>
  );
}
