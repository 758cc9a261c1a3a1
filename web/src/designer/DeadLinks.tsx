import { changed } from "../canvas/sheet";
import { asMapping, type Mapping } from "../forms/json";
import { Button } from "../ui/Button";
import { Notice } from "../ui/Notice";
import type { StepGrammar } from "./steps";
import type { Draft } from "./useDraft";

interface Props {
  draft: Draft;
  grammar: StepGrammar;
  onChange: (steps: Mapping) => void;
}

/** The first step whose links cannot hold together. As a rule, any one of them was meant. */
export function DeadLinks({ draft, grammar, onChange }: Props) {
  const [warning] = draft.warnings;
  if (!warning) return null;
  const [steps, id] = [asMapping(draft.value.steps), `${warning.keys[1]}`];
  const fix = () => onChange(changed(steps, id, (step) => grammar.needing(step, "after_any")));
  const action = grammar.needs(asMapping(steps[id])) === "all" && (
    <Button onClick={fix}>Run it on any one link</Button>
  );
  return (
    <Notice tone="warn" action={action}>
      {warning.message}
    </Notice>
  );
}
