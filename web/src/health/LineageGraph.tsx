import { memo, useLayoutEffect, useRef, useState } from "react";
import { Link } from "wouter";
import { Loaded } from "../ui/Loaded";
import { Scroller } from "../ui/Scroller";
import { type Health, LOOKS, StatusIcon } from "../ui/Status";
import type { Layout, Point } from "./lineageLayout";
import { useLayout } from "./useLayout";

const BOX = { width: 176, height: 44 };

/** A table, or a whole layer of them. */
export interface Box {
  id: string;
  parents: string[];
  name: string;
  note: string;
  status: Health;
  href: string;
}

interface Props {
  boxes: Box[];
  centre?: string;
  zoom: number;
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

function Drawing({ boxes, centre, zoom, layout }: Props & { layout: Layout }) {
  const { corners, lines, width, height } = layout;
  const [pointed, setPointed] = useState<string>();
  const sheet = useRef<HTMLDivElement>(null);
  // biome-ignore lint/correctness/useExhaustiveDependencies: each of these moves the centre
  useLayoutEffect(() => {
    const chosen = sheet.current?.querySelector("[aria-current]");
    chosen?.scrollIntoView({ block: "center", inline: "center" });
  }, [layout, centre, zoom]);
  return (
    <div ref={sheet} className="sheet" style={{ width, height, zoom }}>
      <svg width={width} height={height} aria-hidden="true">
        <Lines lines={lines} />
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
