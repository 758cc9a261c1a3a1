/**
 * A pipeline's edits. Each shows at once as values, and the server then makes it in the text of the
 * one before. Undo goes back to an earlier text, and so gives the file's bytes back.
 */

import { type Api, isRefused, messageOf } from "../api/client";
import { asMapping, type Mapping, rebased } from "../forms/json";

export type Version = Api["Version"];
export type Renamed = Api["Renamed"];

export interface Entry {
  values: Mapping;
  renamed?: Renamed;
  /** Missing until the server has answered. */
  written?: Version;
  /** The file that it was made from, if a discard has since gone on to a newer one. */
  oldBase?: Version;
}

export interface History {
  /** The file as it was last read or saved. */
  base: Version;
  /** The first is always written. */
  entries: Entry[];
  at: number;
}

interface State extends History {
  /** Why the edits cannot be merged with a change on disk. */
  conflict?: string;
  trouble?: string;
}

export interface Server {
  read(): Promise<Version>;
  edit(edit: Api["Edit"]): Promise<Version>;
  merge(texts: Api["Merge"]): Promise<Version>;
  save(save: Api["Save"]): Promise<Version>;
}

/** Given no text, it takes away what was said last. */
type Say = (text?: string, isError?: boolean) => void;

class TakenBack extends Error {}

const REMEMBERED = 200;
const TYPING_PAUSE = 250;

const entryOf = (written: Version): Entry => ({ values: asMapping(written.values), written });

export const historyOf = (base: Version): History => ({ base, entries: [entryOf(base)], at: 0 });

export const presentOf = ({ entries, at }: History) => entries[at] as Entry;

/** The file that a save may replace. */
const baseOf = (history: History) => presentOf(history).oldBase ?? history.base;

export const isDirty = (history: History) =>
  presentOf(history).written?.revision !== baseOf(history).revision;

/** The latest text there is, which lags behind the typing. */
export const writtenOf = ({ entries, at, base }: History) =>
  entries.findLast(({ written }, index) => written && index <= at)?.written ?? base;

/** Without all but `count` of the earlier entries. */
export function trimmed({ base, entries, at }: History, count: number): History {
  const first = entries.findLastIndex(({ written }, index) => written && index <= at - count);
  return { base, entries: entries.slice(Math.max(first, 0)), at: at - Math.max(first, 0) };
}

export class DraftStore {
  state: State;
  readonly #server: Server;
  readonly #say: Say;
  readonly #listeners = new Set<() => void>();
  #queue: Promise<unknown> = Promise.resolve();
  #timer: ReturnType<typeof setTimeout> | undefined;
  #typedIn: unknown;

  constructor(history: History, server: Server, say: Say) {
    [this.state, this.#server, this.#say] = [history, server, say];
  }

  subscribe = (listener: () => void) => {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  };

  /** What is typed in one field is undone in one go. */
  set(values: Mapping, { renamed, typedIn }: { renamed?: Renamed; typedIn?: unknown } = {}) {
    if (JSON.stringify(values) === JSON.stringify(presentOf(this.state).values)) return;
    const goesOn = !renamed && !!typedIn && typedIn === this.#typedIn;
    this.#add({ values, renamed, oldBase: presentOf(this.state).oldBase }, goesOn);
    this.#typedIn = renamed ? undefined : typedIn;
    this.#writeSoon(this.#typedIn ? TYPING_PAUSE : 0);
  }

  undo = () => this.#goTo(this.state.at - 1);
  redo = () => this.#goTo(this.state.at + 1);

  /** Goes back to the file. It can be undone, like an edit. */
  discard = () =>
    this.#inTurn(async () => {
      await this.#write().catch(() => this.#update(historyOf(this.state.base)));
      const [oldBase, base] = [this.state.base, await this.#server.read()];
      if (base.revision !== oldBase.revision) {
        const { entries } = this.state;
        this.#update({ entries: entries.map((e) => ({ ...e, oldBase: e.oldBase ?? oldBase })) });
      }
      this.#add(entryOf(base));
      this.#update({ base, conflict: undefined, trouble: undefined });
    });

  save = () =>
    this.#inTurn(async () => {
      this.#typedIn = undefined;
      await this.#write();
      await this.#follow();
      if (!isDirty(this.state)) return;
      const [{ text }, { revision }] = [writtenOf(this.state), baseOf(this.state)];
      this.#update({ base: await this.#server.save({ text, revision }) });
    });

  /** Takes in what has changed on disk, and sends any edits that could not be sent before. */
  watch = () => this.#quietly(() => this.#write().then(() => this.#follow()));

  async #follow() {
    const theirs = await this.#server.read();
    const base = baseOf(this.state);
    if (theirs.revision === base.revision) {
      return this.state.conflict && this.#update({ conflict: undefined });
    }
    const mine = presentOf(this.state).written;
    if (!mine) return;
    try {
      const texts = { base: base.text, mine: mine.text, theirs: theirs.text };
      const both = isDirty(this.state) ? await this.#server.merge(texts) : theirs;
      if (presentOf(this.state).written !== mine) return;
      // The earlier texts are forgotten, since going back to one would undo the change on disk.
      this.#update({ ...historyOf(theirs), conflict: undefined });
      this.#typedIn = undefined;
      if (both.revision === theirs.revision) return;
      this.#add(entryOf(both));
      this.#say(`${theirs.file} has changed on disk. Your edits are now on top of that.`);
    } catch (error) {
      if (!isRefused(error, 409)) throw error;
      this.#update({ conflict: messageOf(error) });
    }
  }

  /** Has the server make each edit up to the present one. One that it refuses is taken back. */
  async #write() {
    for (;;) {
      const { entries, at } = this.state;
      const next = entries.findIndex(({ written }) => !written);
      const [entry, text] = [entries[next], entries[next - 1]?.written?.text];
      if (!entry || next > at) return;
      try {
        const { values, renamed } = entry;
        this.#settle(entry, await this.#server.edit({ text, values, renamed }));
      } catch (error) {
        if (!isRefused(error, 400)) throw error;
        if (this.#takeBack(entry)) throw new TakenBack(`Undone: ${messageOf(error)}`);
      }
    }
  }

  #settle(entry: Entry, written: Version) {
    const index = this.state.entries.indexOf(entry);
    if (index < 0) return; // More has been typed since.
    const values = entry.renamed ? asMapping(written.values) : entry.values;
    const later = this.state.entries
      .slice(index + 1)
      .map((each) => ({ ...each, values: asMapping(rebased(entry.values, each.values, values)) }));
    const settled = { values, written, oldBase: entry.oldBase };
    this.#update({ entries: [...this.state.entries.slice(0, index), settled, ...later] });
    if (written.note) this.#say(written.note, true);
  }

  #takeBack(entry: Entry) {
    const { entries, at } = this.state;
    const index = entries.indexOf(entry);
    if (index < 0) return false;
    this.#typedIn = undefined;
    this.#update({ entries: entries.slice(0, index), at: Math.min(at, index - 1) });
    return true;
  }

  #add(entry: Entry, replacesPresent = false) {
    const { entries, at } = trimmed(this.state, REMEMBERED);
    const earlier = entries.slice(0, replacesPresent ? at : at + 1);
    this.#typedIn = undefined;
    this.#update({ entries: [...earlier, entry], at: earlier.length });
  }

  #goTo(at: number) {
    if (!this.state.entries[at]) return;
    this.#typedIn = undefined;
    this.#update({ at });
    if (this.state.conflict || presentOf(this.state).oldBase) this.watch();
    else this.#writeSoon(0);
  }

  #writeSoon(delay: number) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#quietly(() => this.#write()), delay);
  }

  /** A refused edit is said once. Any other failure stays on the page until a call works. */
  async #quietly(work: () => Promise<unknown>) {
    try {
      await this.#inTurn(work);
      if (this.state.trouble) this.#update({ trouble: undefined });
    } catch (error) {
      if (error instanceof TakenBack) this.#say(error.message, true);
      else this.#update({ trouble: messageOf(error) });
    }
  }

  /** One call at a time, so that no answer is older than what the store already knows. */
  #inTurn<T>(work: () => Promise<T>) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  #update(change: Partial<State>) {
    const { conflict } = this.state;
    this.state = { ...this.state, ...change };
    if (conflict && !this.state.conflict) this.#say(); // A refused save.
    for (const listener of this.#listeners) listener();
  }
}
