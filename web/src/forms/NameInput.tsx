import { type ComponentProps, useState } from "react";
import { isIdentifier, keyOf, nameOf } from "./json";

interface Props extends Omit<ComponentProps<"input">, "value" | "onChange"> {
  name: string;
  taken: readonly string[];
  mustBeIdentifier?: boolean;
  onRename: (name: string) => void;
}

/** A key. It changes on Enter or on leaving it, since half a name may be another's. */
export function NameInput({ name, taken, mustBeIdentifier, onRename, ...native }: Props) {
  const [typed, setTyped] = useState<string>();
  const wanted = typed === undefined ? name : keyOf(typed.trim());
  const isMalformed = mustBeIdentifier ? !isIdentifier(wanted) : !wanted;
  const isTaken = wanted !== name && taken.includes(wanted);

  function finish() {
    if (wanted !== name && !isMalformed && !isTaken) onRename(wanted);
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
        aria-invalid={isMalformed || isTaken}
        onChange={(event) => setTyped(event.target.value)}
        onFocus={(event) => event.target.select()}
        onBlur={finish}
        onKeyDown={(event) => {
          if (event.key !== "Enter") return;
          event.preventDefault();
          finish();
        }}
      />
      {isTaken && <p className="fault">That name is taken.</p>}
      {isMalformed && wanted && (
        <p className="fault">Use letters, digits and _, with no digit first.</p>
      )}
    </div>
  );
}
