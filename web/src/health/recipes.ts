import type { Json } from "../forms/json";

export type Answers = Record<string, string>;

export interface Question {
  label: string;
  placeholder?: string;
  isOptional?: boolean;
  /** What is offered. Without this, the answer is typed. */
  from?: "tables" | "columns of that table" | "own columns";
}

/** A test or monitor that can be added in a few clicks. */
export interface Recipe {
  test: string;
  isMonitor?: boolean;
  /** What to ask for, by the name of the test's argument. */
  asks?: Record<string, Question>;
  /** Where the answers are not the arguments as they stand. */
  argumentsOf?: (answers: Answers) => Record<string, Json>;
}

export const FOR_A_COLUMN: Record<string, Recipe> = {
  "Is never empty": { test: "not_null" },
  "Has no repeated value": { test: "unique" },
  "Is one of a few values": {
    test: "accepted_values",
    asks: { values: { label: "Values, with commas between", placeholder: "placed, shipped" } },
    argumentsOf: ({ values = "" }) => ({ values: values.split(",") }),
  },
  "Lies within a range": {
    test: "dbt_utils.accepted_range",
    asks: {
      min_value: { label: "At least", isOptional: true },
      max_value: { label: "At most", isOptional: true },
    },
  },
  "Is found in another table": {
    test: "relationships",
    asks: {
      to: { label: "Table", from: "tables" },
      field: { label: "Its column", from: "columns of that table" },
    },
  },
  "Monitor: stays like its past": { test: "elementary.column_anomalies", isMonitor: true },
};

export const FOR_A_TABLE: Record<string, Recipe> = {
  "Monitor: the number of rows": { test: "elementary.volume_anomalies", isMonitor: true },
  "Monitor: new rows keep coming": {
    test: "elementary.freshness_anomalies",
    isMonitor: true,
    asks: { timestamp_column: { label: "The column that dates a row", from: "own columns" } },
  },
  "Monitor: its columns stay the same": { test: "elementary.schema_changes", isMonitor: true },
};

/** Without `gate: false`, a test that warns would still stop a build once it could not run. */
export const ONLY_WARNS = { severity: "warn", meta: { sluice: { gate: false } } };
