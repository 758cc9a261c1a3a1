import { Panel, ReactFlowProvider, useReactFlow } from "@xyflow/react";
import { Copy, Maximize, MousePointerClick, Network, Trash2, ZoomIn, ZoomOut } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { asMapping, freeName, type Mapping } from "../forms/json";
import { IconButton } from "../ui/Button";
import { Empty } from "../ui/Empty";
import { useToast } from "../ui/Toasts";
import { Canvas, type CanvasProps, FIT } from "./Canvas";
import { Losses } from "./Losses";
import { Palette } from "./Palette";
import { PORTS } from "./ports";
import {
  copiesOf,
  lossesOf,
  type Point,
  type Port,
  pinned,
  unpinned,
  wireId,
  wiresOf,
  without,
} from "./sheet";
import { useShortcuts } from "./useShortcuts";
import "@xyflow/react/dist/base.css";

interface Props extends CanvasProps {
  pane: ReactNode;
  drawer: ReactNode;
  /** When this changes, the view is fitted to the space that is left. */
  isDrawerOpen: boolean;
}

/** The palette, the canvas with its tools, the drawer under it, and the pane beside it. */
export function Workbench(props: Props) {
  return (
    <ReactFlowProvider>
      <Bench {...props} />
    </ReactFlowProvider>
  );
}

function Bench({ pane, drawer, isDrawerOpen, ...canvas }: Props) {
  const { grammar, sheet, selected, mayEdit, onSelect, onChange } = canvas;
  const [flow, toast] = [useReactFlow(), useToast()];
  const refit = useRefit(!!drawer, isDrawerOpen);
  const [isAsking, setAsking] = useState(false);
  const chosen = Object.fromEntries(Object.entries(sheet).filter(([id]) => selected.includes(id)));
  const hasChosen = Object.keys(chosen).length > 0;
  const clipboard = `sluice.copied.${grammar.noun}`;

  function put(blocks: Mapping, names?: Record<string, string>) {
    onChange({ ...sheet, ...blocks }, names);
    onSelect(Object.keys(blocks));
  }

  function add(kind: string, at?: Point) {
    put({ [freeName(kind, Object.keys(sheet))]: pinned(grammar.blank(kind), at) });
    if (!at) refit();
  }

  function paste(originals: Mapping) {
    const { copies, names } = copiesOf(sheet, originals);
    put(copies, names);
  }

  function askToRemove() {
    const refusal = wiresOf(grammar, sheet)
      .filter(
        (wire) =>
          selected.includes(wireId(wire)) && !(wire.target in chosen || wire.source in chosen),
      )
      .map((wire) => grammar.refusal(asMapping(sheet[wire.target]), wire))
      .find(Boolean);
    if (refusal) toast({ text: refusal, isError: true });
    else if (lossesOf(grammar, sheet, selected).length) setAsking(true);
    else remove();
  }

  function remove() {
    setAsking(false);
    onChange(without(grammar, sheet, selected));
    onSelect([]);
  }

  function tidy() {
    onChange(unpinned(sheet));
    refit();
  }

  const edits = {
    "mod+v": () => paste(asMapping(JSON.parse(sessionStorage.getItem(clipboard) ?? "{}"))),
    "mod+d": () => paste(chosen),
    delete: askToRemove,
    backspace: askToRemove,
  };
  const reads = {
    "mod+c": () => sessionStorage.setItem(clipboard, JSON.stringify(chosen)),
    "mod+a": () => onSelect(Object.keys(sheet)),
  };
  useShortcuts(mayEdit ? { ...reads, ...edits } : reads, true);

  return (
    <div className="workbench">
      {mayEdit && <Palette grammar={grammar} onAdd={add} />}
      <div className="stage">
        <div className="canvas">
          <Canvas {...canvas} onAdd={add}>
            <Panel position="top-left" className="canvas-tools">
              <IconButton icon={ZoomIn} label="Zoom in" onClick={() => flow.zoomIn()} />
              <IconButton icon={ZoomOut} label="Zoom out" onClick={() => flow.zoomOut()} />
              <IconButton icon={Maximize} label="Fit to the view" onClick={refit} />
              {mayEdit && (
                <>
                  <hr />
                  <IconButton icon={Network} label="Lay out automatically" onClick={tidy} />
                  <IconButton
                    icon={Copy}
                    label="Duplicate"
                    disabled={!hasChosen}
                    onClick={() => paste(chosen)}
                  />
                  <IconButton
                    icon={Trash2}
                    label="Delete"
                    disabled={!selected.length}
                    onClick={askToRemove}
                  />
                </>
              )}
            </Panel>
            {grammar.ports.length > 1 && <Legend ports={grammar.ports} />}
          </Canvas>
          {!Object.keys(sheet).length && (
            <Empty icon={MousePointerClick} title={`Drag the first ${grammar.noun} here`}>
              Or click one in the palette. Then drag from the foot of one {grammar.noun} to another,
              to connect them.
            </Empty>
          )}
        </div>
        {drawer}
      </div>
      {pane}
      {isAsking && (
        <Losses
          names={Object.keys(chosen)}
          losses={lossesOf(grammar, sheet, selected)}
          onDelete={remove}
          onClose={() => setAsking(false)}
        />
      )}
    </div>
  );
}

/** Fits the view once the next change has been drawn. */
function useRefit(hasDrawer: boolean, isDrawerOpen: boolean) {
  const flow = useReactFlow();
  const [requests, setRequests] = useState(0);
  // biome-ignore lint/correctness/useExhaustiveDependencies: these are the occasions, not inputs
  useEffect(() => {
    // React Flow learns of a new size after the first frame.
    let frame = requestAnimationFrame(() => {
      frame = requestAnimationFrame(() => flow.getNodes().length && flow.fitView(FIT));
    });
    return () => cancelAnimationFrame(frame);
  }, [requests, hasDrawer, isDrawerOpen]);
  return () => setRequests(requests + 1);
}

function Legend({ ports }: { ports: Port[] }) {
  return (
    <Panel position="bottom-left" className="legend">
      {ports.map((port) => (
        <span key={port}>
          <svg
            className="connector"
            data-tone={PORTS[port].tone}
            viewBox="0 0 28 8"
            aria-hidden="true"
          >
            <line x1={1} x2={27} y1={4} y2={4} strokeDasharray={PORTS[port].dashes} />
          </svg>
          {PORTS[port].label}
        </span>
      ))}
    </Panel>
  );
}
