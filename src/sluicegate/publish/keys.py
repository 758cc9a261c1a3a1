"""A key: whether staged rows can be matched by it, and the SQL that matches them."""

from collections.abc import Sequence
from dataclasses import dataclass

from sluicegate.engines.base.engine import Engine
from sluicegate.engines.base.relations import Relation
from sluicegate.engines.base.rows import Rows
from sluicegate.engines.base.session import Session
from sluicegate.publish.candidate import Refused


@dataclass(frozen=True)
class Key:
    engine: Engine
    parts: Sequence[str]
    nullable: Sequence[bool]
    """Plain equality can be hashed and indexed, so it is used wherever no NULL is staged."""
    missing: int
    """How many staged rows are NULL in every part."""
    repeated: int | None = None
    """How many of its values several staged rows have, if that was asked."""

    @classmethod
    def of(
        cls, session: Session, parts: Sequence[str], rows: Relation | str, *, repeats: bool = False
    ) -> "Key":
        """With `repeats`, the same statement counts those too."""
        nulls = [f"({part}) is null" for part in parts]
        tests = enumerate([" and ".join(nulls), *nulls])
        counts = ", ".join(f"count(case when {null} then 1 end) as n{n}" for n, null in tests)
        sql = f"select {counts} from {rows}"
        if repeats:
            sql = (
                f"select * from ({sql}) as nulls_found cross join ({_repeats(parts, rows)}) as more"
            )
        missing, *each = session.query(sql).rows[0]
        repeated = each.pop() if repeats else None
        return cls(session.engine, parts, [count > 0 for count in each], missing, repeated)

    def __str__(self) -> str:
        return ", ".join(self.parts)

    def refuse_missing(self) -> None:
        if self.missing:
            raise Refused(
                f"the key ({self}) is empty in {self.missing:,} of the new rows, so no later run "
                "could find them again. Give them a key, or filter them out."
            )

    def refuse_repeats(self, session: Session, rows: Relation | str) -> None:
        repeated = self.repeated
        if repeated is None:
            repeated = session.value(_repeats(self.parts, rows))
        if repeated:
            raise Refused(
                f"the new rows repeat {repeated:,} value(s) of the key ({self}), so it is "
                "unclear which row to keep. Keep one row for each key."
            )

    @property
    def aliased(self) -> str:
        """The parts as a select list, under names that no table's column has."""
        return ", ".join(f"{part} as sluice_key_{n}" for n, part in enumerate(self.parts))

    def equals(self, left: Sequence[str], right: Sequence[str]) -> str:
        return " and ".join(
            self.engine.same(a, b) if nullable else f"{a} = {b}"
            for a, b, nullable in zip(left, right, self.nullable, strict=True)
        )

    def matches_aliased(self) -> str:
        aliases = [f"sluice_key_{n}" for n in range(len(self.parts))]
        return self.equals([f"({part})" for part in self.parts], aliases)

    def among(self, rows: Relation | str) -> Rows:
        """The rows of a table whose key is in `rows`."""
        return Rows(keys=f"select {self.aliased} from {rows}", match=self.matches_aliased())

    def found_in(self, rows: Relation | str) -> str:
        """A condition on the row at hand: `rows` has its key."""
        return self.among(rows).chosen


def _repeats(parts: Sequence[str], rows: Relation | str) -> str:
    groups = f"select 1 as one from {rows} group by {', '.join(parts)} having count(*) > 1"
    return f"select count(*) as repeats from ({groups}) as repeated"
