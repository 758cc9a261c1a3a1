/** Edits to a sheet: a pipeline's steps or a transform's operations, by id, as the file has them. */

import { asMapping, asText, freeName, type Mapping, mapValues, withKey } from "../forms/json";
import type { Kinds } from "../forms/schema";

export type Port = "success" | "failure" | "always" | "rows";
export type Point = { x: number; y: number };

export interface Wire {
  source: string;
  target: string;
  port: Port;
  label?: string;
}

/** How one sort of block is written. */
export interface Grammar {
  noun: string;
  kinds: Kinds;
  ports: Port[];
  blank(kind: string): Mapping;
  detail(block: Mapping): string;
  inputs(block: Mapping, id: string): Omit<Wire, "target">[];
  /** Which of its wires a block waits for, where that is a choice. */
  needs(block: Mapping): string | undefined;
  connected(block: Mapping, wire: Wire): Mapping;
  disconnected(block: Mapping, wire: Wire): Mapping;
  /** Why a wire cannot be drawn or cut, if only the block's settings can do that. */
  refusal(block: Mapping, wire: Wire): string | undefined;
  /** What a block would do without the blocks in `gone`, if that might come as a surprise. */
  loss(block: Mapping, id: string, gone: readonly string[]): string | undefined;
}

const PASTE_OFFSET = 32;

export const kindOf = (kinds: Kinds, block: Mapping) =>
  Object.keys(block).find((key) => Object.hasOwn(kinds, key)) ?? "";

export const wireId = ({ source, target, port, label }: Wire) =>
  [source, port, target, label].join(":");

export const wiresOf = (
  grammar: Grammar,
  sheet: Mapping,
  newIds?: ReadonlyMap<string, string>,
): Wire[] =>
  Object.entries(sheet).flatMap(([target, block]) =>
    grammar
      .inputs(asMapping(block), target)
      .map(({ source, ...input }) => ({ ...input, source: newIds?.get(source) ?? source, target }))
      .filter(({ source }) => Object.hasOwn(sheet, source)),
  );

export function ancestorsOf(grammar: Grammar, sheet: Mapping, id: string) {
  const sourcesOf = (target: string) =>
    grammar.inputs(asMapping(sheet[target]), target).map(({ source }) => source);
  const found = new Set(sourcesOf(id));
  for (const each of found) for (const source of sourcesOf(each)) found.add(source);
  return found;
}

/** The blocks from which a wire to `target` would not close a cycle. */
export function possibleSources(grammar: Grammar, sheet: Mapping, target: string) {
  const onward = new Map(Object.keys(sheet).map((id): [string, Wire[]] => [id, []]));
  for (const wire of wiresOf(grammar, sheet)) onward.get(wire.source)?.push(wire);
  const below = new Set([target]);
  for (const id of below) for (const wire of onward.get(id) ?? []) below.add(wire.target);
  return Object.keys(sheet).filter((id) => !below.has(id));
}

export function pinOf(block: Mapping): Point | undefined {
  const [x = NaN, y = NaN] = Array.isArray(block.at) ? block.at.map(asText).map(parseFloat) : [];
  return Number.isFinite(x + y) ? { x, y } : undefined;
}

export const pinned = (block: Mapping, at: Point | undefined) =>
  withKey(block, "at", at && [Math.round(at.x), Math.round(at.y)]);

export const changed = (sheet: Mapping, id: string, change: (block: Mapping) => Mapping) =>
  withKey(sheet, id, change(asMapping(sheet[id])));

export const unpinned = (sheet: Mapping) =>
  mapValues(sheet, (block) => pinned(asMapping(block), undefined));

export function without(grammar: Grammar, sheet: Mapping, ids: readonly string[]): Mapping {
  const cut = wiresOf(grammar, sheet).filter(
    (wire) => ids.includes(wire.source) || ids.includes(wireId(wire)),
  );
  const loose = cut.reduce(
    (rest, wire) => changed(rest, wire.target, (block) => grammar.disconnected(block, wire)),
    sheet,
  );
  return Object.fromEntries(Object.entries(loose).filter(([id]) => !ids.includes(id)));
}

/** Each block that stays, with what the loss of `gone` would do to it. */
export const lossesOf = (grammar: Grammar, sheet: Mapping, gone: readonly string[]) =>
  Object.entries(sheet).flatMap(([id, block]) => {
    const loss = !gone.includes(id) && grammar.loss(asMapping(block), id, gone);
    return loss ? [[id, loss] as const] : [];
  });

/** Copies under free ids, and those ids by the originals'. */
export function copiesOf(sheet: Mapping, originals: Mapping) {
  const [names, copies]: [Record<string, string>, Mapping] = [{}, {}];
  for (const [id, original] of Object.entries(originals)) {
    const name = freeName(id, [...Object.keys(sheet), ...Object.keys(copies)]);
    const at = pinOf(asMapping(original));
    names[id] = name;
    copies[name] = pinned(
      asMapping(original),
      at && { x: at.x + PASTE_OFFSET, y: at.y + PASTE_OFFSET },
    );
  }
  return { names, copies };
}
