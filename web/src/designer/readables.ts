import { ancestorsOf, type Grammar, kindOf } from "../canvas/sheet";
import type { Readable } from "../forms/context";
import {
  asList,
  asMapping,
  asText,
  isIdentifier,
  type Json,
  type Mapping,
  nameOf,
} from "../forms/json";

const OF_A_RUN = {
  "run.summary": "How the run has gone so far, with its failed tests.",
  "run.date": "The scheduled date.",
  "run.url": "The run's page.",
  "run.pipeline": "The pipeline's name.",
  "target.name": "Such as dev or prod.",
  "target.database": "The warehouse's database.",
  "target.schema": "Its default schema.",
};

const listed = (group: string, prefix: string, described: Record<string, string>) =>
  Object.entries(described).map(([name, description]) => ({
    group,
    expression: prefix + name,
    description,
  }));

/** What any template can read, those of the defaults too. */
export const commonReadables = (pipeline: Mapping): Readable[] => [
  ...Object.keys(asMapping(pipeline.vars)).map((name) => ({
    group: "Variables",
    expression: `vars.${name}`,
  })),
  ...listed("This run", "", OF_A_RUN),
];

/** `item`, and its columns if `for_each` is a grid or names one. */
function elementOf(pipeline: Mapping, each: Json | undefined) {
  const expression = asText(each).replace(/[{}\s]/g, "");
  const variables = Object.entries(asMapping(pipeline.vars));
  const rows = variables.find(([name]) => `vars.${name}` === expression)?.[1] ?? each;
  const columns = asList(rows).flatMap((row) => Object.keys(asMapping(row)).map(nameOf));
  const read = (name: string) =>
    isIdentifier(name) ? `item.${name}` : `item[${JSON.stringify(name)}]`;
  return {
    item: "The element of `for_each`.",
    ...Object.fromEntries(columns.map((name) => [read(name), "A column of the grid."])),
  };
}

/** What the templates of one step can read. */
export function readablesOf(grammar: Grammar, pipeline: Mapping, id: string): Readable[] {
  const steps = asMapping(pipeline.steps);
  const loops = (step: string) => "for_each" in asMapping(steps[step]);
  const outputsOf = (step: string) =>
    loops(step)
      ? { items: "The outputs of each element." }
      : (grammar.kinds[kindOf(grammar.kinds, asMapping(steps[step]))]?.["x-outputs"] ?? {});
  return [
    ...listed("This step", "", loops(id) ? elementOf(pipeline, asMapping(steps[id]).for_each) : {}),
    ...commonReadables(pipeline),
    ...[...ancestorsOf(grammar, steps, id)].flatMap((step) =>
      listed("Earlier steps", `steps.${step}.`, outputsOf(step)),
    ),
  ];
}
