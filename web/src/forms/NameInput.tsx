import { type ComponentProps, useState } from "react";
import { useToast } from "../ui/Toasts";
import { isIdentifier, keyOf, nameOf } from "./json";

interface Props extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  name: string;
  taken: readonly string[];
  mustBeIdentifier?: boolean;
  onRename: (name: string) => void;
}

/** Why the name that is being typed cannot be taken. Nothing is saved or run until it can. */
export const nameRefusal = () => document.activeElement?.getAttribute("data-refusal");

/** A key. It changes on Enter or on leaving it, since half a name may be another's. */
export function NameInput({ name, taken, mustBeIdentifier, onRename, ...native }: Props) {
  const toast = useToast();
  const [typed, setTyped] = useState<string>();
  const wanted = typed === undefined ? name : keyOf(typed.trim());
  const isMalformed = mustBeIdentifier ? !isIdentifier(wanted) : !wanted;
  const isTaken = wanted !== name && taken.includes(wanted);
  const malformed = wanted ? "Use letters, digits and _, with no digit first." : "Give it a name.";
  const fault = isTaken ? "That name is taken." : isMalformed ? malformed : undefined;
  const refusal =
    fault && wanted !== name ? `'${name}' cannot be '${wanted}'. ${fault}` : undefined;

  function finish() {
    if (refusal) toast({ text: refusal, isError: true });
    else if (wanted !== name) onRename(wanted);
    setTyped(undefined);
  }

  return (
    <div className="name-input">
      <input
        {...native}
        className="mono"
        value={typed ?? nameOf(name)}
        spellCheck={false}
        autoComplete="off"
        aria-invalid={!!fault}
        data-refusal={refusal}
        onChange={(event) => setTyped(event.target.value)}
        onFocus={(event) => event.target.select()}
        onBlur={finish}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          if (!refusal) finish();
        }}
      />
      {fault && wanted && <p className="fault">{fault}</p>}
    </div>
  );
}
