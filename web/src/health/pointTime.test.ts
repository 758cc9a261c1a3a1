import { afterEach, expect, test, vi } from "vitest";
import { timeFormats } from "./pointTime";

const MIDNIGHT = "2026-12-26T00:00:00Z";

afterEach(() => vi.unstubAllEnvs());

test("a bucket keeps its day west of UTC, and a moment is local", () => {
  vi.stubEnv("TZ", "America/Los_Angeles");
  const [bucket, moment] = [timeFormats([MIDNIGHT], true), timeFormats([MIDNIGHT], false)];
  expect(bucket.inFull(MIDNIGHT)).toMatch(/\b26\b/);
  expect(bucket.inFull(MIDNIGHT)).not.toContain(":");
  expect(moment.inFull(MIDNIGHT)).toMatch(/\b25\b/);
  expect(moment.asDay(MIDNIGHT)).toMatch(/\b25\b/);
});
