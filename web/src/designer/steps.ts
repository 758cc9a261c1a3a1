/** How a pipeline's steps are written. */

import { type Grammar, kindOf } from "../canvas/sheet";
import { asMapping, asText, isMapping, type Mapping, withKey } from "../forms/json";
import { type Kinds, narrowed, type Schema } from "../forms/schema";
import { counted } from "../ui/words";
import { ENDINGS, LINK_KEYS, type Link, type LinkKey, linksIn, withLinks } from "./links";

const TELLING_KEYS = ["into", "subject", "title", "url"];

/** The setting that a step of this kind always is, as a transform is its operations. */
function alwaysShort(form: Schema | undefined) {
  const short = form?.["x-short"];
  return short && narrowed(form.properties?.[short] ?? {}).type === "object" ? short : undefined;
}

/** A step's settings in the long form. */
export function settingsOf(kinds: Kinds, step: Mapping): Mapping {
  const kind = kindOf(kinds, step);
  const [written, short] = [step[kind] ?? null, kinds[kind]?.["x-short"]];
  if (isMapping(written) && !alwaysShort(kinds[kind])) return written;
  return short && written !== null ? { [short]: written } : {};
}

/** In the short form where that will do, unless the file has the long one. */
export function withSettings(kinds: Kinds, step: Mapping, settings: Mapping): Mapping {
  const kind = kindOf(kinds, step);
  const value = settings[kinds[kind]?.["x-short"] ?? ""];
  const wasLong = Object.keys(asMapping(step[kind])).length > 0;
  if (alwaysShort(kinds[kind])) return withKey(step, kind, value ?? {});
  const isShort = value !== undefined && Object.keys(settings).length === 1 && !wasLong;
  return withKey(step, kind, isShort ? value : settings);
}

export function stepGrammar(kinds: Kinds, defaults: Mapping) {
  const usual = (step: Mapping) => asMapping(defaults[kindOf(kinds, step)]);
  const linksOf = (step: Mapping, key: LinkKey) => linksIn(step[key] ?? usual(step)[key]);
  const links = (step: Mapping) => LINK_KEYS.flatMap((key) => linksOf(step, key));

  function relinked(step: Mapping, key: LinkKey, list: Link[]) {
    const isSame = JSON.stringify(list) === JSON.stringify(linksOf(step, key));
    return isSame ? step : withLinks(step, key, list, usual(step)[key]);
  }

  const everyList = (step: Mapping, change: (list: Link[]) => Link[]) =>
    LINK_KEYS.reduce((rest, key) => relinked(rest, key, change(linksOf(rest, key))), step);

  const grammar: Grammar = {
    noun: "step",
    kinds,
    ports: ["success", "failure", "always"],
    blank: (kind) => ({ [kind]: {} }),
    inputs: links,

    detail(step) {
      const [form, settings] = [kinds[kindOf(kinds, step)], settingsOf(kinds, step)];
      const key = [form?.["x-short"] ?? "", ...TELLING_KEYS].find((each) => each in settings);
      const value = settings[key ?? ""];
      return isMapping(value) ? counted(Object.keys(value).length, "operation") : asText(value);
    },

    needs(step) {
      const [all = 0, any = 0] = LINK_KEYS.map((key) => linksOf(step, key).length);
      if (all + any < 2) return undefined;
      return all && any ? "all and any" : all ? "all" : "any";
    },

    /** A second link from one step joins the first: on success and on failure is always. */
    connected(step, { source, port }) {
      if (links(step).some((link) => link.source === source)) {
        const joined = (link: Link): Link =>
          link.source === source && link.port !== port ? { source, port: "always" } : link;
        return everyList(step, (list) => list.map(joined));
      }
      const needsAny = !linksOf(step, "after").length && linksOf(step, "after_any").length > 0;
      const key = needsAny ? "after_any" : "after";
      return relinked(step, key, [...linksOf(step, key), { source, port }]);
    },

    disconnected: (step, { source, port }) =>
      everyList(step, (list) => list.filter((one) => one.source !== source || one.port !== port)),

    refusal: () => undefined,

    loss(step, _, gone) {
      const isLost = (link: Link) => gone.includes(link.source);
      const [all, any] = [linksOf(step, "after"), linksOf(step, "after_any")];
      const lost = [...all.filter(isLost), ...(any.every(isLost) ? any : [])];
      if (!lost.length) return undefined;
      const until = lost.map(({ source, port }) => `${source} ${ENDINGS[port]}`).join(", and ");
      return links(step).every(isLost)
        ? `now waits until ${until}. It would start at once, on every run.`
        : `would no longer wait until ${until}.`;
    },
  };

  /** With all its links in one list. */
  const needing = (step: Mapping, key: LinkKey) =>
    LINK_KEYS.reduce((rest, each) => relinked(rest, each, each === key ? links(step) : []), step);

  return { ...grammar, usual, linksOf, relinked, needing };
}

export type StepGrammar = ReturnType<typeof stepGrammar>;
