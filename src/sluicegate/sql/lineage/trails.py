"""Where columns come from: the results of tracing a query."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import msgspec

ROWS = ""
"""In the place of a column: which rows a table has."""
ALL = "*"
"""In the place of a column: every column."""


class Edge(NamedTuple):
    """A column of a table that the query reads."""

    table: str
    """Empty where the trail is lost, and it is not known in which table it goes on."""
    column: str
    only_filters: bool = False
    """Whether it only decides which rows count, and gives no value."""
    doubt: str = ""
    """Why the trail is lost here. The column is then only one that it may lead to."""


class Trail(msgspec.Struct, frozen=True, gc=False):
    """What one column is made from. Tracing is mostly making these, and a tuple is slower."""

    edges: frozenset[Edge] = frozenset()
    digest: int = 0
    """It changes when the column is worked out in another way."""
    is_copy: bool = False
    """Whether it has the unchanged values of its one edge."""
    adds_nulls: bool = False
    """Whether an outer join or a subtotal may put NULL where that edge has none."""
    repeats_rows: bool = False

    @classmethod
    def to(cls, table: str, column: str) -> "Trail":
        edge = Edge(table, column, only_filters=column == ROWS)
        return cls(frozenset([edge]), checksum(f"{table}.{column}"), is_copy=True)

    @classmethod
    def lost(cls, doubt: str, column: str = ALL) -> "Trail":
        return cls(frozenset([Edge("", column, doubt=doubt)]))

    def filtering(self) -> "Trail":
        edges = (Edge(table, column, True, doubt) for table, column, _, doubt in self.edges)
        return Trail(frozenset(edges), self.digest)

    def with_digest_moved(self, by: int) -> "Trail":
        if not by:
            return self
        digest = hash((self.digest, by))
        return Trail(self.edges, digest, self.is_copy, self.adds_nulls, self.repeats_rows)

    def doubted(self, doubt: str) -> "Trail":
        edges = frozenset(edge._replace(doubt=edge.doubt or doubt) for edge in self.edges)
        return Trail(edges, self.digest)


CONSTANT = Trail()


def combined(trails: Sequence[Trail], code: int = 0) -> Trail:
    edges = CONSTANT.edges.union(*[trail.edges for trail in trails])
    return Trail(edges, hash((code, *[trail.digest for trail in trails])))


def counted(rows: Sequence[Trail]) -> Trail:
    """Return the trail of a count: the tables' rows give its value, and columns only filter."""
    edges = combined(rows).edges
    return Trail(frozenset(e._replace(only_filters=False) for e in edges if e.column == ROWS))


def one_of(name: str, candidates: Sequence[Trail]) -> Trail | None:
    """Return the trail of a column that is one of the candidates."""
    if len({candidate.edges for candidate in candidates}) <= 1:
        if not candidates:
            return None
        first, *others = candidates
        return first.with_digest_moved(sum(t.digest for t in others if t.digest != first.digest))
    return combined(candidates).doubted(f"the SQL does not say which table has '{name}'")


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


class Rest(NamedTuple):
    """Columns whose names are not known."""

    table: str = ""
    """The table in which each has the same name, if there is one."""
    trail: Trail = CONSTANT
    """What else each is made from."""
    without: frozenset[str] = frozenset()

    def column(self, name: str) -> Trail:
        if not self.table:
            return self.trail.with_digest_moved(checksum(name))
        own = Trail.to(self.table, name)
        if self.trail.edges:
            return combined([own, self.trail])
        return own.with_digest_moved(self.trail.digest)


@dataclass(frozen=True)
class Columns:
    """The columns of a table or a query."""

    listed: Sequence[tuple[str, Trail]] = ()
    """A name is empty if the engine makes it up. With `rests`, their positions are not known."""
    rests: Sequence[Rest] = ()
    rows: Trail = CONSTANT
    """What decides which rows there are."""
    label: str = ""
    """What a message calls it."""
    caveat: str = ""
    """When it has other columns after all, as in "the catalog is out of date"."""

    @classmethod
    def lost(cls, doubt: str) -> "Columns":
        rows = Trail(frozenset([Edge("", ROWS, only_filters=True, doubt=doubt)]))
        return cls(rests=[Rest(trail=Trail.lost(doubt))], rows=rows)

    def as_table(self, table: str, label: str) -> "Columns":
        """Return these columns as a query sees them once they are stored in `table`."""
        listed = [(name, Trail.to(table, name or ALL)) for name, _ in self.listed]
        rests = []
        if self.rests:
            rests.append(
                Rest(table, without=frozenset.intersection(*(r.without for r in self.rests)))
            )
        return Columns(listed, rests, Trail.to(table, ROWS), label, self.caveat)

    @cached_property
    def named(self) -> dict[str, Trail]:
        named: dict[str, Trail] = {}
        for name, trail in self.listed:
            named[name] = one_of(name, [named[name], trail]) or trail if name in named else trail
        named.pop("", None)
        return named

    def column(self, name: str) -> Trail | None:
        """Return None if there is no such column."""
        return self.named.get(name) or one_of(name, self.candidates(name))

    def candidates(self, name: str) -> list[Trail]:
        """Return what a name that is not listed may mean."""
        doubt = f"'{name}' may be the name that the engine gives to an expression"
        return [rest.column(name) for rest in self.rests if name not in rest.without] + [
            trail.doubted(doubt).with_digest_moved(checksum(name))
            for own, trail in self.listed
            if not own
        ]

    @property
    def whole_row(self) -> Trail:
        trails = [*(t for _, t in self.listed), *(r.column(ALL) for r in self.rests)]
        return combined(trails, checksum(repr([sorted(r.without) for r in self.rests])))

    @property
    def row_value(self) -> Trail:
        """The whole row as one value, which has the columns' names in it."""
        return self.whole_row.with_digest_moved(checksum(repr([n for n, _ in self.listed])))

    def renamed(self, names: Sequence[str]) -> "Columns":
        """Return them with new names for the first ones."""
        if not names:
            return self
        if not self.rests:
            listed = [*zip(names, (trail for _, trail in self.listed), strict=False)]
            extra = _numbered(names[len(listed) :], CONSTANT)  # WITH ORDINALITY
            return replace(self, listed=[*listed, *extra, *self.listed[len(names) :]])
        if self.listed or len(self.rests) > 1 or self.rests[0].table:
            trail = self.whole_row.doubted(BY_POSITION)
            return replace(self, listed=_numbered(names, trail), rests=[Rest(trail=trail)])
        listed = _numbered(names, self.rests[0].trail)
        return replace(self, listed=listed, rests=(), caveat="a function gives more columns")

    @cached_property
    def tables(self) -> set[str]:
        """Those whose rows these are made from."""
        return {edge.table for edge in self.rows.edges if edge.column == ROWS}

    def with_digests_moved(self, by: int) -> "Columns":
        """Return them with other digests, so that two readings of one table differ."""
        listed = [(name, trail.with_digest_moved(by)) for name, trail in self.listed]
        rests = [r._replace(trail=r.trail.with_digest_moved(by)) for r in self.rests]
        return replace(self, listed=listed, rests=rests)

    def with_rows_moved(self, by: int) -> "Columns":
        return replace(self, rows=self.rows.with_digest_moved(by)) if by else self

    def after_join(self, *, adds_nulls: bool, repeats_rows: bool) -> "Columns":
        def marked(old: Trail) -> Trail:
            nulls, repeats = old.adds_nulls or adds_nulls, old.repeats_rows or repeats_rows
            return Trail(old.edges, old.digest, True, nulls, repeats)

        if not (adds_nulls or repeats_rows):
            return self
        return replace(self, listed=[(n, marked(t) if t.is_copy else t) for n, t in self.listed])


BY_POSITION = "columns are paired by position with a * whose columns are not known"


def _numbered(names: Sequence[str], trail: Trail) -> list[tuple[str, Trail]]:
    """Return columns that only their position tells apart."""
    return [(name, trail.with_digest_moved(at)) for at, name in enumerate(names)]


def labels(tables: Iterable[Columns]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(table.label for table in tables if table.label))


class Missing(NamedTuple):
    """A column that a query names, and that none of its tables has."""

    name: str
    line: int
    tables: tuple[str, ...]
    """Their labels."""
    others: tuple[str, ...]
    """The columns that they do have."""
    caveat: str = ""
    is_table: bool = False
    """Whether it is the `x` of `x.id`. `others` are then the tables that the query does have."""
