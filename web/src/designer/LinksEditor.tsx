import { X } from "lucide-react";
import { type Port, possibleSources } from "../canvas/sheet";
import { asMapping, type Mapping } from "../forms/json";
import { IconButton } from "../ui/Button";
import { Select } from "../ui/Select";
import { Switcher } from "../ui/Switcher";
import { ENDINGS, LINK_KEYS, type LinkKey } from "./links";
import type { StepGrammar } from "./steps";

const NEEDS = { after: "All of these", after_any: "Any of these" };

interface Props {
  grammar: StepGrammar;
  steps: Mapping;
  id: string;
  onChange: (step: Mapping) => void;
}

/** What the canvas does by dragging, for the keyboard, and the choice between all and any. */
export function LinksEditor(props: Props) {
  const { grammar, steps, id, onChange } = props;
  const step = asMapping(steps[id]);
  const used = LINK_KEYS.filter((key) => grammar.linksOf(step, key).length);
  const [only = "after", second] = used;
  const linked = grammar.inputs(step, id).map(({ source }) => source);
  const free = possibleSources(grammar, steps, id).filter((other) => !linked.includes(other));

  return (
    <div className="items">
      {!used.length && <p className="muted">As soon as the run starts.</p>}
      {!second && linked.length > 1 && (
        <Switcher
          label="Which links must hold"
          options={Object.values(NEEDS)}
          value={NEEDS[only]}
          onChoose={(chosen) =>
            onChange(grammar.needing(step, chosen === NEEDS.after ? "after" : "after_any"))
          }
        />
      )}
      {used.map((key) => (
        <div key={key} className="items">
          {second && <p className="muted">{NEEDS[key]}</p>}
          <Links {...props} listKey={key} />
        </div>
      ))}
      {free.length > 0 && (
        <Select
          aria-label="Wait for a step"
          value=""
          none="Wait for a step…"
          options={free}
          onChoose={(source) =>
            onChange(grammar.connected(step, { source, target: id, port: "success" }))
          }
        />
      )}
    </div>
  );
}

function Links({ grammar, steps, id, listKey, onChange }: Props & { listKey: LinkKey }) {
  const step = asMapping(steps[id]);
  const links = grammar.linksOf(step, listKey);
  return links.map(({ source, port }, at) => (
    <div className="link" key={source}>
      <span className="mono">{source}</span>
      <Select<string>
        aria-label={`When ${source}`}
        value={port}
        options={ENDINGS}
        onChoose={(chosen) =>
          onChange(
            grammar.relinked(step, listKey, links.with(at, { source, port: chosen as Port })),
          )
        }
      />
      <IconButton
        icon={X}
        label={`Do not wait for ${source}`}
        onClick={() => onChange(grammar.relinked(step, listKey, links.toSpliced(at, 1)))}
      />
    </div>
  ));
}
