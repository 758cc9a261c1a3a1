import { Graph, layout } from "@dagrejs/dagre";

export interface Point {
  x: number;
  y: number;
}

export interface Shape {
  box: { width: number; height: number };
  /** The parents of each box. Those that are not boxes themselves are ignored. */
  parents: [id: string, parents: string[]][];
}

export type Layout = ReturnType<typeof laidOut>;

const SPACING = { nodesep: 14, edgesep: 8, ranksep: 56, marginx: 20, marginy: 20 };
const ARROW = 7;

/** From left to right. Each position is of a box's top left corner. */
export function laidOut({ box, parents }: Shape) {
  const graph = new Graph().setGraph({ rankdir: "LR", ...SPACING });
  for (const [id] of parents) graph.setNode(id, { ...box });
  for (const [id, own] of parents) {
    for (const parent of own) if (graph.hasNode(parent)) graph.setEdge(parent, id, {});
  }
  layout(graph);
  const corners = new Map<string, Point>(
    parents.map(([id]) => {
      const { x, y } = graph.node(id);
      return [id, { x: x - box.width / 2, y: y - box.height / 2 }];
    }),
  );
  const lines = graph.edges().map(({ v: from, w: to }) => {
    // Between its ends, dagre gives a line a point in each gap and in each column that it crosses.
    const lanes = (graph.edge(from, to).points as Point[]).slice(1, -1).filter((_, at) => at % 2);
    return { from, to, path: pathThrough([graph.node(from), ...lanes, graph.node(to)], box.width) };
  });
  const { width = 0, height = 0 } = graph.graph();
  return { corners, lines, width, height };
}

/** Level across each column and bent only in the gaps, so that it never runs behind a box. */
function pathThrough([start, ...rest]: [Point, ...Point[]], columnWidth: number) {
  const way = Math.sign((rest.at(-1)?.x ?? 0) - start.x);
  const half = (way * columnWidth) / 2;
  let [last, path] = [start, `M${start.x + half} ${start.y}`];
  for (const [at, next] of rest.entries()) {
    const [bend, isEnd] = [(last.x + next.x) / 2, at === rest.length - 1];
    path += `C${bend} ${last.y} ${bend} ${next.y} ${next.x - half - way * ARROW} ${next.y}`;
    path += `H${isEnd ? next.x - half : next.x + half}`;
    last = next;
  }
  return `${path}m${-way * ARROW} -4l${way * ARROW} 4l${-way * ARROW} 4`;
}
