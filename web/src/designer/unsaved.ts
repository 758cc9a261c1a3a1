/** Unsaved edits outlive a reload, a visit to another page and a restart of the server. */

import { type History, isDirty, trimmed } from "./drafts";

const UNDOS_KEPT = 20;

const keyOf = (name: string) => `sluice.unsaved.${name}`;

export const hasUnsaved = (name: string) => sessionStorage.getItem(keyOf(name)) !== null;

export const readUnsaved = (name: string): History | null =>
  JSON.parse(sessionStorage.getItem(keyOf(name)) ?? "null");

export function keepUnsaved(name: string, history: History) {
  sessionStorage.removeItem(keyOf(name));
  if (!isDirty(history)) return;
  for (const undos of [UNDOS_KEPT, 0]) {
    try {
      return sessionStorage.setItem(keyOf(name), JSON.stringify(trimmed(history, undos)));
    } catch {
      // The storage is full. The edits matter more than the way back, which Discard still is.
    }
  }
}

/** They follow a pipeline to its new name, or go with it. */
export function moveUnsaved(from: string, to: string | null) {
  const unsaved = sessionStorage.getItem(keyOf(from));
  sessionStorage.removeItem(keyOf(from));
  if (unsaved && to) sessionStorage.setItem(keyOf(to), unsaved);
}
