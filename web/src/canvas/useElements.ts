import { useMemo, useState } from "react";
import { asMapping, type Mapping } from "../forms/json";
import { LOOKS, type Status } from "../ui/Status";
import type { BlockNode } from "./Block";
import type { ConnectorEdge } from "./Connector";
import { BLOCK, laidOut, laneBetween, placed } from "./layout";
import { PORTS, wasNotTaken } from "./ports";
import { type Grammar, kindOf, pinOf, type Wire, wireId, wiresOf } from "./sheet";

export interface Drawing {
  grammar: Grammar;
  sheet: Mapping;
  /** Ids of blocks and of wires. */
  selected: string[];
  faulty: ReadonlySet<unknown>;
  doubtful?: ReadonlySet<unknown>;
  statuses?: ReadonlyMap<string, Status>;
  /** By old id, the new ids that the blocks do not use yet. */
  newIds?: ReadonlyMap<string, string>;
}

/** A sheet as React Flow's nodes and edges. */
export function useElements(drawing: Drawing) {
  const { grammar, sheet, selected, faulty, doubtful, statuses, newIds } = drawing;
  const wires = wiresOf(grammar, sheet, newIds);
  const blocks = Object.entries(sheet).map(([id, block]) => [id, asMapping(block)] as const);
  // As text, so that typing in a setting does not lay the graph out again.
  const graph = JSON.stringify([Object.keys(sheet), wires]);
  const automatic = useMemo(() => laidOut(...(JSON.parse(graph) as [string[], Wire[]])), [graph]);
  const places = placed(automatic, new Map(blocks.map(([id, block]) => [id, pinOf(block)])));
  const [placeOf, taken] = [(id: string) => places.get(id) ?? { x: 0, y: 0 }, [...places.values()]];

  const nodes = blocks.map(([id, block]): BlockNode => {
    const [kind, status] = [kindOf(grammar.kinds, block), statuses?.get(id)];
    return {
      id,
      type: "block",
      position: placeOf(id),
      ...BLOCK,
      measured: BLOCK,
      selected: selected.includes(id),
      ariaLabel: `${id}, ${kind} ${grammar.noun}${status ? `, ${LOOKS[status].label}` : ""}`,
      data: {
        kind,
        status,
        detail: grammar.detail(block),
        ports: grammar.ports,
        needs: grammar.needs(block),
        loops: "for_each" in block,
        isFaulty: faulty.has(id),
        isDoubtful: !!doubtful?.has(id),
      },
    };
  });
  const edges = wires.map(
    (wire): ConnectorEdge => ({
      id: wireId(wire),
      type: "connector",
      source: wire.source,
      sourceHandle: wire.port,
      target: wire.target,
      selected: selected.includes(wireId(wire)),
      ariaLabel: `${wire.source} to ${wire.target}, ${PORTS[wire.port].label}`,
      data: {
        wire,
        lane: laneBetween(placeOf(wire.source), placeOf(wire.target), taken),
        isIdle: wasNotTaken(wire.port, statuses?.get(wire.source)),
      },
    }),
  );
  return { nodes: useUnchanged(nodes), edges: useUnchanged(edges) };
}

/** Each element that is as it was stays the same object, so that React Flow does not redraw it. */
function useUnchanged<T>(elements: T[]) {
  const [known] = useState(() => new Map<string, T>());
  const kept = elements.map((element) => {
    const text = JSON.stringify(element);
    return [text, known.get(text) ?? element] as const;
  });
  known.clear();
  for (const [text, element] of kept) known.set(text, element);
  return kept.map(([, element]) => element);
}
