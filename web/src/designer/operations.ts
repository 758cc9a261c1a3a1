/** How a transform's operations are written. */

import { type Grammar, kindOf } from "../canvas/sheet";
import {
  asList,
  asMapping,
  asText,
  isMapping,
  type Json,
  type Mapping,
  unlessEmpty,
  withKey,
} from "../forms/json";
import { type Kinds, narrowed, type Schema } from "../forms/schema";

export function operationKinds(transform: Schema | undefined): Kinds {
  const operation = transform?.properties?.operations?.additionalProperties || {};
  const declared = Object.entries(operation.properties ?? {}).filter(([key]) => key !== "at");
  return Object.fromEntries(declared.map(([kind, schema]) => [kind, narrowed(schema)]));
}

/** `readInSql` has, by operation, those that the server found in its SQL. */
export function operationGrammar(kinds: Kinds, readInSql: Record<string, string[]> = {}): Grammar {
  /** The settings that name other operations, each with whether it takes several. */
  const inletsOf = (operation: Mapping) =>
    Object.entries(kinds[kindOf(kinds, operation)]?.properties ?? {})
      .filter(([, schema]) => schema["x-holds"] === "operation")
      .map(([key, schema]) => ({ key, isList: schema.type === "array" }));

  const settingsOf = (operation: Mapping) => asMapping(operation[kindOf(kinds, operation)]);

  const withSetting = (operation: Mapping, key: string, value: Json | undefined) =>
    withKey(operation, kindOf(kinds, operation), withKey(settingsOf(operation), key, value));

  function withInputs(operation: Mapping, change: (names: string[], key: string) => string[]) {
    return inletsOf(operation).reduce((rest, { key, isList }) => {
      const names = change(asList(settingsOf(rest)[key]).map(asText), key);
      return withSetting(rest, key, isList ? unlessEmpty(names) : names[0]);
    }, operation);
  }

  function named(operation: Mapping) {
    const inlets = inletsOf(operation);
    return inlets.flatMap(({ key }) =>
      asList(settingsOf(operation)[key]).map((name) => ({
        source: asText(name),
        label: inlets.length > 1 ? key : undefined,
      })),
    );
  }

  return {
    noun: "operation",
    kinds,
    ports: ["rows"],
    blank: (kind) => ({ [kind]: kinds[kind]?.type === "object" ? {} : "" }),

    detail(operation) {
      const written = operation[kindOf(kinds, operation)];
      if (!isMapping(written)) return asText(written);
      const inlets = inletsOf(operation).map(({ key }) => key);
      const first = Object.entries(written).find(([key]) => !inlets.includes(key))?.[1];
      return (isMapping(first) ? Object.keys(first) : asList(first).map(asText)).join(", ");
    },

    inputs(operation, id) {
      const own = named(operation);
      const others = readInSql[id]?.filter((name) => !own.some(({ source }) => source === name));
      const inSql = (others ?? []).map((source) => ({ source }));
      return [...own, ...inSql].map((input) => ({ ...input, port: "rows" }));
    },

    connected(operation, { source }) {
      if ("sql" in operation && !operation.sql)
        return { ...operation, sql: `select * from ${source}` };
      const [inlets, settings] = [inletsOf(operation), settingsOf(operation)];
      const free = inlets.find(({ key }) => !settings[key]) ?? inlets.at(-1);
      if (!free) return operation;
      const others = asList(settings[free.key]).filter((name) => name !== source);
      return withSetting(operation, free.key, free.isList ? [...others, source] : source);
    },

    disconnected: (operation, { source, label }) =>
      withInputs(operation, (names, key) =>
        names.filter((name) => name !== source || (label ?? key) !== key),
      ),

    needs: () => undefined,

    refusal(operation, { source, target }) {
      if ("read" in operation)
        return `${target} reads a table, and takes no rows from another operation.`;
      const isInlet = named(operation).some((input) => input.source === source);
      const isInSql = operation.sql || (readInSql[target]?.includes(source) && !isInlet);
      return isInSql
        ? `${target} reads what its SQL names. Add or remove ${source} there.`
        : undefined;
    },

    loss(_, id, gone) {
      const lost = readInSql[id]?.filter((source) => gone.includes(source)).join(", ");
      return lost && `names ${lost} in its SQL, and would look for that in the warehouse instead.`;
    },
  };
}
