import { expect, test } from "vitest";
import type { Api } from "../api/client";
import { around, layersOf, leftOut } from "./lineage";
import { laidOut, type Point, type Shape } from "./lineageLayout";

const box = { width: 100, height: 40 };

const tablesOf = (parents: Record<string, string[]>) =>
  Object.entries(parents).map(
    ([id, own]) =>
      ({ id, parents: own, layer: id.split("/")[0], status: "healthy" }) as Api["Table"],
  );

const SHOP = tablesOf({
  "marts/kpis": ["finance/revenue"],
  "marts/orders": ["raw/orders"],
  "finance/revenue": ["marts/orders"],
  "raw/orders": [],
  "raw/stores": [],
});

/** Each of 40 boxes reads up to three earlier ones. */
function tangle(seed: number): Shape["parents"] {
  let state = seed;
  const below = (limit: number) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % limit;
  };
  return Array.from({ length: 40 }, (_, at) => [
    `${at}`,
    [...new Set(Array.from({ length: at && below(4) }, () => `${below(at)}`))],
  ]);
}

/** The level stretches of a line, each from the end of a bend. */
const stretchesOf = (path: string) =>
  [...path.matchAll(/ ([\d.]+) ([\d.]+)H([\d.]+)/g)].map((found) => {
    const [left = 0, y = 0, right = 0] = found.slice(1).map(Number);
    return { left, y, right };
  });

test.each([1, 2, 3, 4, 5])("a line leads from parent to child, behind no box (%i)", (seed) => {
  const parents = tangle(seed);
  const { corners, lines } = laidOut({ box, parents });
  expect(lines.map(({ from, to }) => `${from} ${to}`).sort()).toEqual(
    parents.flatMap(([id, own]) => own.map((parent) => `${parent} ${id}`)).sort(),
  );
  for (const { from, to, path } of lines) {
    const [start, end] = [corners.get(from) as Point, corners.get(to) as Point];
    const stretches = stretchesOf(path);
    expect(start.x + box.width).toBeLessThan(end.x);
    expect(path).toMatch(`M${start.x + box.width} ${start.y + box.height / 2}C`);
    expect(stretches.at(-1)).toMatchObject({ right: end.x, y: end.y + box.height / 2 });
    for (const { x, y } of [...corners.values()].filter(({ x }) => start.x < x && x < end.x)) {
      const lane = stretches.find(({ left, right }) => left <= x && x + box.width <= right);
      expect(lane && (lane.y < y || lane.y > y + box.height)).toBe(true);
    }
  }
});

test("around a table come its own ancestors and descendants, the nearest first", () => {
  const near = around(SHOP, "marts/orders");
  expect(near.map(({ id }) => id)).toEqual([
    "marts/orders",
    "raw/orders",
    "finance/revenue",
    "marts/kpis",
  ]);
  expect([...leftOut(near, near.slice(0, 3)).values()]).toEqual([0, 0, 1]);
});

test("layers that read each other have an arrow each way", () => {
  const parents: Shape["parents"] = layersOf(SHOP).map((layer) => [layer.name, layer.parents]);
  expect(parents).toEqual([
    ["marts", ["finance", "raw"]],
    ["finance", ["marts"]],
    ["raw", []],
  ]);
  const heads = laidOut({ box, parents }).lines.map(({ path }) => path.includes("m-7"));
  expect(heads.sort()).toEqual([false, true, true]);
});
