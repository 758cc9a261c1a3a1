import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { type Api, messageOf } from "../api/client";
import { useForms, useWorkspace } from "../api/workspace";
import { changed } from "../canvas/sheet";
import { useSelection } from "../canvas/useSelection";
import { Workbench } from "../canvas/Workbench";
import { asMapping } from "../forms/json";
import { nameRefusal } from "../forms/NameInput";
import { asKinds } from "../forms/schema";
import { Spinner } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { useToast } from "../ui/Toasts";
import { DeadLinks } from "./DeadLinks";
import type { Version } from "./drafts";
import { FailedRun } from "./FailedRun";
import { PipelinePane } from "./PipelinePane";
import { RunDrawer } from "./RunDrawer";
import { StepPane } from "./StepPane";
import { sheetIn } from "./sheetIn";
import { stepGrammar } from "./steps";
import { Toolbar } from "./Toolbar";
import { TransformBench } from "./TransformBench";
import { serverOf, useDraft } from "./useDraft";
import { useLaunch } from "./useLaunch";

export default function DesignerPage({ name }: { name: string }) {
  const file = useQuery({ queryKey: ["file", name], queryFn: serverOf(name).read, gcTime: 0 });
  const [forms, about] = [useForms(), useWorkspace()];
  const error = file.error ?? forms.error ?? about.error;
  if (file.data && forms.data && about.data) {
    return (
      <Designer name={name} file={file.data} forms={forms.data} mayEdit={about.data.may_edit} />
    );
  }
  if (!error) return <Spinner />;
  return (
    <Page title={name} within={{ label: "Pipelines", href: "/pipelines" }}>
      <Notice tone="bad">{messageOf(error)}</Notice>
    </Page>
  );
}

interface Props {
  name: string;
  file: Version;
  forms: Api["Forms"];
  mayEdit: boolean;
}

function Designer({ name, file, forms, mayEdit }: Props) {
  const draft = useDraft(name, file, mayEdit);
  const [opened, setOpened] = useState<string>();
  const [isLogOpen, setLogOpen] = useState(false);
  const toast = useToast();
  const { progress, failedWhole, statuses, isBusy, start } = useLaunch(name, draft.save, () =>
    setLogOpen(true),
  );

  const { value: pipeline, faults } = draft;
  const { sheet: steps, newIds, onChange: setSteps, rename } = sheetIn(draft, ["steps"]);
  const grammar = stepGrammar(asKinds(forms.steps), asMapping(pipeline.defaults));
  const [selected, select] = useSelection(grammar, steps);
  const id = selected.length === 1 ? selected.find((each) => each in steps) : undefined;
  const transform = opened && "transform" in asMapping(steps[opened]) ? opened : undefined;

  function run(step?: string) {
    const refusal = nameRefusal();
    if (refusal) return toast({ text: refusal, isError: true });
    start(step);
    setOpened(undefined);
    if (!step) select([]);
  }

  function show(step: string | undefined) {
    setOpened(undefined);
    select(step ? [step] : []);
  }

  const pane = id ? (
    <StepPane
      key={Object.keys(steps).indexOf(id)}
      {...{ name, grammar, forms, pipeline, id, faults, isBusy }}
      text={draft.written.text}
      onChange={(step) => setSteps(changed(steps, id, () => step))}
      onRename={(to) => {
        rename(id, to);
        select([to]);
      }}
      onOpen={() => setOpened(id)}
      onRun={() => run(id)}
      onClose={() => select([])}
    />
  ) : (
    <PipelinePane {...{ forms, pipeline, faults }} onChange={draft.set} />
  );

  return (
    <div className="designer">
      <Toolbar
        {...{ name, draft, mayEdit, transform, isBusy }}
        file={file.file}
        onRun={() => run()}
        onShow={show}
      />
      {draft.trouble && <Notice tone="bad">{draft.trouble}</Notice>}
      {failedWhole && !isBusy && (
        <FailedRun run={failedWhole} save={draft.isDirty ? draft.save : undefined} />
      )}
      <DeadLinks {...{ draft, grammar }} onChange={setSteps} />
      {transform ? (
        <TransformBench {...{ name, draft, mayEdit }} steps={grammar} step={transform} />
      ) : (
        <Workbench
          {...{ grammar, selected, mayEdit, pane, newIds }}
          sheet={steps}
          faulty={new Set(faults.map(({ keys }) => keys[0] === "steps" && keys[1]))}
          doubtful={new Set(draft.warnings.map(({ keys }) => keys[1]))}
          statuses={statuses}
          onSelect={select}
          onChange={setSteps}
          onOpen={setOpened}
          isDrawerOpen={isLogOpen && !!progress}
          drawer={
            progress && (
              <RunDrawer
                progress={progress}
                step={id}
                save={draft.isDirty ? draft.save : undefined}
                isOpen={isLogOpen}
                onToggle={() => setLogOpen(!isLogOpen)}
                onSelect={show}
              />
            )
          }
        />
      )}
    </div>
  );
}
