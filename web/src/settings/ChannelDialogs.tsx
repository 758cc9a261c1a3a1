import { Pencil, Plus, Send } from "lucide-react";
import { useId, useState } from "react";
import { answer, client, withName } from "../api/client";
import { useForms } from "../api/workspace";
import { FormContext } from "../forms/context";
import { asMapping, asText, type Mapping } from "../forms/json";
import { RecordEditor } from "../forms/RecordEditor";
import { asKinds, withOnly } from "../forms/schema";
import { Ask } from "../ui/Ask";
import { Labelled } from "../ui/Labelled";
import { Select } from "../ui/Select";
import { HeaderSecrets } from "./HeaderSecrets";

const ALONE = { faults: [], readables: [] };
const BLANK = { type: "outbox" };

export function NewChannel({ onAdded }: { onAdded?: (name: string) => void }) {
  const [settings, setSettings] = useState<Mapping>(BLANK);

  async function submit(field: (name: string) => string) {
    const body = { name: field("name"), settings };
    const done = await answer(client.POST("/api/channels", { body }));
    onAdded?.(body.name);
    return done;
  }

  return (
    <Ask
      label="New channel"
      icon={Plus}
      title="Add a channel"
      confirm="Add"
      onOpen={() => setSettings(BLANK)}
      submit={submit}
    >
      <Labelled label="Name" name="name" pattern="\w+" placeholder="mail" required />
      <Fields settings={settings} onChange={setSettings} />
    </Ask>
  );
}

interface Saved {
  revision: string;
  settings: Mapping;
}

export function EditChannel({ name, ...saved }: Saved & { name: string }) {
  const [body, setBody] = useState<Saved>(saved);
  return (
    <Ask
      isCompact
      label={`Edit ${name}`}
      icon={Pencil}
      title={`Edit the channel ${name}`}
      confirm="Save"
      onOpen={() => setBody(saved)}
      submit={() => answer(client.PUT("/api/channels/{name}", { ...withName(name), body }))}
    >
      <Fields settings={body.settings} onChange={(settings) => setBody({ ...body, settings })} />
    </Ask>
  );
}

export function TryChannel({ name, isMail }: { name: string; isMail: boolean }) {
  function submit(field: (name: string) => string) {
    const body = { to: field("to") ? [field("to")] : [] };
    return answer(client.POST("/api/channels/{name}/test", { ...withName(name), body }));
  }

  return (
    <Ask
      isCompact
      label={`Test ${name}`}
      icon={Send}
      title={`Send a test message through ${name}`}
      confirm="Send"
      submit={submit}
    >
      {isMail ? (
        <Labelled
          label="To"
          name="to"
          type="email"
          placeholder="Default: the channel’s own recipients"
        />
      ) : (
        <p>Whoever reads this channel will see it.</p>
      )}
    </Ask>
  );
}

function Fields({ settings, onChange }: { settings: Mapping; onChange: (next: Mapping) => void }) {
  const types = asKinds(useForms().data?.channels ?? {});
  const typeId = useId();
  const { type: written, ...rest } = settings;
  const type = asText(written);
  return (
    <>
      <div className="labelled">
        <label htmlFor={typeId}>Type</label>
        <Select
          id={typeId}
          value={type}
          options={Object.keys(types)}
          onChoose={(chosen) => onChange({ type: chosen })}
        />
      </div>
      <FormContext value={ALONE}>
        <RecordEditor
          key={type}
          schema={withOnly(types[type] ?? {}, (key) => key !== "type")}
          value={rest}
          label="Settings of the channel"
          path={["channel"]}
          onChange={(next) => onChange({ type, ...asMapping(next) })}
        />
      </FormContext>
      <HeaderSecrets
        headers={asMapping(rest.headers)}
        onChange={(headers) => onChange({ ...settings, headers })}
      />
    </>
  );
}
