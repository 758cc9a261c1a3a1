import { Table2, X, ZoomIn, ZoomOut } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import type { Api } from "../api/client";
import { useHealth } from "../api/workspace";
import { lineagePath, tablePath } from "../shell/paths";
import { Button, IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Heading } from "../ui/Page";
import { LOOKS } from "../ui/Status";
import { counted } from "../ui/words";
import { LineageFinder } from "./LineageFinder";
import { type Box, LineageGraph } from "./LineageGraph";
import { around, isTroubled, layersOf, leftOut, MOST_BOXES } from "./lineage";
import { NoTables, Surveyed } from "./Surveyed";

type Table = Api["Table"];

const ZOOM = { step: 1.25, least: 0.25, most: 1.5 };

export function LineagePage() {
  const [search, setSearch] = useSearchParams();
  const [zoom, setZoom] = useState(1);
  const centre = useHealth().data?.tables.find((table) => table.id === search.get("around"));
  const tools = (
    <>
      {centre && (
        <Button icon={X} onClick={() => setSearch({})}>
          Around {centre.name}
        </Button>
      )}
      {centre && (
        <Link className="button" href={tablePath(centre.id)}>
          <Table2 /> Open
        </Link>
      )}
      <IconButton
        icon={ZoomIn}
        label="Zoom in"
        disabled={zoom > ZOOM.most}
        onClick={() => setZoom(zoom * ZOOM.step)}
      />
      <IconButton
        icon={ZoomOut}
        label="Zoom out"
        disabled={zoom < ZOOM.least}
        onClick={() => setZoom(zoom / ZOOM.step)}
      />
    </>
  );
  return (
    <div className="page filling stack lineage-page">
      <Heading title="Lineage" actions={tools} />
      <Surveyed>
        {({ tables }) =>
          tables.length ? (
            <div className="lineage-panes">
              <Picture key={centre?.id} all={tables} centre={centre} zoom={zoom} />
              <div className="stack">
                <LineageFinder tables={tables} layer={search.get("layer")} />
              </div>
            </div>
          ) : (
            <NoTables />
          )
        }
      </Surveyed>
    </div>
  );
}

/** Too many tables are drawn by layer or, around one table, as far as the nearest. */
function Picture({ all, centre, zoom }: { all: Table[]; centre?: Table; zoom: number }) {
  const [search] = useSearchParams();
  const [drawsAll, setDrawsAll] = useState(false);
  const tables = centre ? around(all, centre.id) : all;
  const isCut = tables.length > MOST_BOXES && !drawsAll;
  const boxes =
    isCut && !centre
      ? layerBoxes(all)
      : tableBoxes(tables, isCut ? tables.slice(0, MOST_BOXES) : tables);
  return (
    <div className="stack">
      {isCut && (
        <Notice tone="busy" action={<Button onClick={() => setDrawsAll(true)}>Draw all</Button>}>
          {centre
            ? `The nearest ${MOST_BOXES} of ${counted(tables.length, "table")} are drawn.`
            : `${counted(tables.length, "table")} are drawn by layer. Choose one to see around it.`}
        </Notice>
      )}
      <LineageGraph
        boxes={boxes}
        centre={centre?.id ?? search.get("layer") ?? undefined}
        zoom={zoom}
      />
    </div>
  );
}

function tableBoxes(tables: Table[], drawn: Table[]): Box[] {
  const beyond = leftOut(tables, drawn);
  return drawn.map(({ id, parents, name, kind, status }) => {
    const notes = [
      kind,
      status !== "healthy" && LOOKS[status].label.toLowerCase(),
      beyond.get(id) && `+${beyond.get(id)} more`,
    ];
    const note = notes.filter(Boolean).join(" · ");
    return { id, parents, name, status, note, href: lineagePath(id) };
  });
}

const layerBoxes = (tables: Table[]): Box[] =>
  layersOf(tables).map(({ name, parents, members }) => {
    const troubled = members.filter(isTroubled).length;
    return {
      id: name,
      parents,
      name,
      note: counted(members.length, "table") + (troubled ? ` · ${troubled} in trouble` : ""),
      status: members[0]?.status ?? "unknown",
      href: `/lineage?layer=${encodeURIComponent(name)}`,
    };
  });
