import { renderToStaticMarkup } from "react-dom/server";
import { expect, test } from "vitest";
import { Router } from "wouter";
import { Verdict } from "./Verdict";

const WELL = { problems: [], healthy: 3, skipped: 0, untested: 0 };

const said = (survey: object, incidents: number | undefined) =>
  renderToStaticMarkup(
    <Router ssrPath="/">
      <Verdict survey={{ ...WELL, ...survey }} incidents={incidents} />
    </Router>,
  );

test("all is well only once no incident is known to be open", () => {
  expect(said({}, 0)).toContain("All tables are well");
  expect(said({}, undefined)).toBe("");
});

test.each([
  [{ skipped: 2 }, 0, /Skipped.*2 tables/],
  [{ untested: 1 }, 0, /Untested.*1 table/],
  [{}, 1, /1 open incident/],
])("all is not well with %o and %i incidents", (survey, incidents, expected) => {
  expect(said(survey, incidents)).toMatch(expected);
  expect(said(survey, incidents)).not.toContain("are well");
});
