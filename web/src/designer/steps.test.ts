import { expect, test } from "vitest";
import { copiesOf, lossesOf, possibleSources, without } from "../canvas/sheet";
import type { Kinds } from "../forms/schema";
import { settingsOf, stepGrammar, withSettings } from "./steps";

const KINDS: Kinds = {
  dbt: { "x-short": "command", properties: { command: { type: "array" } } },
  email: { "x-short": null },
};
const grammar = stepGrammar(KINDS, {});
const STEPS = {
  test: { dbt: "test" },
  test_2: { after: "test", dbt: "test" },
  tell: { after_any: ["test.failed", "test_2.done"], email: { body: "{{ steps.test.rows }}" } },
};

test("deleting a step takes its links along", () => {
  expect(without(grammar, STEPS, ["test"])).toEqual({
    test_2: { dbt: "test" },
    tell: { ...STEPS.tell, after_any: ["test_2.done"] },
  });
});

test("a deletion is known to leave a step without its condition", () => {
  const steps = { ...STEPS, both: { after: ["test", "test_2.failed"], dbt: "run" } };
  expect(lossesOf(grammar, steps, ["test_2"])).toEqual([
    ["both", "would no longer wait until test_2 fails."],
  ]);
  expect(lossesOf(grammar, STEPS, ["test"])).toEqual([
    ["test_2", "now waits until test succeeds. It would start at once, on every run."],
  ]);
  expect(lossesOf(grammar, STEPS, ["tell"])).toEqual([]);
});

test("a failure link joins a success link from the same step", () => {
  const wire = { source: "test", target: "test_2", port: "failure" as const };
  expect(grammar.connected(STEPS.test_2, wire)).toEqual({ after: "test.done", dbt: "test" });
});

test("copies get free ids", () => {
  const { names } = copiesOf(STEPS, { test: STEPS.test, test_2: STEPS.test_2 });
  expect(names).toEqual({ test: "test_3", test_2: "test_2_2" });
});

test("a link may not close a cycle", () => {
  expect(possibleSources(grammar, STEPS, "test")).toEqual([]);
  expect(possibleSources(grammar, STEPS, "tell")).toEqual(["test", "test_2"]);
});

test("a link that comes from the defaults is overridden when it is removed", () => {
  const inheriting = stepGrammar(KINDS, { email: { after: "test" } });
  const steps = { test: STEPS.test, tell: { email: {} } };
  expect(without(inheriting, steps, ["test"])).toEqual({ tell: { after: [], email: {} } });
});

test("a step keeps the form that it was written in, while that will do", () => {
  expect(settingsOf(KINDS, STEPS.test)).toEqual({ command: "test" });
  expect(withSettings(KINDS, STEPS.test, { command: "run" })).toEqual({ dbt: "run" });
  const long = { command: "run", project: "shop" };
  expect(withSettings(KINDS, STEPS.test, long)).toEqual({ dbt: long });
  expect(withSettings(KINDS, { dbt: long }, { command: "run" })).toEqual({
    dbt: { command: "run" },
  });
});
