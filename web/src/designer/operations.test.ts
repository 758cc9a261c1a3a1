import { expect, test } from "vitest";
import { lossesOf, wiresOf, without } from "../canvas/sheet";
import { operationGrammar } from "./operations";

const INPUT = { type: "string", "x-holds": "operation" };
const grammar = operationGrammar(
  {
    read: { type: "string" },
    sql: { type: "string" },
    join: { type: "object", properties: { left: INPUT, right: INPUT } },
  },
  { top: ["s"] },
);
const OPERATIONS = {
  s: { read: "raw.s" },
  both: { join: { left: "s", right: "s", on: "s.id = is.id" } },
  top: { sql: "select s.id from s join raw.s as r using (id)" },
};

test("a join fills its left, then its right", () => {
  const wire = (source: string) => ({ source, target: "j", port: "rows" as const });
  const joined = grammar.connected(grammar.connected({ join: {} }, wire("a")), wire("b"));
  expect(joined).toEqual({ join: { left: "a", right: "b" } });
});

test("SQL is wired to the operations that it reads", () => {
  expect(wiresOf(grammar, OPERATIONS).filter(({ target }) => target === "top")).toHaveLength(1);
});

test("a wire cannot change SQL, and says so", () => {
  const wire = { source: "both", target: "top", port: "rows" as const };
  expect(grammar.refusal(OPERATIONS.top, wire)).toContain("reads what its SQL names");
  expect(grammar.refusal({ sql: "" }, { ...wire, target: "new" })).toBeUndefined();
  expect(lossesOf(grammar, OPERATIONS, ["s"]).map(([id]) => id)).toEqual(["top"]);
});

test("one side of a self-join can be cut alone", () => {
  expect(without(grammar, OPERATIONS, ["s:rows:both:right"]).both).toEqual({
    join: { left: "s", on: "s.id = is.id" },
  });
});
