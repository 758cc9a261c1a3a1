import { Table2, X, ZoomIn, ZoomOut } from "lucide-react";
import { useState } from "react";
import { Link, useSearchParams } from "wouter";
import { type Api, api, messageOf } from "../api/client";
import { useHealth } from "../api/workspace";
import { lineagePath, tablePath } from "../shell/paths";
import { Button, IconButton } from "../ui/Button";
import { Notice } from "../ui/Notice";
import { Heading } from "../ui/Page";
import { LOOKS } from "../ui/Status";
import { counted } from "../ui/words";
import { LineageColumns } from "./LineageColumns";
import { LineageFinder } from "./LineageFinder";
import { type Box, LineageGraph } from "./LineageGraph";
import { around, isTroubled, layersOf, leftOut, MOST_BOXES, NEAREST } from "./lineage";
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
                {centre && centre.kind !== "exposure" && (
                  <LineageColumns table={centre} chosen={search.get("column")} />
                )}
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
  const column = (centre && search.get("column")) || "";
  const params = { path: { id: centre?.id ?? "" }, query: { column } };
  const path = api.useQuery(
    "get",
    "/api/tables/{id}/column-path",
    { params },
    { enabled: !!column },
  );
  const stops = new Map(path.data?.tables.map((stop) => [stop.id, stop]));
  const near = centre ? around(all, centre.id) : all;
  // Where not all can be drawn, a column's path is drawn alone.
  const isOnlyPath = !!path.data && near.length > MOST_BOXES;
  const tables = isOnlyPath ? near.filter(({ id }) => stops.has(id)) : near;
  const isCut = tables.length > MOST_BOXES && !drawsAll;
  const boxes =
    isCut && !centre
      ? layerBoxes(all)
      : tableBoxes(tables, isCut ? tables.slice(0, NEAREST) : tables, stops);
  return (
    <div className="stack">
      {isCut && (
        <Notice tone="busy" action={<Button onClick={() => setDrawsAll(true)}>Draw all</Button>}>
          {centre
            ? `The nearest ${NEAREST} of ${counted(tables.length, "table")} are drawn.`
            : `${counted(tables.length, "table")} are drawn by layer. Choose one to see around it.`}
        </Notice>
      )}
      {path.isLoading && <Notice tone="busy">Tracing {column}…</Notice>}
      {path.error && <Notice tone="bad">{messageOf(path.error)}</Notice>}
      {!!path.data?.losses.length && <Notice tone="warn">{path.data.losses.join("\n")}</Notice>}
      <LineageGraph
        boxes={boxes}
        centre={centre?.id ?? search.get("layer") ?? undefined}
        zoom={zoom}
        lit={path.data?.links}
      />
    </div>
  );
}

const ROLES = { value: "", filter: "only filtered by it", unsure: "may be on its path" };

function tableBoxes(tables: Table[], drawn: Table[], stops: Map<string, Api["PathTable"]>): Box[] {
  const beyond = leftOut(tables, drawn);
  return drawn.map(({ id, parents, name, kind, status }) => {
    const stop = stops.get(id);
    const notes = [
      stop ? stop.columns.join(", ") || ROLES[stop.role] : kind,
      !stop && status !== "healthy" && LOOKS[status].label.toLowerCase(),
      beyond.get(id) && `+${beyond.get(id)} more`,
    ];
    const note = notes.filter(Boolean).join(" · ");
    return { id, parents, name, status, note, href: lineagePath(id), role: stop?.role };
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
