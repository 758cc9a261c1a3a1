import { FileCode } from "lucide-react";
import { useState } from "react";
import { type Api, answer, client } from "../api/client";
import { Ask } from "../ui/Ask";
import { Button } from "../ui/Button";
import { Loaded } from "../ui/Loaded";
import { Notice } from "../ui/Notice";

const starter = (name: string) => `def ${name}(warehouse, vars):
    # warehouse.execute(sql) runs a statement, and warehouse.write(table, rows) fills a table.
    print(warehouse.query("select 1 as answer"))
`;

/** Edits the file of a Python step, whose `call` is `file.py:function`. */
export function ScriptDialog({ call }: { call: string }) {
  const [, file, name] = call.match(/^([^{]+):(\w+)$/) ?? [];
  return file && name ? <Script key={file} file={file} name={name} /> : null;
}

function Script({ file, name }: { file: string; name: string }) {
  const [opened, setOpened] = useState<{ data?: Api["Script"]; error: Error | null }>({
    error: null,
  });
  const [unsaved, setUnsaved] = useUnsaved(file);
  const params = { query: { file } };

  // Read once: a later answer would give the edits a revision that they did not start from.
  function read() {
    setOpened({ error: null });
    answer(client.GET("/api/script", { params })).then(
      (data) => setOpened({ data, error: null }),
      (error) => setOpened({ error }),
    );
  }

  async function submit(field: (name: string) => string) {
    if (!opened.data) return { message: "Nothing was saved." };
    const body = unsaved ?? { revision: opened.data.revision, text: field("text") };
    const done = await answer(client.PUT("/api/script", { params, body }));
    setUnsaved(null);
    return done;
  }

  return (
    <>
      <Ask
        isWide
        label="Edit the script"
        icon={FileCode}
        title={file}
        confirm="Save"
        onOpen={read}
        submit={submit}
      >
        <Loaded query={opened}>
          {({ text, revision }) => (
            <textarea
              name="text"
              aria-label="Script"
              className="mono script"
              wrap="off"
              spellCheck={false}
              value={unsaved?.text ?? text ?? starter(name)}
              onChange={({ target }) => setUnsaved({ revision, ...unsaved, text: target.value })}
            />
          )}
        </Loaded>
      </Ask>
      {unsaved && (
        <Notice tone="warn" action={<Button onClick={() => setUnsaved(null)}>Discard</Button>}>
          What you typed in the script is kept here, but not saved.
        </Notice>
      )}
    </>
  );
}

/** What was typed outlives the dialog, however that is closed. */
function useUnsaved(file: string) {
  const key = `sluice.script.${file}`;
  const [unsaved, set] = useState<Api["ScriptEdit"] | null>(() =>
    JSON.parse(sessionStorage.getItem(key) ?? "null"),
  );
  function keep(next: Api["ScriptEdit"] | null) {
    sessionStorage.setItem(key, JSON.stringify(next));
    set(next);
  }
  return [unsaved, keep] as const;
}
