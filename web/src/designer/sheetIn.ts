import { asMapping, type Mapping, withKeyRenamed } from "../forms/json";
import type { Draft } from "./useDraft";

const valueAt = (mapping: Mapping, keys: string[]) =>
  keys.reduce((inner, key) => asMapping(inner[key]), mapping);

const withValueAt = (mapping: Mapping, [key, ...rest]: string[], value: Mapping): Mapping =>
  key === undefined
    ? value
    : { ...mapping, [key]: withValueAt(asMapping(mapping[key]), rest, value) };

/** The steps of a draft, or the operations of one of them. The server works out every reference. */
export function sheetIn(draft: Draft, within: string[]) {
  const [sheet, { renaming }] = [valueAt(draft.value, within), draft];
  const isRenaming = renaming?.within.join() === within.join() && !renaming.are_copies;

  function change(next: Mapping, names?: Record<string, string>, are_copies = true) {
    draft.set(withValueAt(draft.value, within, next), names && { within, names, are_copies });
  }

  return {
    sheet,
    newIds: new Map(Object.entries(isRenaming ? renaming.names : {})),
    onChange: change,
    rename: (from: string, to: string) =>
      change(withKeyRenamed(sheet, from, to), { [from]: to }, false),
  };
}
