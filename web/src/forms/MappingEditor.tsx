import { Plus, X } from "lucide-react";
import { use, useState } from "react";
import { Button, IconButton } from "../ui/Button";
import { type EditorProps, FormContext, isFollowed } from "./context";
import { Editor } from "./Editor";
import { Inserter } from "./Inserter";
import { asMapping, freeName, unlessEmpty, withKey, withKeyRenamed } from "./json";
import { NameInput } from "./NameInput";
import { narrowed, within } from "./schema";

/** Values under names that the user chooses, such as variables. */
export function MappingEditor({ schema, value, inherited, label, path, onChange }: EditorProps) {
  const [added, setAdded] = useState<string>();
  const { onRenameKey } = use(FormContext);
  const mapping = asMapping(value);
  const names = Object.keys(mapping);
  const fromDefaults = Object.keys(asMapping(inherited));
  const inner = within(schema, schema.additionalProperties);
  const blank = narrowed(inner).type === "object" ? {} : "";

  function add() {
    const name = freeName("name", names);
    setAdded(name);
    onChange({ ...mapping, [name]: blank });
  }

  function rename(from: string, to: string) {
    if (onRenameKey && isFollowed(path)) onRenameKey(path, from, to);
    else onChange(withKeyRenamed(mapping, from, to));
  }

  return (
    <fieldset className="items" aria-label={label}>
      {fromDefaults.length > 0 && <p className="muted">From defaults: {fromDefaults.join(", ")}</p>}
      {names.map((name, at) => {
        const entry: EditorProps = {
          schema: inner,
          value: mapping[name],
          label: name,
          path: [...path, name],
          onChange: (next) => onChange(withKey(mapping, name, next ?? blank)),
        };
        return (
          // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus while it is renamed
          <div className="entry" key={at}>
            <NameInput
              aria-label={`Name ${at + 1} in ${label}`}
              name={name}
              taken={names}
              mustBeIdentifier={path.at(-1) === "vars"}
              autoFocus={name === added}
              onRename={(to) => rename(name, to)}
            />
            <Editor {...entry} />
            <div className="row">
              <Inserter {...entry} />
              <IconButton
                icon={X}
                label={`Remove ${name}`}
                onClick={() => onChange(unlessEmpty(withKey(mapping, name, undefined)))}
              />
            </div>
          </div>
        );
      })}
      <Button tone="quiet" icon={Plus} aria-label={`Add to ${label}`} onClick={add}>
        Add
      </Button>
    </fieldset>
  );
}
