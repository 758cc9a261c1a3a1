"""The queries of one diff. Each returns a few rows, however large the tables are."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from sluicegate.dbt.diff.values import Pair, Value, as_text
from sluicegate.engines.base.engine import Engine
from sluicegate.sql.types import NUMBERS, family

Side = Literal["before", "after"]
SIDES: tuple[Side, Side] = ("before", "after")
_IS_PAIR = "n_added + n_removed = 0"
"""As no condition on a side's own column, it keeps a planner from making the join a nested loop."""


@dataclass(frozen=True)
class Queries:
    """`joined` and `netted` both give the matched rows, for `counts` and `examples` to read.

    Their columns are `n_added`, `n_removed`, `is_ambiguous`, and `key_N`, `before_N` and `after_N`
    by position. A line that neither adds nor removes is one row of each side.
    """

    engine: Engine
    tables: dict[Side, str]
    """What follows FROM."""
    key: Sequence[Pair]
    columns: Sequence[Pair]

    def bad_keys(self) -> str:
        """Return a query that gives 0 only if the new rows' key has no NULL and no repeat."""
        keys = self._names("key", self.key)
        # A hash is quick to count, and one that collides only costs the slower way to match.
        is_number = len(keys) == 1 and family(self.key[0].after.type) in NUMBERS
        value = keys[0] if is_number else self.engine.hashed(*keys)
        is_filled = " and ".join(f"{key} is not null" for key in keys)
        return (
            f"select count(*) - count(distinct case when {is_filled} then {value} end)"
            f" from ({self._side('after')}) as keyed"
        )

    def joined(self) -> str:
        """Match by a full join, which is right only if no key that matches is NULL or repeated."""
        keys = self._names("key", self.key)
        old, new = (f"{side}.{keys[0]}" for side in ("earlier", "later"))
        items = [
            f"case when {old} is null and {new} is not null then 1 else 0 end as n_added",
            f"case when {new} is null then 1 else 0 end as n_removed",
            "0 as is_ambiguous",
            *(f"later.{key} as key_{n}" for n, key in enumerate(keys)),
            *(
                f"earlier.{value} as before_{n}, later.{value} as after_{n}"
                for n, value in enumerate(self._names("value", self.columns))
            ),
        ]
        return (
            f"select {', '.join(items)} from ({self._side('before')}) as earlier"
            f" full join ({self._side('after')}) as later"
            f" on {' and '.join(f'earlier.{key} = later.{key}' for key in keys)}"
        )

    def netted(self) -> str:
        """Let identical rows cancel. Then match the keys that are left once on each side."""
        keys, values = self._names("key", self.key), self._names("value", self.columns)
        names = ", ".join([*keys, *values])
        net = (
            f"select {names}, sum(copies) as net"
            f" from ({self._side('before')} union all {self._side('after')}) as stacked"
            f" group by {names} having sum(copies) <> 0"
        )
        gained, lost = (f"case when {n} > 0 then {n} else 0 end" for n in ("net", "-net"))
        if not keys:
            return (
                f"select {gained} as n_added, {lost} as n_removed, 0 as is_ambiguous"
                f" from ({net}) as netted"
            )
        by_key = f"partition by {', '.join(keys)}"
        windowed = [
            f"net, sum({gained}) over ({by_key}) as gained, sum({lost}) over ({by_key}) as lost",
            *(f"{key} as key_{n}" for n, key in enumerate(keys)),
            *(
                f"lag({value}) over ({by_key} order by net) as before_{n}, {value} as after_{n}"
                for n, value in enumerate(values)
            ),
        ]
        is_pair = "gained = 1 and lost = 1"
        return (
            f"select *, case when {is_pair} then 0 else {gained} end as n_added,"
            f" case when {is_pair} then 0 else {lost} end as n_removed,"
            " case when gained > 0 and lost > 0 and gained + lost > 2 then 1 else 0 end"
            f" as is_ambiguous from (select {', '.join(windowed)} from ({net}) as netted) as sized"
            f" where not ({is_pair} and net < 0)"
        )

    def counts(self, matched: str) -> str:
        """Count rows added, changed, removed and ambiguous, then each column's changes."""
        differences = [self._differs(n) for n, _ in enumerate(self.columns) if self.key]
        totals = [
            "sum(n_added)",
            self._count(_IS_PAIR),
            "sum(n_removed)",
            "sum(is_ambiguous * (n_added + n_removed))",
            *(self._count(f"{differs} and {_IS_PAIR}") for differs in differences),
        ]
        unlike = " or ".join([*differences, "n_added + n_removed > 0"])
        return f"select {_listed(totals)} from ({matched}) as matches where {unlike}"

    def examples(self, matched: str, positions: Sequence[int], rows: int, length: int) -> str:
        """Select the key as text and, for each column, whether it differs and its two values."""

        def shown(name: str, pair: Pair) -> str:
            text = as_text(self.engine, Value(name, pair.after.type))
            return f"substring({text.sql}, 1, {length})"

        items = [shown(f"key_{n}", part) for n, part in enumerate(self.key)]
        for n in positions:
            items.append(self._differs(n))
            items += (shown(f"{side}_{n}", self.columns[n]) for side in SIDES)
        first = (
            f"select {', '.join(f'key_{n}' for n, _ in enumerate(self.key))},"
            f" {', '.join(f'{side}_{n}' for n in positions for side in SIDES)}"
            f" from ({matched}) as matches"
            f" where ({' or '.join(map(self._differs, positions))}) and {_IS_PAIR}"
        )
        order = f"order by {', '.join(f'key_{n}' for n, _ in enumerate(self.key))}"
        return f"select {_listed(items)} from ({first} limit {rows}) as found {order}"

    def totals(self, side: Side, aggregates: Iterable[str]) -> str:
        return f"select {_listed(aggregates)} from {self.tables[side]}"

    def _side(self, side: Side) -> str:
        names = [*self._names("key", self.key), *self._names("value", self.columns)]
        values = (getattr(pair, side).sql for pair in (*self.key, *self.columns))
        items = ", ".join(f"{value} as {name}" for value, name in zip(values, names, strict=True))
        return f"select {items}, {1 if side == 'after' else -1} as copies from {self.tables[side]}"

    def _names(self, role: str, pairs: Sequence[Pair]) -> list[str]:
        return [f"sluice_{role}_{n}" for n, _ in enumerate(pairs)]

    def _count(self, condition: str) -> str:
        if self.engine.has_filter_clause:
            return f"count(*) filter (where {condition})"
        return f"count(case when {condition} then 1 end)"

    def _differs(self, position: int) -> str:
        return f"(not ({self.engine.same(f'before_{position}', f'after_{position}')}))"


def _listed(items: Iterable[str]) -> str:
    """Some drivers need each column of a result to have a name of its own."""
    return ", ".join(f"{item} as item_{n}" for n, item in enumerate(items))
