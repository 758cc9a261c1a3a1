import { memo, useLayoutEffect, useRef, useState } from "react";
import { Link } from "wouter";
import type { Api } from "../api/client";
import { Loaded } from "../ui/Loaded";
import { Scroller } from "../ui/Scroller";
import { type Health, LOOKS, StatusIcon } from "../ui/Status";
import type { Layout, Point } from "./lineageLayout";
import { useLayout } from "./useLayout";

const BOX = { width: 176, height: 44 };
/** A picture shrinks to fit its pane, but not past where names can be read. */
const SMALLEST_FIT = 0.8;

/** A table, or a whole layer of them. */
export interface Box {
  id: string;
  parents: string[];
  name: string;
  note: string;
  status: Health;
  href: string;
  /** Its part in the chosen column's path. */
  role?: Api["PathTable"]["role"];
}

interface Props {
  boxes: Box[];
  centre?: string;
  zoom: number;
  /** The links of the chosen column's path. All else then steps back. */
  lit?: Api["PathLink"][];
}

/** Plain links over an SVG, so the keyboard reaches each. */
export function LineageGraph(props: Props) {
  const layout = useLayout({ box: BOX, parents: props.boxes.map((box) => [box.id, box.parents]) });
  return (
    <Scroller label="What reads what, from left to right" className="card lineage">
      <Loaded query={layout}>{(done) => <Drawing {...props} layout={done} />}</Loaded>
    </Scroller>
  );
}

function Drawing({ boxes, centre, zoom, lit, layout }: Props & { layout: Layout }) {
  const { corners, lines, width, height } = layout;
  const [pointed, setPointed] = useState<string>();
  const sheet = useRef<HTMLDivElement>(null);
  const [fit, setFit] = useState(1);
  useLayoutEffect(() => {
    const { clientWidth = 0, clientHeight = 0 } = sheet.current?.parentElement ?? {};
    setFit(Math.max(SMALLEST_FIT, Math.min(1, clientWidth / width, clientHeight / height)));
  }, [width, height]);
  const roles = new Map(lit?.map(({ source, target, role }) => [`${source} ${target}`, role]));
  // biome-ignore lint/correctness/useExhaustiveDependencies: each of these moves the centre
  useLayoutEffect(() => {
    const chosen = sheet.current?.querySelector("[aria-current]");
    chosen?.scrollIntoView({ block: "center", inline: "center" });
  }, [layout, centre, zoom, fit]);
  return (
    <div
      ref={sheet}
      className={lit ? "sheet has-path" : "sheet"}
      style={{ width, height, zoom: zoom * fit }}
    >
      <svg width={width} height={height} aria-hidden="true">
        <g className="plain">
          <Lines lines={lines} />
        </g>
        {lines.map(({ from, to, path }) => {
          const role = roles.get(`${from} ${to}`);
          return role && <path key={`${from} ${to}`} d={path} data-role={role} />;
        })}
        <g className="pointed">
          <Lines lines={lines.filter(({ from, to }) => from === pointed || to === pointed)} />
        </g>
      </svg>
      {boxes.map((box) => (
        <BoxLink
          key={box.id}
          box={box}
          corner={corners.get(box.id)}
          isCentre={box.id === centre}
          onPoint={setPointed}
        />
      ))}
    </div>
  );
}

const Lines = memo(({ lines }: Pick<Layout, "lines">) =>
  lines.map(({ from, to, path }) => <path key={`${from} ${to}`} d={path} />),
);

interface BoxProps {
  box: Box;
  corner: Point | undefined;
  isCentre: boolean;
  onPoint: (id: string | undefined) => void;
}

const BoxLink = memo(({ box, corner, isCentre, onPoint }: BoxProps) => (
  <Link
    className="box"
    href={box.href}
    title={`${box.name}\n${box.note}`}
    data-tone={LOOKS[box.status].tone}
    data-role={box.role}
    aria-current={isCentre || undefined}
    style={{ left: corner?.x, top: corner?.y, ...BOX }}
    onMouseEnter={() => onPoint(box.id)}
    onMouseLeave={() => onPoint(undefined)}
    onFocus={() => onPoint(box.id)}
  >
    <StatusIcon status={box.status} />
    <b>{box.name}</b>
    <small>{box.note}</small>
  </Link>
));
