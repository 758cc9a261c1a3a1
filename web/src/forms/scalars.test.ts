import { expect, test } from "vitest";
import { asText, MARK } from "./json";
import { isText, scalarOf, staysText, typeOf } from "./scalars";

test.each(["2.50", "3.0", "0.10", "2.", "9007199254740995", "1.0e+3", "1_000", "2024-02-29"])(
  "%s keeps its spelling, and is not text",
  (typed) => {
    expect(scalarOf(typed)).toBe(MARK + typed);
    expect([asText(scalarOf(typed)), isText(scalarOf(typed))]).toEqual([typed, false]);
  },
);

test.each(["00501", "no", "1e3", "1.2.3", "12:30", "2023-02-29", "-", ""])("%s is text", (typed) =>
  expect([typeOf(typed), scalarOf(typed)]).toEqual(["Text", typed]),
);

test("only a text that has been given stays text when it is typed over", () => {
  const values = ["12345", "", "{{ vars.x }}", 2.25, scalarOf("2.0"), undefined];
  expect(values.filter(staysText)).toEqual(["12345"]);
});
