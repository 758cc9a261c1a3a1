import { useMutation } from "@tanstack/react-query";
import { FlaskConical, Plus } from "lucide-react";
import { type ComponentProps, useId, useState } from "react";
import { type Api, answer, api, client, isRefused, messageOf, withId } from "../api/client";
import { Ask } from "../ui/Ask";
import { Button } from "../ui/Button";
import { Labelled } from "../ui/Labelled";
import { Notice } from "../ui/Notice";
import { Code } from "../ui/Scroller";
import { Select } from "../ui/Select";
import {
  type Answers,
  FOR_A_COLUMN,
  FOR_A_TABLE,
  ONLY_WARNS,
  type Question,
  type Recipe,
} from "./recipes";

const FAILS_NOW = 412;

/** Writes a test or a monitor into the project's YAML: on a column, or else on the table. */
export function AddCheck({ id, column }: { id: string; column?: string }) {
  const recipes = column ? FOR_A_COLUMN : FOR_A_TABLE;
  const blank = (chosen = Object.keys(recipes)[0] ?? "") => ({
    chosen,
    answers: {} as Answers,
    onlyWarns: !!recipes[chosen]?.isMonitor,
  });
  const [form, setForm] = useState(blank);
  const [failed, setFailed] = useState<typeof form>();
  const { chosen, answers, onlyWarns } = form;
  const recipe = recipes[chosen] as Recipe;
  const test = {
    name: recipe.test,
    column,
    arguments: recipe.argumentsOf?.(answers) ?? answers,
    config: onlyWarns ? ONLY_WARNS : {},
  };

  async function submit() {
    const body = { ...test, must_pass: !onlyWarns && failed !== form };
    try {
      return await answer(client.POST("/api/tables/{id}/tests", { ...withId(id), body }));
    } catch (error) {
      if (isRefused(error, FAILS_NOW)) setFailed(form);
      throw error;
    }
  }

  function record(name: string, value: string) {
    // Another table has other columns.
    setForm({ ...form, answers: { ...(name === "to" ? {} : answers), [name]: value } });
  }

  return (
    <Ask
      label={column ? "Add a test" : "Add a monitor"}
      icon={Plus}
      tone="quiet"
      title={column ? `Test or monitor ${column}` : "Monitor this table"}
      confirm={failed === form ? "Add it anyway" : "Add to the project"}
      onOpen={() => setForm(blank())}
      submit={submit}
    >
      <Choice
        label="What to check"
        options={Object.keys(recipes)}
        value={chosen}
        onChoose={(other) => setForm(blank(other))}
      />
      {Object.entries(recipe.asks ?? {}).map(([name, question]) => (
        <Asked
          key={name}
          id={id}
          question={question}
          to={answers.to}
          value={answers[name] ?? ""}
          onAnswer={(value) => record(name, value)}
        />
      ))}
      <label className="row">
        <input
          type="checkbox"
          checked={onlyWarns}
          onChange={(event) => setForm({ ...form, onlyWarns: event.target.checked })}
        />
        Only warn, and hold nothing back
      </label>
      <MissingPackage test={recipe.test} />
      <Trial key={JSON.stringify(test)} id={id} test={test} />
    </Ask>
  );
}

function Choice({ label, ...select }: ComponentProps<typeof Select<string>> & { label: string }) {
  const id = useId();
  return (
    <div className="labelled">
      <label htmlFor={id}>{label}</label>
      <Select id={id} {...select} />
    </div>
  );
}

interface AskedProps {
  id: string;
  question: Question;
  /** The other table that was chosen, if any. */
  to: string | undefined;
  value: string;
  onAnswer: (value: string) => void;
}

function Asked({ id, question, to, value, onAnswer }: AskedProps) {
  const { label, placeholder, isOptional, from } = question;
  const enabled = !!from && from !== "own columns";
  const tables = api.useQuery("get", "/api/testable-tables", {}, { enabled });
  const other = tables.data?.find(({ call }) => call === to)?.id;
  const owner = from === "own columns" ? id : from === "columns of that table" ? other : undefined;
  const columns = api.useQuery("get", "/api/tables/{id}/testable-columns", withId(owner ?? ""), {
    enabled: !!owner,
  });
  if (!from) {
    const typed = { label, placeholder, value, required: !isOptional };
    return <Labelled {...typed} onChange={(event) => onAnswer(event.target.value)} />;
  }
  const options =
    from === "tables"
      ? Object.fromEntries((tables.data ?? []).map(({ call, name }) => [call, name]))
      : (columns.data ?? [])
          .toSorted((a, b) => (owner === id ? Number(b.is_time) - Number(a.is_time) : 0))
          .map(({ name }) => name);
  const { error } = from === "tables" ? tables : columns;
  return (
    <>
      <Choice
        required
        label={label}
        none="Choose…"
        options={options}
        value={value}
        onChoose={onAnswer}
      />
      {error && <Notice tone="bad">{messageOf(error)}</Notice>}
    </>
  );
}

/** sluice has some packages' tests built in, and dbt has not. */
function MissingPackage({ test }: { test: string }) {
  const { data: packages } = api.useQuery("get", "/api/packages");
  const name = test.split(".").at(-2);
  if (!name || !packages || packages.names.includes(name)) return null;
  return (
    <Notice tone="warn">
      sluice has {test} built in, but dbt itself would need the package {name}, which this project
      does not have. If you also run dbt, add it to packages.yml.
    </Notice>
  );
}

/** Runs the test and shows its YAML, without saving. */
function Trial({ id, test: body }: { id: string; test: Api["NewTest"] }) {
  const { mutate, isPending, data, error } = useMutation({
    mutationFn: () => answer(client.POST("/api/tables/{id}/tests/trial", { ...withId(id), body })),
  });
  return (
    <>
      <div className="row">
        <Button
          icon={FlaskConical}
          disabled={isPending}
          onClick={(event) => event.currentTarget.form?.reportValidity() && mutate()}
        >
          {isPending ? "Trying…" : "Try it"}
        </Button>
        <span className="muted">It is also tried before it is added.</span>
      </div>
      {error && <Notice tone="bad">{error.message}</Notice>}
      {data && (
        <>
          <Notice tone={data.failures ? "warn" : "busy"}>{data.message}</Notice>
          <Code label={`What ${data.file} would gain`}>{`# ${data.file}\n${data.lines}`}</Code>
        </>
      )}
    </>
  );
}
