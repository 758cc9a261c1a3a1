import type { Port } from "../canvas/sheet";
import { asList, asText, type Json, type Mapping, withKey } from "../forms/json";

export const LINK_KEYS = ["after", "after_any"] as const;

export type LinkKey = (typeof LINK_KEYS)[number];
export type Link = { source: string; port: Port };

export const ENDINGS: Record<string, string> = {
  success: "succeeds",
  failure: "fails",
  always: "ends either way",
};

const SUFFIXES: Partial<Record<Port, string>> = { failure: ".failed", always: ".done" };

export const linksIn = (written: Json | undefined): Link[] =>
  asList(written).map((link) => {
    const text = asText(link);
    const [port, suffix] = Object.entries(SUFFIXES).find(([, end]) => text.endsWith(end)) ?? [];
    return {
      source: suffix ? text.slice(0, -suffix.length) : text,
      port: (port ?? "success") as Port,
    };
  });

/**
 * A single link stays without brackets if it was written so. `usual` is what `defaults` gives,
 * which only an empty list overrides.
 */
export function withLinks(step: Mapping, key: LinkKey, links: Link[], usual?: Json): Mapping {
  const texts = links.map(({ source, port }) => source + (SUFFIXES[port] ?? ""));
  if (!texts.length && usual === undefined) return withKey(step, key, undefined);
  const value = texts.length === 1 && !Array.isArray(step[key]) ? (texts[0] ?? "") : texts;
  return key in step ? withKey(step, key, value) : { [key]: value, ...step };
}
