import type { Api } from "../api/client";
import type { Health } from "../ui/Status";

type Table = Api["Table"];

/** More boxes than this are slow to lay out and hard to follow, so they are drawn on request. */
export const MOST_BOXES = 100;
/** How many are drawn around a table that has more. */
export const NEAREST = 40;

const WORST_FIRST = ["held", "failing", "stale", "anomalous", "warning"];

function gravity({ status }: { status: Health }) {
  const at = WORST_FIRST.indexOf(status);
  return at < 0 ? WORST_FIRST.length + Number(status === "healthy") : at;
}

export const worstFirst = (tables: Table[]) => tables.toSorted((a, b) => gravity(a) - gravity(b));

export const isTroubled = ({ status }: Table) => WORST_FIRST.includes(status);

function distances(from: string, next: (id: string) => string[]) {
  const found = new Map([[from, 0]]);
  for (const [id, distance] of found) {
    for (const other of next(id)) if (!found.has(other)) found.set(other, distance + 1);
  }
  return found;
}

function childrenOf(tables: Table[]) {
  const children = new Map(tables.map(({ id }) => [id, [] as string[]]));
  for (const { id, parents } of tables) for (const each of parents) children.get(each)?.push(id);
  return children;
}

/** A table with all that feeds it and all that it feeds, the nearest first. */
export function around(tables: Table[], id: string) {
  const byId = new Map(tables.map((table) => [table.id, table]));
  const children = childrenOf(tables);
  const above = distances(id, (each) => byId.get(each)?.parents ?? []);
  const below = distances(id, (each) => children.get(each) ?? []);
  return [...new Map([...above, ...below])]
    .sort(([, a], [, b]) => a - b)
    .flatMap(([each]) => byId.get(each) ?? []);
}

/** For each table that is drawn, how many of its neighbours among `tables` are not. */
export function leftOut(tables: Table[], drawn: Table[]) {
  const hidden = new Set(tables.map(({ id }) => id));
  for (const { id } of drawn) hidden.delete(id);
  const children = childrenOf(tables);
  return new Map(
    drawn.map(({ id, parents }) => {
      const neighbours = [...parents, ...(children.get(id) ?? [])];
      return [id, neighbours.filter((each) => hidden.has(each)).length];
    }),
  );
}

/** One layer reads another if any of its tables does, so two layers may read each other. */
export function layersOf(tables: Table[]) {
  const layerOf = new Map(tables.map(({ id, layer }) => [id, layer]));
  return [...new Set(layerOf.values())].map((name) => {
    const members = tables.filter(({ layer }) => layer === name);
    const read = new Set(members.flatMap(({ parents }) => parents.map((id) => layerOf.get(id))));
    const parents = [...read].filter((other): other is string => !!other && other !== name);
    return { name, parents, members: worstFirst(members) };
  });
}
