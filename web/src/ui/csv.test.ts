import { expect, test } from "vitest";
import { asCsv, fileName } from "./csv";

test("what a spreadsheet would run stays text", () => {
  expect(asCsv([["=1+1", " @x", "-2+3", "+44 20"]])).toBe(`"'=1+1","' @x","'-2+3","'+44 20"\r\n`);
});

test("a file that was cut short says so in its name", () => {
  expect(fileName("orders", 100, 490)).toBe("orders-first-100.csv");
  expect(fileName("orders", 490, 490)).toBe("orders.csv");
});

test("numbers, quotes and nulls come through", () => {
  expect(asCsv([["-2.5", 'a "b",c', null, ""]])).toBe(`"-2.5","a ""b"",c",,""\r\n`);
});
