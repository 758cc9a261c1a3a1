"""A diff's figures equal those worked out in Python."""

import math
from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sluicegate.dbt.diff.comparison import Comparison

COLUMNS = {"a": "integer", "b": "text", "x": "double precision", "s": "text"}
NAN = math.nan  # One object, so tuples that hold it are equal.
ROW = st.tuples(
    st.sampled_from([1, 2, 3, 4, 5, 6, None]),
    st.sampled_from(["p", "q", None]),
    st.sampled_from([0.0, -0.0, 1.5, 150.0, NAN, None]),
    st.sampled_from(["", "null", "a", "A", "a ", None]),
)


@st.composite
def tables(draw):
    """Half of them have a sound key, and many rows are kept or edited."""
    sound = st.lists(ROW.filter(lambda row: None not in row[:2]), unique_by=lambda row: row[0])
    old, new = (draw(sound | st.lists(ROW, max_size=8)) for _ in range(2))
    kept = [draw(st.sampled_from([row, (*row[:2], *draw(ROW)[2:])])) for row in old]
    return old, draw(st.sampled_from([new, kept, kept[1:] + new[:2]]))


def expected(old, new, width):
    lost, gained = Counter(old) - Counter(new), Counter(new) - Counter(old)
    pairs = []
    for key in {row[:width] for row in gained} if width else ():
        sides = [[row for row in side.elements() if row[:width] == key] for side in (lost, gained)]
        pairs += [(sides[0][0], sides[1][0])] if [*map(len, sides)] == [1, 1] else []
    differing = Counter(
        name for a, b in pairs for n, name in enumerate(COLUMNS) if a[n : n + 1] != b[n : n + 1]
    )
    return (gained.total() - len(pairs), len(pairs), lost.total() - len(pairs)), differing


def test_counts_sums_and_nulls_are_right_with_nulls_nan_and_repeated_keys(shop):
    def select(rows):
        literal = session.engine.literal
        lines = (
            ", ".join(
                f"cast({literal(str(v) if n == 'x' and v is not None else v)} as {kind}) as {n}"
                for v, (n, kind) in zip(row, COLUMNS.items(), strict=True)
            )
            for row in rows or [[None] * 4]
        )
        return " union all ".join(f"select {each}" for each in lines) + " where false" * (not rows)

    @settings(max_examples=80, suppress_health_check=list(HealthCheck))
    @given(tables(), st.sampled_from([1, 2, 0]))
    def check(both, width):
        old, new = both
        comparison = Comparison(session, select(old), select(new), lambda *_: True)
        diff = comparison.run("t", [[*COLUMNS][:width]] if width else [])
        counts, differing = expected(old, new, width)
        assert (diff.rows.added, diff.rows.changed, diff.rows.removed) == counts
        assert (diff.rows.before, diff.rows.after) == (len(old), len(new))
        assert {c.name: c.differing for c in diff.columns if c.differing} == differing
        assert diff.status == ("same" if Counter(old) == Counter(new) else "changed")
        values = {
            name: [[row[n] for row in side] for side in both] for n, name in enumerate(COLUMNS)
        }
        if not width:
            unlike = {name for name, (a, b) in values.items() if Counter(a) != Counter(b)}
            assert {column.name for column in diff.columns} == unlike
        for column in diff.columns:
            assert len(column.examples) == min(3, column.differing or 0)
            for profile, side in zip(
                (column.before, column.after), values[column.name], strict=True
            ):
                assert profile.nulls == side.count(None)
                if column.name == "x" and (known := [v for v in side if v is not None]):
                    assert str(float(profile.sum) + 0) == str(sum(known))

    with shop.warehouse() as warehouse, warehouse.session() as session:
        check()
