import { renderToStaticMarkup } from "react-dom/server";
import { expect, test, vi } from "vitest";
import type { Api } from "../api/client";
import { IncidentBadge } from "./IncidentsPage";

vi.mock("../api/client", () => ({ api: {} }));

const badge = (resolution: Api["Incident"]["resolution"]) =>
  renderToStaticMarkup(
    <IncidentBadge incident={{ status: "resolved", resolution } as Api["Incident"]} />,
  );

test("an incident that became part of another is not said to be resolved", () => {
  expect(badge("merged")).toMatch(/data-tone="idle".*Merged/);
  expect(badge("released")).toMatch(/data-tone="good".*Resolved/);
});
