import { Pencil, Plus } from "lucide-react";
import { useState } from "react";
import { answer, client } from "../api/client";
import { useChoices } from "../api/workspace";
import { Ask } from "../ui/Ask";
import { Labelled } from "../ui/Labelled";
import { Notice } from "../ui/Notice";
import { counted } from "../ui/words";

/** A value of one line loses the line break that a paste or a habit of pressing Enter adds. */
function valueFrom(typed: string) {
  const text = typed.replaceAll("\r\n", "\n");
  return text.replace(/^([^\n]*)\n+$/, "$1");
}

function store(name: string, typed: string, replace: boolean) {
  return answer(client.POST("/api/secrets", { body: { name, value: valueFrom(typed), replace } }));
}

export function NewSecret({ onAdded }: { onAdded?: (name: string) => void }) {
  async function submit(field: (name: string) => string) {
    const name = field("name").toLowerCase();
    const done = await store(name, field("value"), !!field("replace"));
    onAdded?.(name);
    return done;
  }

  return (
    <Ask label="New secret" icon={Plus} title="Set a secret" confirm="Store" submit={submit}>
      <p className="muted">It is stored encrypted, and no page ever shows it again.</p>
      <Name />
      <Value />
    </Ask>
  );
}

export function ReplaceSecret({ name, children }: { name: string; children: string }) {
  return (
    <Ask
      isCompact
      isDangerous
      label={`Replace ${name}`}
      icon={Pencil}
      title={`Replace ${name}?`}
      confirm="Replace"
      submit={(field) => store(name, field("value"), true)}
    >
      <p>{children}</p>
      <Value />
    </Ask>
  );
}

function Name() {
  const [name, setName] = useState("");
  const isTaken = useChoices().data?.secrets.includes(name.toLowerCase());
  return (
    <>
      <Labelled
        label="Name"
        name="name"
        pattern="\w+"
        placeholder="smtp_password"
        required
        onChange={(event) => setName(event.target.value)}
      />
      {isTaken && (
        <>
          <Notice tone="warn">There is already a secret of this name.</Notice>
          <label className="row">
            <input type="checkbox" name="replace" required /> Replace its value, which is then lost
          </label>
        </>
      )}
    </>
  );
}

/** Not a password input, which would turn a key's line breaks into spaces. */
function Value() {
  const [lines, setLines] = useState(0);
  return (
    <div>
      <label className="labelled">
        <span>Value</span>
        <textarea
          name="value"
          className="secret"
          autoComplete="off"
          autoCapitalize="off"
          autoCorrect="off"
          spellCheck={false}
          required
          onChange={({ target }) => setLines(target.value.trim().split("\n").length)}
        />
      </label>
      {lines > 1 && <p className="muted">{counted(lines, "line")}, kept as they are.</p>}
    </div>
  );
}
