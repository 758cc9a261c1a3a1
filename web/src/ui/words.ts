const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "always" });
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const UNITS = [
  ["day", 86_400],
  ["hour", 3600],
  ["minute", 60],
] as const;

export const moment = (at: string) => MOMENT.format(new Date(at));

export function relative(at: string) {
  const seconds = (Date.parse(at) - Date.now()) / 1000;
  const unit = UNITS.find(([, length]) => Math.abs(seconds) >= length);
  if (!unit) return seconds > 5 ? "in under a minute" : "just now";
  return RELATIVE.format(Math.trunc(seconds / unit[1]), unit[0]);
}

export function duration(seconds: number) {
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const counted = (number: number, noun: string) =>
  `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

export const sentence = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

const AS_SPELLED: Record<string, string> = { dbt: "dbt", ca_file: "CA file", vars: "Variables" };

/** A key of a file, as a label. */
export function labelOf(key: string) {
  if (Object.hasOwn(AS_SPELLED, key)) return AS_SPELLED[key] ?? key;
  const words = key
    .replaceAll("_", " ")
    .replace(/\b(api|html|http|id|json|sql|url)\b/g, (short) => short.toUpperCase());
  return sentence(words);
}

export const placeOf = ({ file, line }: { file: string; line: number | null }) =>
  line ? `${file}:${line}` : file;
