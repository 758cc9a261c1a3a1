"""Find all that a query really reads, and take its signs, each once a command."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Column, Relation
from sluicegate.engines.base.session import Session
from sluicegate.engines.base.signs import Context, Name, Signs, Stored, signs_of
from sluicegate.history.receipts import Input
from sluicegate.project.invocation import Invocation
from sluicegate.sql.analysis.footprint import Footprint, Names, Reach, TableRead
from sluicegate.sql.analysis.repeatable import ADD_UP
from sluicegate.sql.types import family


class Unproven(Exception):
    """Says why a node may come out differently, as in "it reads the clock"."""


class Read(NamedTuple):
    stored: Stored
    wanted: Names | None = None
    """None for all columns."""
    in_order: bool = False

    @property
    def columns(self) -> Sequence[Column]:
        every, wanted = self.stored.columns, self.wanted
        return every if wanted is None else [c for c in every if c.name.lower() in wanted]

    @property
    def shape(self) -> str:
        is_view = self.stored.kind == "view"
        return digest(self.stored.definition if is_view else self.columns, self.in_order)


Reads = dict[Relation, Read]


@dataclass
class _Known:
    """What is known of the relations that have one name, in any schema."""

    meanings: dict[Name, list[Stored]] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)
    """By their SQL."""
    versions: dict[Relation, str] = field(default_factory=dict)
    """Of tables."""


class Inputs:
    """Threads share it. An answer goes into the `_Known` that was there before its query was sent,
    so that it is lost if the relation is forgotten meanwhile.
    """

    def __init__(self, invocation: Invocation) -> None:
        self._engine = invocation.engine
        self.footprint = cache(lambda sql: invocation.analyses(sql).footprint)
        self._known: dict[str, _Known] = defaultdict(_Known)
        self._contexts: list[Context] = []
        self._new_tables: dict[Relation, int] = {}
        self._name = cache(partial(_name, self._engine))

    def forget(self, relations: Iterable[Relation]) -> None:
        """Call after writing them. A swap may also compute any materialized view again."""
        self._known.pop(_MATERIALIZED, None)
        for relation in relations:
            self._known.pop(relation.name.lower(), None)

    def forget_all(self) -> None:
        self._new_tables = {}
        self.refresh()

    def refresh(self) -> None:
        """Ask the warehouse anew from now on."""
        self._known, self._contexts = defaultdict(_Known), []

    def note_new_table(self, table: Relation, rows: int) -> None:
        """Say that this command has written a table whole, which may spare a scan of it."""
        self._new_tables[table] = rows

    def context(self, session: Session) -> Context:
        if not (contexts := self._contexts):
            contexts.append(signs_of(session).context())
        return contexts[0]

    def _look_up(self, session: Session, names: Collection[Name]) -> dict[Name, list[Stored]]:
        known = {name[-1]: self._known[name[-1].lower()].meanings for name in names}
        if new := {name: list[Stored]() for name in names if name not in known[name[-1]]}:
            for name, found in (new | dict(signs_of(session).look_up(new))).items():
                known[name[-1]][name] = found
        return {name: known[name[-1]][name] for name in names}

    def find(self, session: Session, relations: Iterable[Relation]) -> list[Stored]:
        """Return those that exist."""
        key = self._engine.key
        found = self._look_up(session, [tuple(map(key, _parts(each))) for each in relations])
        return [stored for meanings in found.values() for stored in meanings]

    def prefetch(self, session: Session, relations: Iterable[Relation]) -> None:
        """Ask in two queries for what would otherwise take two a relation."""
        self.versions(session, [each for each in self.find(session, relations) if each.is_small])

    def named_by(self, session: Session, footprint: Footprint) -> Reads:
        """Return the relations that a query names, with all their columns."""
        return {each.relation: Read(each) for each in chain(*self._meanings(session, footprint))}

    def trace(self, session: Session, footprint: Footprint) -> Reads:
        """Return all that a query reads, through views. Raises `Unproven`."""
        reads: Reads = {}
        adds_up = False
        queries: list[tuple[Footprint, Names | None, bool, str]] = [(footprint, None, False, "it")]
        while queries:
            query, outputs, in_order, who = queries.pop()
            in_order |= query.depends_on_order
            adds_up |= not ADD_UP.isdisjoint(query.calls)
            meanings = self._meanings(session, query, who)
            columns = query.columns_read(outputs)
            if self.context(session).row_functions & query.calls:
                columns = [None] * len(columns)
            for found, wanted in zip(meanings, columns, strict=True):
                for stored in found:
                    before = reads.get(stored.relation)
                    read = reads[stored.relation] = _joined(Read(stored, wanted, in_order), before)
                    if stored.kind == "view" and read != before:
                        view = self.footprint(stored.definition)
                        queries.append((view, read.wanted, read.in_order, _the_view(stored)))
        return {
            relation: read._replace(in_order=True) if _shows_order(read, adds_up) else read
            for relation, read in reads.items()
        }

    def closure(self, session: Session, footprint: Footprint) -> list[Stored]:
        """Return the relations that `trace` would, at less cost."""
        found: dict[Relation, Stored] = {}
        queries = [(footprint, "it")]
        while queries:
            for stored in chain(*self._meanings(session, *queries.pop())):
                if stored.kind == "view" and stored.relation not in found:
                    queries.append((self.footprint(stored.definition), _the_view(stored)))
                found[stored.relation] = stored
        return list(found.values())

    def versions(self, session: Session, relations: Collection[Stored]) -> dict[Relation, str]:
        """Return a sign of each relation's definition and of all its rows."""
        tables = [each for each in relations if each.kind != "view"]
        known = {each.relation: self._of(each).versions for each in tables}
        if new := [each for each in tables if each.relation not in known[each.relation]]:
            signs = signs_of(session)
            rows = self._measure(signs, [(each, self._version_sql(signs, each)) for each in new])
            for each in new:
                known[each.relation][each.relation] = digest(
                    each.columns, each.definition, rows[each.relation]
                )
        views = {
            each.relation: digest(each.definition) for each in relations if each.kind == "view"
        }
        return views | {relation: versions[relation] for relation, versions in known.items()}

    def signed(
        self, session: Session, reads: Reads, earlier: Mapping[str, Input]
    ) -> dict[str, Input]:
        """A checksum is taken only where the version does not show that the `earlier` one holds."""
        versions = self.versions(session, [read.stored for read in reads.values()])
        signed, changed = {}, []
        for relation, read in reads.items():
            now, then = Input(read.shape, versions[relation]), earlier.get(str(relation))
            if (
                then
                and (then.shape, then.version) == (now.shape, now.version)
                and not read.in_order
            ):
                now = then
            elif read.stored.kind != "view":
                changed.append(read)
            signed[str(relation)] = now
        if changed:
            signs = signs_of(session)
            queries = [
                (each.stored, signs.checksum_sql(each.stored, each.columns, in_order=each.in_order))
                for each in changed
            ]
            for relation, checksum in self._measure(signs, queries).items():
                signed[str(relation)] = Input(
                    reads[relation].shape, versions[relation], digest(checksum)
                )
        return signed

    def _version_sql(self, signs: Signs, table: Stored) -> str:
        rows = self._new_tables.get(table.relation)
        return signs.version_sql(table) if rows is None else signs.new_version_sql(table, rows)

    def _measure(self, signs: Signs, queries: Sequence[tuple[Stored, str]]) -> dict[Relation, str]:
        known = {sql: self._of(table).measures for table, sql in queries}
        if new := [sql for sql in known if sql not in known[sql]]:
            for sql, measure in zip(new, signs.measure(new), strict=True):
                known[sql][sql] = measure
        return {table.relation: known[sql][sql] for table, sql in queries}

    def _of(self, stored: Stored) -> _Known:
        is_materialized = stored.kind == "materialized_view"
        return self._known[_MATERIALIZED if is_materialized else stored.relation.name.lower()]

    def _meanings(self, session: Session, query: Footprint, who: str = "it") -> list[list[Stored]]:
        """Return what each of a query's tables may mean, if those alone decide its result."""
        if query.obstacle:
            raise Unproven(f"{who} {query.obstacle}")
        if own := sorted(self.context(session).functions & query.calls):
            raise Unproven(f"{who} may call the user-defined function {own[0].lstrip('.')}()")
        names = [self._name(table.parts) for table in query.tables]
        found = self._look_up(session, names)
        for name, meanings in found.items():
            if not meanings:
                raise Unproven(f"{who} reads {'.'.join(name)}, which sluice cannot find")
            if obstacle := max(each.obstacle for each in meanings):
                raise Unproven(f"{name[-1]} {obstacle}")
        return [found[name] for name in names]


_MATERIALIZED = ""
"""The key under which the rows of all materialized views are known."""


def _name(engine: Engine, parts: Iterable[tuple[str, bool]]) -> Name:
    return tuple(engine.key(text if is_quoted else engine.fold(text)) for text, is_quoted in parts)


def _parts(relation: Relation) -> Iterable[str]:
    return filter(None, (relation.database, relation.schema, relation.name))


def reading_all(relations: Iterable[Relation]) -> Footprint:
    """Return the footprint of a query that reads these whole."""
    names = (tuple((part, True) for part in _parts(relation)) for relation in relations)
    return Footprint(tables=tuple(TableRead(name, Reach.ALL) for name in names))


def digest(*parts: object) -> str:
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def _the_view(view: Stored) -> str:
    return f"the view {view.relation.name}"


def _shows_order(read: Read, adds_up: bool) -> bool:
    """Of texts that a collation takes for equal, `distinct` and `max` keep the first."""
    kinds = (column.type for column in read.columns)
    return any(
        " COLLATE " in kind or "citext" in kind or (adds_up and family(kind) == "float")
        for kind in kinds
    )


def _joined(one: Read, other: Read | None) -> Read:
    if not other:
        return one
    wanted = None if one.wanted is None or other.wanted is None else one.wanted | other.wanted
    return Read(other.stored, wanted, one.in_order or other.in_order)
