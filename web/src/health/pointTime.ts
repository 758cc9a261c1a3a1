const HOUR = 3_600_000;

/**
 * Returns how to write a chart's times: in full, and as a day.
 * A bucket is a span of the table's own timestamps, so no time zone may move it to another day.
 */
export function timeFormats(times: string[], isByBucket: boolean) {
  const timeZone = isByBucket ? "UTC" : undefined;
  const areDays = isByBucket && times.every((time) => Date.parse(time) % (24 * HOUR) === 0);
  const timeStyle = areDays ? undefined : "short";
  const full = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle, timeZone });
  const day = new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric", timeZone });
  return {
    inFull: (time: string) => full.format(new Date(time)),
    asDay: (time: string) => day.format(new Date(time)),
  };
}
