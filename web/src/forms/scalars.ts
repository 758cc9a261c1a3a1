/** What typed text means: the same as it would in the file, without quotes. */

import { isTemplate, type Json, MARK } from "./json";

const INTEGER = /^[-+]?(0|[1-9][\d_]*|0x_*[\da-fA-F][\da-fA-F_]*|0b_*[01][01_]*)$/;
const FRACTION = /^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const TIME = /([Tt ]([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d*)?(Z|[-+]([01]\d|2[0-3]):[0-5]\d)?)?$/;

/** Only a day that the calendar has comes back as it was. */
const isDay = (text: string) =>
  /^(?!0000)\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text);

export function typeOf(text: string) {
  if ([INTEGER, FRACTION, NOT_FINITE].some((pattern) => pattern.test(text))) return "Number";
  if (/^(true|True|TRUE|false|False|FALSE)$/.test(text)) return "True or false";
  if (/^(null|Null|NULL|~)$/.test(text)) return "Null";
  return isDay(text.replace(TIME, "")) ? "Date" : "Text";
}

export const textOf = (typed: string) => (typed.startsWith(MARK) ? MARK + typed : typed);

/** What JavaScript would not spell the same again is carried as its spelling. */
export function scalarOf(typed: string): Json {
  if (typeOf(typed) === "Text") return textOf(typed);
  if (typed === "true" || typed === "false") return typed === "true";
  const isExact = /^-?[\d.]{1,15}$/.test(typed) && `${Number(typed)}` === typed;
  return isExact ? Number(typed) : MARK + typed;
}

export const isText = (value: Json | undefined): value is string =>
  typeof value === "string" && (!value.startsWith(MARK) || value.startsWith(MARK, 1));

/** Whether what is typed over a value is text too. A blank or a template has no type yet. */
export const staysText = (value: Json | undefined) =>
  isText(value) && value !== "" && !isTemplate(value);
