"""Find what a name means within one SELECT."""

import dataclasses
from collections.abc import Iterator

from msgspec.structs import replace

from sluicegate.sql.lineage.outline import Name, Source
from sluicegate.sql.lineage.trails import (
    Columns,
    Missing,
    Trail,
    checksum,
    combined,
    counted,
    labels,
    one_of,
)

_HAS_ROW_VALUES = ("duckdb", "postgres", "redshift")
"""There a table's name stands for its whole row."""
_CUT_AT = 63
"""Postgres cuts names to so many bytes, so a long one may be another spelling of a column."""
_OF_WHOLE_ROWS = """
    to_json to_jsonb row_to_json json_agg jsonb_agg json_agg_strict jsonb_agg_strict array_agg
    json_build_array jsonb_build_array any_value concat quote_literal quote_nullable record_out
    record_send hash_record num_nulls num_nonnulls pg_typeof pg_column_size pg_column_compression
    hstore st_asgeojson
"""
_ROW_FUNCTIONS = frozenset(_OF_WHOLE_ROWS.split())
"""Postgres reads `t.f` as `f(t)` if `t` has no column `f`."""
_OUTER = checksum("outer")
"""It moves a digest once for each query between a name and its table."""


class Scope:
    def __init__(
        self, dialect: str, missing: list[Missing], outer: "Scope | None", *, is_correlated: bool
    ) -> None:
        """Unless it `is_correlated`, only a name that it cannot have is sought in `outer`."""
        self._dialect, self._missing = dialect, missing
        self._outer, self._is_correlated = outer, is_correlated
        self._tables: dict[str, Columns] = {}
        self._all: list[Columns] = []
        self._readings: list[int] = []
        """For each table, a number that no earlier one has which is made from the same tables."""
        self._digests: set[int] = set()
        self.joined = Columns()
        """What `*` stands for."""
        self.rows: list[Trail] = []
        """What has decided so far which rows there are."""
        self.aliases: dict[str, Trail] = {}
        self.later_aliases: set[str] = set()

    def join(self, source: Source, table: Columns) -> None:
        left, shared, table = self.joined, source.using, self._told_apart(table)
        self._all.append(table)
        self._tables[source.alias] = table
        self.rows.append(
            combined([table.rows], checksum(source.side)) if source.side else table.rows
        )
        if source.is_natural:
            shared = tuple(Name((name,)) for name in left.named if name in table.named)
            if left.rests or table.rests:
                either = combined([left.whole_row, table.whole_row])
                self.rows.append(either.doubted("it has a natural join").filtering())
        keys = {}
        for name in shared:
            sides = [self.column_of(each, name) for each in (left, table)]
            self.rows.append(combined(sides).filtering())
            merged = combined(sides) if source.side == "FULL" else sides[source.side == "RIGHT"]
            keys[name.parts[-1]] = merged
        if source.side not in ("SEMI", "ANTI"):
            self.joined = self._side_by_side(left, table, keys) if len(self._all) > 1 else table

    def _side_by_side(self, left: Columns, right: Columns, keys: dict[str, Trail]) -> Columns:
        if self._dialect == "duckdb":  # It leaves a key of USING in its place, where others lead.
            listed = [(name, keys.get(name, trail)) for name, trail in left.listed]
            listed += (key for key in keys.items() if key[0] not in left.named)
        else:
            listed = [*keys.items(), *(each for each in left.listed if each[0] not in keys)]
        listed += (each for each in right.listed if each[0] not in keys)
        label = " or ".join(labels([left, right]))
        rests = [*left.rests, *right.rests]
        return Columns(listed, rests, label=label, caveat=left.caveat or right.caveat)

    def _told_apart(self, table: Columns) -> Columns:
        """Return a table none of whose columns has the digest of an earlier table's."""
        if not self._all:
            self._readings.append(0)
            return table
        alike = (
            number
            for number, earlier in zip(self._readings, self._all, strict=True)
            if not table.tables.isdisjoint(earlier.tables)
            or (_has_loose_rest(table) and _has_loose_rest(earlier))
        )
        self._readings.append(reading := max(alike, default=-1) + 1)
        table = table.with_digests_moved(reading) if reading else table
        self._digests.update([trail.digest for _, trail in self._all[-1].listed])
        if self._digests.isdisjoint([trail.digest for _, trail in table.listed]):
            return table
        place = -len(self._all)  # They are equal constants, which an outer join makes differ.
        listed = [
            (name, trail.with_digest_moved(place * (trail.digest in self._digests)))
            for name, trail in table.listed
        ]
        return dataclasses.replace(table, listed=listed)

    def table(self, alias: str) -> Columns | None:
        if own := self._tables.get(alias):
            return own
        outer = self._outer.table(alias) if self._outer else None
        return outer and outer.with_digests_moved(_OUTER)

    def trail(self, name: Name) -> Trail:
        return as_spelled(self._trail(name), name) if name.spelled else self._trail(name)

    def _trail(self, name: Name) -> Trail:
        parts, table, spelled = name.parts, None, name.spelled or name.parts
        if len(parts) == 2 and (own := self._tables.get(parts[0])) and parts[1] in own.named:
            return own.named[parts[1]]  # The commonest case, which the rest would also find.
        for at, part in enumerate(parts[:-1]):
            if (at == 0 or parts[0] not in self.joined.named) and (table := self.table(part)):
                if found := self._qualified(table, parts[at + 1]):
                    return _field(found, spelled[at + 2 :])
                break
        if found := self._bare(parts[0], as_row=not table):
            return _field(found, spelled[1:])
        if table:
            return self._lacking(replace(name, parts=parts[at + 1 : at + 2]), [table])
        if any(parts[0] in scope.later_aliases for scope in self._outwards()):
            return self._lacking(name, [])
        if parts[1:]:
            self._note_unknown_table(name)
            return self._lacking(name, [])
        return self._lacking(name, [each for scope in self._outwards() for each in scope._all])

    def column_of(self, table: Columns, name: Name) -> Trail:
        return table.column(name.parts[-1]) or self._lacking(name, [table])

    def _qualified(self, table: Columns, name: str) -> Trail | None:
        if self._dialect != "postgres" or name in table.named:
            return table.column(name)
        if name in _ROW_FUNCTIONS:
            called = table.row_value.with_digest_moved(checksum(name))
            return one_of(name, [*table.candidates(name), called])
        return table.column(name) or (counted(self.rows) if name == "count" else None)

    def _note_unknown_table(self, name: Name) -> None:
        """No table or column has the name's first part."""
        tables = [each for scope in self._outwards() for each in scope._tables.items()]
        aliases = tuple(alias for alias, _ in tables)
        # An engine makes up a name for a subquery that has none.
        are_known = self._all and all(aliases) and len(name.parts[0].encode()) < _CUT_AT
        if are_known and len(name.parts) == 2 and not name.may_be_keyword:
            caveat = max(table.caveat for _, table in tables)  # It could be a struct.
            self._missing.append(Missing(name.parts[0], name.line, (), aliases, caveat, True))

    def _bare(self, name: str, *, as_row: bool) -> Trail | None:
        if found := self.joined.named.get(name):
            return found
        candidates, alias = self.joined.candidates(name), self.aliases.get(name)
        # An alias that is made from a column of its own name shows that there is such a column.
        if alias and not any(each.edges and each.edges <= alias.edges for each in candidates):
            if not candidates:
                return alias
            candidates.append(alias)
        if as_row and name in self._tables and self._dialect in _HAS_ROW_VALUES:
            candidates.append(self._tables[name].row_value)
        if self._outer and (self._is_correlated or not candidates):
            outer = self._outer._bare(name, as_row=as_row)
            candidates += [outer.with_digest_moved(_OUTER)] if outer else []
        return one_of(name, candidates) or self._hidden_by_join(name)

    def _hidden_by_join(self, name: str) -> Trail | None:
        """The table of a semi-join gives no columns, but its condition may name them."""
        return one_of(name, [found for table in self._all if (found := table.column(name))])

    def _outwards(self) -> Iterator["Scope"]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope._outer

    def _lacking(self, name: Name, tables: list[Columns]) -> Trail:
        """Note that none of the tables has the column. With no tables, that is not certain."""
        written = ".".join(name.parts)
        if name.may_be_keyword:
            return Trail(digest=checksum(written))
        if tables and len(name.parts[-1].encode()) < _CUT_AT:
            others = tuple(dict.fromkeys(each for table in tables for each in table.named))
            nearest = [table for table in self._all if any(table is t for t in tables)] or tables
            caveat = max(table.caveat for table in tables)
            self._missing.append(
                Missing(name.parts[-1], name.line, labels(nearest), others, caveat)
            )
        lost = Trail.lost(f"no table is known to have '{written}'", name.parts[-1])
        return lost.with_digest_moved(checksum(written))


def as_spelled(trail: Trail, name: Name) -> Trail:
    """Names are looked up in lower case, but "Id" and "ID" may be two columns."""
    return trail.with_digest_moved(checksum("".join(p for p in name.spelled if p[:1] == '"')))


def _has_loose_rest(table: Columns) -> bool:
    return any(not rest.table for rest in table.rests)


def _field(column: Trail, fields: tuple[str, ...]) -> Trail:
    return combined([column], checksum(".".join(fields))) if fields else column
