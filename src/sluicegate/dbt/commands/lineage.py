"""`lineage`: where a column comes from or, with `--down`, all that it reaches."""

import json
from collections import defaultdict
from collections.abc import Iterator

from sluicegate.core.errors import UsageError, did_you_mean
from sluicegate.dbt.column_reports import beyond_lost_trails, column_lineage, onlookers, shown
from sluicegate.dbt.request import Report, Request
from sluicegate.project.lineage.graph import ColumnLineage
from sluicegate.project.lineage.links import ColumnId, Link, downstream, feeding, upstream
from sluicegate.project.manifest import Manifest
from sluicegate.project.nodes import Node
from sluicegate.sql.lineage.trails import ALL, ROWS


def execute(request: Request) -> Report:
    options = request.options
    with request.open() as project:
        lineage, manifest = column_lineage(request, project), project.manifest
        start = _column_named(options.argument or "", lineage)
        links = (downstream if options.down else upstream)(lineage, start)
    if options.json:
        request.say(json.dumps(_records(start, links, manifest, down=options.down), indent=2))
    else:
        request.say("\n".join(_Outline(start, links, manifest, down=options.down).lines()))
        if start.column not in lineage.traced(node := manifest.nodes[start.node]).columns.named:
            request.say(
                f"\nThat is, if {node.shown_name} has it: not all of its columns are known."
            )
    return Report()


def _column_named(written: str, lineage: ColumnLineage) -> ColumnId:
    """Both a table's name and a column's may have dots, so the longest table that fits is meant."""
    tables = _tables_by_name(lineage.manifest)
    cuts = [at for at, character in enumerate(written + ".") if character == "."]
    at = next((at for at in reversed(cuts) if written[:at].lower() in tables), None)
    if at is None:
        name = written.rpartition(".")[0] or written
        hint = did_you_mean(name.lower(), tables) or " Write it as in orders.amount."
        raise UsageError(f"there is no model, seed, snapshot or source '{name}'.{hint}")
    node, *others = tables[written[:at].lower()]
    if others:
        ids = " or ".join(each.unique_id for each in (node, *others))
        raise UsageError(f"'{written[:at]}' names several tables. Write {ids}.")
    name, columns = written[at + 1 :].strip('"`').lower(), lineage.traced(node).columns
    listed = f" Its columns are {', '.join(columns.named)}." if columns.named else ""
    if not name:
        raise UsageError(f"name a column too, as in {node.shown_name}.COLUMN.{listed}")
    if not columns.column(name):
        unless = f", unless {columns.caveat}" if columns.caveat else ""
        hint = did_you_mean(name, columns.named) or listed
        raise UsageError(f"{node.shown_name} has no column '{name}'{unless}.{hint}", node.place)
    return ColumnId(node.unique_id, name)


def _tables_by_name(manifest: Manifest) -> dict[str, list[Node]]:
    """A source goes by its table's name alone only where no model has that name."""
    tables, sources = defaultdict(list), defaultdict(list)
    for node in manifest.nodes.values():
        if node.is_refable or node.resource_type == "source":
            is_latest = str(node.version) == str(node.latest_version) and not node.source_name
            for name in {node.unique_id, node.shown_name, *[node.name] * is_latest}:
                tables[name.lower()].append(node)
            if node.source_name:
                sources[node.name.lower()].append(node)
    return {**sources, **tables}


def _records(start: ColumnId, links: list[Link], manifest: Manifest, *, down: bool) -> object:
    def described(column: ColumnId) -> dict[str, str | None] | None:
        if not column.node:
            return None
        table = manifest.nodes[column.node].shown_name
        return {"node": column.node, "table": table, "column": column.column or None}

    values = feeding(links, start, down=down)
    return {
        "column": described(start),
        "direction": "down" if down else "up",
        "may_reach": beyond_lost_trails(links, manifest) if down else [],
        "links": [
            {
                "from": described(link.source),
                "to": described(link.target),
                "kind": "value"
                if not link.only_filters and (link.source if down else link.target) in values
                else "filter",
                "lost": link.doubt or None,
            }
            for link in links
            if manifest.nodes[link.target.node].is_refable
        ],
    }


class _Outline:
    """The columns that share values, as a tree, and then those that only filter."""

    def __init__(
        self, start: ColumnId, links: list[Link], manifest: Manifest, *, down: bool
    ) -> None:
        self._start, self._manifest, self._nodes, self._down = start, manifest, manifest.nodes, down
        self._all_links = links
        self._links = [link for link in links if self._nodes[link.target.node].is_refable]
        self._onward: dict[ColumnId, list[Link]] = defaultdict(list)
        for link in self._links:
            if not link.only_filters:
                self._onward[link.source if down else link.target].append(link)
        self._seen: set[ColumnId] = set()

    def lines(self) -> Iterator[str]:
        yield from self._tree(self._start)
        if filters := list(self._filtered() if self._down else self._filters()):
            yield "\nIt only filters:" if self._down else "\nThese only filter:"
            yield from filters
        if self._down and (beyond := beyond_lost_trails(self._all_links, self._manifest)):
            yield f"\nPast a lost trail, it may also reach: {', '.join(beyond)}"
        if self._down and (lines := list(onlookers(self._start, self._all_links, self._manifest))):
            yield ""
            yield from (line[0].upper() + line[1:] for line in lines)

    def _tree(self, top: ColumnId, depth: int = 0, remark: str = "") -> Iterator[str]:
        waiting = [(top, depth)]
        while waiting:
            column, depth = waiting.pop()
            onward = self._onward[column] if column.column != ROWS else []
            note = " (as above)" if column in self._seen and onward else self._end(column, onward)
            yield "  " * depth + shown(column, self._nodes) + note + remark * (column is top)
            if column not in self._seen:
                self._seen.add(column)
                yield from ("  " * (depth + 1) + line for line in self._losses(onward))
                far = (self._far(link) for link in reversed(onward) if not link.doubt)
                waiting += ((each, depth + 1) for each in far)

    def _far(self, link: Link) -> ColumnId:
        return link.target if self._down else link.source

    def _end(self, column: ColumnId, onward: list[Link]) -> str:
        if self._down:
            return " (feeds no other column)" if column == self._start and not onward else ""
        kind = self._nodes[column.node].resource_type
        if kind in ("seed", "source"):
            return f" ({kind})"
        return "" if onward or column.column == ROWS else " (made from no column)"

    def _losses(self, links: list[Link]) -> Iterator[str]:
        candidates: dict[tuple[str, str], dict[str, None]] = defaultdict(dict)
        for link in (each for each in links if each.doubt):
            names, far = candidates[link.target.node, link.doubt], self._far(link)
            if far.node and far.column != ROWS:
                names[shown(far, self._nodes)] = None
        for (id, doubt), names in candidates.items():
            if not (names or self._down):
                parents = (self._nodes[each] for each in self._manifest.parents[id])
                names = {f"{each.shown_name}.{ALL}": None for each in parents}
            verb = "feed" if self._down else "come from"
            maybe = f" It may {verb} {' or '.join(names)}." if names else ""
            yield f"The trail is lost in {self._nodes[id].shown_name}: {doubt}.{maybe}"

    def _filters(self) -> Iterator[str]:
        places: dict[ColumnId, dict[str, None]] = defaultdict(dict)
        filtering = [link for link in self._links if link.only_filters]
        for link in filtering:
            if not link.doubt and link.source.column != ROWS and link.source not in self._seen:
                places[link.source][self._nodes[link.target.node].shown_name] = None
        said = {(link.target.node, link.doubt) for link in self._links if not link.only_filters}
        for column, models in places.items():
            yield from self._tree(column, 1, f", in {' and '.join(models)}")
        unsaid = [link for link in filtering if (link.target.node, link.doubt) not in said]
        yield from (f"  {line}" for line in self._losses(unsaid))

    def _filtered(self) -> Iterator[str]:
        """A model whose rows it decides is named once, and not by each of its columns."""
        reached = [link for link in self._links if not link.doubt]
        targets = dict.fromkeys(link.target for link in reached if link.target not in self._seen)
        for column in targets:
            if column.column == ROWS or column._replace(column=ROWS) not in targets:
                yield f"  {shown(column, self._nodes)}"
        said = {(e.target.node, e.doubt) for c in self._seen for e in self._onward[c]}
        unsaid = [link for link in self._links if (link.target.node, link.doubt) not in said]
        yield from (f"  {line}" for line in self._losses(unsaid))
