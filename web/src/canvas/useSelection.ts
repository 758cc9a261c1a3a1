import { type SetStateAction, useState } from "react";
import type { Mapping } from "../forms/json";
import { type Grammar, wireId, wiresOf } from "./sheet";

/**
 * The ids of the selected blocks and wires. One that an undo or a change on disk has taken off the
 * sheet is left out, since React Flow deselects only what it draws.
 */
export function useSelection(grammar: Grammar, sheet: Mapping) {
  const [ids, setIds] = useState<string[]>([]);

  function drawn(ids: string[]) {
    if (ids.every((id) => Object.hasOwn(sheet, id))) return ids;
    const all = new Set([...Object.keys(sheet), ...wiresOf(grammar, sheet).map(wireId)]);
    return ids.filter((id) => all.has(id));
  }

  const select = (next: SetStateAction<string[]>) =>
    setIds((before) => (typeof next === "function" ? next(drawn(before)) : next));

  return [drawn(ids), select] as const;
}
