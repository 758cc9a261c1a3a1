import { ArrowLeft, CircleAlert, FileDiff, Redo2, Save, Undo2 } from "lucide-react";
import { type MouseEvent, useState } from "react";
import { messageOf } from "../api/client";
import { useShortcuts } from "../canvas/useShortcuts";
import { Button, IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Heading } from "../ui/Page";
import { useToast } from "../ui/Toasts";
import { counted } from "../ui/words";
import { Changes } from "./Changes";
import { RunButton } from "./RunButton";
import type { Draft } from "./useDraft";

interface Props {
  name: string;
  file: string;
  draft: Draft;
  /** The step whose own canvas is open. */
  transform: string | undefined;
  mayEdit: boolean;
  isBusy: boolean;
  onRun: () => void;
  onShow: (step: string | undefined) => void;
}

/** Leaving a field on the press could end a rename, and move the button from under the click. */
const keepFocus = (event: MouseEvent) => event.preventDefault();

export function Toolbar({ name, file, draft, transform, mayEdit, isBusy, onRun, onShow }: Props) {
  const toast = useToast();
  const [isComparing, setComparing] = useState(false);
  const { faults, isDirty, undo, redo } = draft;
  const [within, faulty] = faults[0]?.keys ?? [];
  const save = () =>
    draft.save().catch((error) => toast({ text: messageOf(error), isError: true }));
  useShortcuts({
    "mod+s": save,
    "mod+z": undo,
    "mod+shift+z": redo,
    "mod+y": redo,
    "mod+enter": () => mayEdit && onRun(),
  });

  const beside = (
    <>
      {transform && (
        <Button icon={ArrowLeft} onClick={() => onShow(transform)}>
          Back to the pipeline
        </Button>
      )}
      <span className="muted" role="status">
        {isDirty ? "Unsaved changes" : `Saved in ${file}`}
      </span>
      {isDirty && (
        <IconButton
          icon={FileDiff}
          label="See or discard the changes"
          onClick={() => setComparing(true)}
        />
      )}
    </>
  );
  const actions = (
    <>
      {faults.length > 0 && (
        <button
          type="button"
          className="badge"
          data-tone="bad"
          title={faults[0]?.message}
          onClick={() => onShow(within === "steps" && faulty ? `${faulty}` : undefined)}
        >
          <CircleAlert /> {counted(faults.length, "problem")}
        </button>
      )}
      <IconButton icon={Undo2} label="Undo" disabled={!draft.canUndo} onClick={undo} />
      <IconButton icon={Redo2} label="Redo" disabled={!draft.canRedo} onClick={redo} />
      {/* It is never disabled, since a name that is being typed is not an edit yet. */}
      <Button icon={Save} onMouseDown={keepFocus} onClick={save}>
        Save
      </Button>
      <RunButton tone="primary" onMouseDown={keepFocus} isBusy={isBusy} onRun={onRun}>
        {isDirty ? "Save and run" : "Run"}
      </RunButton>
    </>
  );

  return (
    <>
      <Heading
        title={transform ? `${name} / ${transform}` : name}
        within={{ label: "Pipelines", href: "/pipelines" }}
        beside={beside}
        actions={mayEdit && actions}
      />
      {draft.conflict && (
        <Notice
          tone="warn"
          action={<Button onClick={() => setComparing(true)}>Compare them</Button>}
        >
          {draft.conflict} The file will not be overwritten. Undo your edit, or discard your
          changes.
        </Notice>
      )}
      {isComparing && <Changes {...{ name, file, draft }} onClose={() => setComparing(false)} />}
    </>
  );
}
