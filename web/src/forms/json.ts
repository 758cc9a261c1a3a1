export type Json = null | boolean | number | string | Json[] | Mapping;
export type Mapping = { [key: string]: Json };
export type Path = (string | number)[];

export const isMapping = (value: unknown): value is Mapping =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const asMapping = (value: unknown): Mapping => (isMapping(value) ? value : {});

/** Files may give one value where a list is wanted. */
export const asList = (value: Json | undefined): Json[] =>
  Array.isArray(value) ? value : value === undefined || value === null ? [] : [value];

/**
 * It comes before what JavaScript would change: a key of only digits, which an object puts first,
 * and the spelling of a date or of a number such as 2.50. A text that starts with one has two.
 */
export const MARK = "\u2060";

export const asText = (value: Json | undefined): string =>
  typeof value === "object" && value !== null
    ? JSON.stringify(value)
    : `${value ?? ""}`.replace(/^\u2060/, "");

export const isTemplate = (value: unknown): value is string =>
  typeof value === "string" && /\{[{%]/.test(value);

export const isIdentifier = (name: string) => /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name);

/** A copy with one key set in its place, or removed. */
export function withKey(mapping: Mapping, key: string, value: Json | undefined): Mapping {
  if (value !== undefined) return { ...mapping, [key]: value };
  return Object.fromEntries(Object.entries(mapping).filter(([other]) => other !== key));
}

export const withKeyRenamed = (mapping: Mapping, from: string, to: string): Mapping =>
  Object.fromEntries(Object.entries(mapping).map(([key, item]) => [key === from ? to : key, item]));

export const mapValues = (mapping: Mapping, change: (value: Json, key: string) => Json): Mapping =>
  Object.fromEntries(Object.entries(mapping).map(([key, item]) => [key, change(item, key)]));

/** An empty list or mapping is left out of the file. */
export const unlessEmpty = <T extends Json[] | Mapping>(collection: T) =>
  Object.keys(collection).length ? collection : undefined;

/** `mine`, with what `theirs` changed in the parts of `base` that it left alone. */
export function rebased(base: Json | undefined, mine: Json, theirs: Json | undefined): Json {
  if (theirs === undefined || theirs === base) return mine;
  if (mine === base) return theirs;
  if (!isMapping(base) || !isMapping(mine) || !isMapping(theirs)) return mine;
  return mapValues(mine, (item, key) => rebased(base[key], item, theirs[key]));
}

export const keyOf = (name: string) => (/^\d+$/.test(name) ? MARK + name : name);
export const nameOf = (key: string) => key.replace(MARK, "");

export function freeName(stem: string, taken: readonly string[]) {
  let name = stem;
  for (let number = 2; taken.includes(name); number++) name = `${stem}_${number}`;
  return name;
}
