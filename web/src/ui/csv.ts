const NUMBER = /^-?\d+(\.\d+)?(e[-+]?\d+)?$/i;
const FORMULA = /^(\s*[-+=@]|[\t\r])/;

/** A spreadsheet would run a cell that starts like a formula, so that one gets an apostrophe. */
function cell(value: string | null) {
  if (value === null) return "";
  const inert = FORMULA.test(value) && !NUMBER.test(value) ? `'${value}` : value;
  return `"${inert.replaceAll('"', '""')}"`;
}

export const asCsv = (rows: (string | null)[][]) =>
  rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");

/** A file that lacks some of the `total` rows says so in its name. */
export const fileName = (name: string, rows: number, total: number) =>
  rows < total ? `${name}-first-${rows}.csv` : `${name}.csv`;

export function download(file: string, rows: (string | null)[][]) {
  const link = document.createElement("a");
  // Without the byte order mark, Excel does not read UTF-8.
  link.href = URL.createObjectURL(new Blob(["\ufeff", asCsv(rows)], { type: "text/csv" }));
  link.download = file;
  link.click();
  URL.revokeObjectURL(link.href);
}
