import { Braces } from "lucide-react";
import { use, useState } from "react";
import { flushSync } from "react-dom";
import { api } from "../api/client";
import { useChoices } from "../api/workspace";
import { NewSecret } from "../settings/NewSecret";
import { IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Prose } from "../ui/Prose";
import { type EditorProps, FormContext, idOf, type Readable } from "./context";
import { isMapping } from "./json";
import { isText } from "./scalars";

const MOST_SHOWN = 60;
const MODELS = "Models";

const secretOf = (name: string) => ({ group: "Secrets", expression: `secret('${name}')` });

/** Puts a variable, an output, a secret or a model's name into a setting. */
export function Inserter({ schema, value, label, path, onChange }: EditorProps) {
  const [isOpen, setOpen] = useState(false);
  const { readables } = use(FormContext);
  const takesTemplates =
    ["steps", "defaults"].includes(`${path[0]}`) && schema["x-holds"] !== "operation";
  // A template would take the place of all that a mapping holds. Each entry has its own button.
  if (!readables.length || !takesTemplates || isMapping(value)) return null;

  function insert({ group, expression }: Readable) {
    const isBare = group === MODELS || path.at(-1) === "if";
    const added = isBare ? expression : `{{ ${expression} }}`;
    const input = document.getElementById(idOf(path));
    flushSync(() => setOpen(false)); // Nothing behind a dialog can take the focus.
    input?.focus();
    const takesText = input instanceof HTMLInputElement || input instanceof HTMLTextAreaElement;
    if (!isText(value) || !takesText) return onChange(added);
    const caret = input.selectionEnd ?? value.length;
    flushSync(() => onChange(value.slice(0, caret) + added + value.slice(caret)));
    input.setSelectionRange(caret + added.length, caret + added.length);
  }

  return (
    <>
      <IconButton icon={Braces} label={`Insert into ${label}`} onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title={`Insert into ${label}`} onClose={() => setOpen(false)}>
          <Picker
            withModels={["words", "selection"].includes(schema["x-holds"] ?? "")}
            onPick={insert}
          />
        </Dialog>
      )}
    </>
  );
}

function Picker({ withModels, onPick }: { withModels: boolean; onPick: (one: Readable) => void }) {
  const [wanted, setWanted] = useState("");
  const secrets = useChoices().data?.secrets ?? [];
  const models = api.useQuery("get", "/api/choices/models", {}, { enabled: withModels }).data;
  const found: Readable[] = [
    ...use(FormContext).readables,
    ...secrets.map(secretOf),
    ...((withModels && models) || []).map((name) => ({ group: MODELS, expression: name })),
  ].filter(({ expression }) => expression.toLowerCase().includes(wanted.toLowerCase()));
  return (
    <div className="stack">
      <input
        type="search"
        aria-label="Find"
        placeholder="Find a variable, output, secret or model"
        value={wanted}
        onChange={(event) => setWanted(event.target.value)}
        onKeyDown={(event) => {
          if (event.key !== "Enter" || !found[0]) return;
          event.preventDefault();
          onPick(found[0]);
        }}
      />
      <div className="picker">
        {[...Map.groupBy(found, ({ group }) => group)].map(([group, members]) => (
          <section key={group}>
            <h3>{group}</h3>
            {members.slice(0, MOST_SHOWN).map((one) => (
              <button key={one.expression} type="button" onClick={() => onPick(one)}>
                <span className="mono">{one.expression}</span>
                <span className="muted">
                  <Prose>{one.description ?? ""}</Prose>
                </span>
              </button>
            ))}
          </section>
        ))}
        {!found.length && <p className="muted">Nothing has that name.</p>}
      </div>
      <div className="actions">
        <NewSecret onAdded={(name) => onPick(secretOf(name))} />
      </div>
    </div>
  );
}
