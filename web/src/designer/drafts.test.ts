import { expect, test, vi } from "vitest";
import { Refused } from "../api/client";
import type { Mapping } from "../forms/json";
import {
  DraftStore,
  historyOf,
  isDirty,
  presentOf,
  type Server,
  trimmed,
  type Version,
} from "./drafts";

/** Its text names each edit that led to it. */
const versionOf = (text: string, values: Mapping) =>
  ({ text, values, revision: text, file: "p.yml", reads: {}, note: null }) as Version;

function opened(edit?: Server["edit"]) {
  const disk = { file: versionOf("file", { a: 0 }) };
  const server: Server = {
    read: async () => disk.file,
    edit: edit ?? (async ({ text, values }) => versionOf(`${text} ${values?.a}`, {})),
    merge: async ({ mine, theirs }) => versionOf(`${mine} + ${theirs}`, {}),
    async save({ text }) {
      disk.file = versionOf(`${text}`, {});
      return disk.file;
    },
  };
  const say = vi.fn();
  return { store: new DraftStore(historyOf(disk.file), server, say), disk, say };
}

test("each edit is made in the text before it, and undo gives that text back after a save", async () => {
  const { store, disk } = opened();
  store.set({ a: 1 });
  store.set({ a: 2 }, { typedIn: "field" });
  store.set({ a: 23 }, { typedIn: "field" });
  await store.save();
  expect(disk.file.text).toBe("file 1 23");
  store.undo();
  store.undo();
  await store.save();
  expect(disk.file.text).toBe("file");
});

test("what is typed while a rename is worked out does not undo it", async () => {
  const { store } = opened(async ({ values, renamed }) =>
    versionOf("text", { ...(values as Mapping), ...(renamed && { reader: "new" }) }),
  );
  const renamed = { within: ["vars"], names: { old: "new" }, are_copies: false };
  store.set({ a: 1, reader: "old" }, { renamed });
  store.set({ a: 2, reader: "old" }, { typedIn: "field" });
  await store.watch();
  expect(presentOf(store.state).values).toEqual({ a: 2, reader: "new" });
});

test("a refused edit is taken back, and one that could not be sent is kept", async () => {
  const edit = vi.fn().mockRejectedValueOnce(new Error("down"));
  const { store, say } = opened(edit.mockRejectedValue(new Refused(400, "no")));
  store.set({ a: 1 });
  await store.watch();
  expect([store.state.trouble, isDirty(store.state)]).toEqual(["down", true]);
  await store.watch();
  expect([say.mock.calls, isDirty(store.state)]).toEqual([[["Undone: no", true]], false]);
});

test("undo stops at a change on disk, and a discard can be undone", async () => {
  const { store, disk } = opened();
  store.set({ a: 1 });
  disk.file = versionOf("theirs", {});
  await store.watch();
  await store.discard();
  expect(isDirty(store.state)).toBe(false);
  store.undo();
  expect(presentOf(store.state).written?.text).toBe("file 1 + theirs");
  store.undo();
  store.undo();
  expect(presentOf(store.state).written?.text).toBe("theirs");
});

test("the refusal of a save is taken away when undo ends the conflict", async () => {
  const disk = versionOf("theirs", { a: 2 });
  const refuse = () => Promise.reject(new Refused(409, "has changed on disk"));
  const edit = async () => versionOf("mine", { a: 1 });
  const say = vi.fn();
  const server = { read: async () => disk, edit, merge: refuse, save: refuse };
  const store = new DraftStore(historyOf(versionOf("file", { a: 0 })), server, say);
  store.set({ a: 1 });
  await expect(store.save()).rejects.toThrow("has changed on disk");
  store.undo();
  await vi.waitFor(() => expect(store.state.conflict).toBeUndefined());
  expect(say.mock.calls).toEqual([[]]);
});

/** A draft whose edit has been discarded after a conflict. The file is saved as the server does. */
async function discardedAfterAConflict() {
  const disk = { file: versionOf("theirs", { a: 2 }) };
  const refuse = () => Promise.reject(new Refused(409, "has changed on disk"));
  const server: Server = {
    read: async () => disk.file,
    edit: async ({ text, values }) => versionOf(`${text} ${values?.a}`, {}),
    merge: refuse,
    async save({ text, revision }) {
      if (revision !== disk.file.revision) return refuse();
      disk.file = versionOf(`${text}`, {});
      return disk.file;
    },
  };
  const store = new DraftStore(historyOf(versionOf("file", { a: 0 })), server, vi.fn());
  store.set({ a: 1 });
  await expect(store.save()).rejects.toThrow("has changed on disk");
  await store.discard();
  return { store, disk, server };
}

test("edits that Undo brings back after a discard are in conflict again", async () => {
  const { store, disk, server } = await discardedAfterAConflict();
  store.undo();
  await expect(store.save()).rejects.toThrow("has changed on disk");
  expect(store.state.conflict).toBe("has changed on disk");
  expect(presentOf(store.state).written?.text).toBe("file 1");
  store.set({ a: 3 });
  await expect(store.save()).rejects.toThrow("has changed on disk");
  const reloaded = new DraftStore(
    JSON.parse(JSON.stringify(trimmed(store.state, 0))),
    server,
    vi.fn(),
  );
  await expect(reloaded.save()).rejects.toThrow("has changed on disk");
  store.undo();
  store.undo();
  await store.save();
  expect([disk.file.text, presentOf(store.state).written?.text]).toEqual(["theirs", "theirs"]);
});

test("after a discard, later edits are saved, and undoing past it still overwrites nothing", async () => {
  const { store, disk } = await discardedAfterAConflict();
  store.undo();
  await store.watch();
  store.redo();
  store.set({ a: 4 });
  await store.save();
  store.undo();
  store.undo();
  await expect(store.save()).rejects.toThrow("has changed on disk");
  expect(disk.file.text).toBe("theirs 4");
});
