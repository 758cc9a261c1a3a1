"""Which values are equal, whatever their types and names."""

from decimal import Decimal

from sluicegate.dbt.diff.comparison import Comparison
from sluicegate.dbt.diff.text import as_text

BIG = 2**53 + 1
PAIRS = [
    ("1", "1.0", True),
    ("1", "cast(1 as double precision)", True),
    ("1", "cast('1' as text)", True),
    ("1", "cast('01' as text)", False),
    ("1", "1.4", False),
    ("cast(1.5 as numeric(8,2))", "cast(1.5 as numeric(8,4))", True),
    ("cast(1 as numeric(38,0))", "cast(1.001 as numeric(10,3))", False),
    (f"cast({'9' * 38} as numeric(38,0))", "cast(1 as numeric(38,10))", False),
    (f"cast(-{'9' * 28} as numeric(38,0))", f"cast(-{'9' * 28} as numeric(38,10))", True),
    (f"cast({10**28} as numeric(38,0))", f"cast('{'9' * 28}.9' as numeric(38,10))", False),
    (f"cast('{'9' * 28}.9' as numeric(38,5))", f"cast('{'9' * 28}.9' as numeric(38,10))", True),
    (f"cast('{'9' * 33}.5' as numeric(38,5))", "cast(null as numeric(38,10))", False),
    ("cast(0.5 as numeric(38,1))", "cast(0.5 as numeric(38,38))", True),
    (f"{BIG}", "cast(1 as numeric(38,30))", False),
    ("0.1", "cast(0.1 as double precision)", True),
    ("cast(1.00000000000000000001 as numeric(30,20))", "cast(1 as double precision)", True),
    ("cast(0.3 as double precision)", "cast(0.1 as double precision) * 3", False),
    (f"{BIG}", f"cast({BIG} as double precision)", False),
    (f"{BIG - 1}", f"cast({BIG - 1} as double precision)", True),
    ("16777217", "cast(16777217 as real)", False),
    ("1", "cast('NaN' as double precision)", False),
    ("date '2024-01-01'", "timestamp '2024-01-01 00:00'", True),
    ("date '2024-01-01'", "timestamp '2024-01-01 00:01'", False),
    ("true", "false", False),
    ("cast(null as integer)", "cast(null as text)", True),
    ("""cast('{"a": 1}' as json)""", """cast('{"a": 1}' as json)""", True),
    ("""cast('{"a": 1}' as json)""", """cast('{"a": 2}' as json)""", False),
    ("array[1, null]", "array[1, null]", True),
    ("array['a, b']", "array['a', 'b']", False),
    ("array['NULL']", "array[cast(null as text)]", False),
    ("interval '1 day'", "interval '2 days'", False),
]
DUCKDB_PAIRS = [
    ("{'a': 1, 'b': null}", "{'a': 1, 'b': null}", True),
    (f"cast({2**127 - 1} as hugeint)", "1", False),
    (f"cast({2**128 - 1} as uhugeint)", "1.5", False),
    (f"cast({10**38 - 1} as hugeint)", f"cast({10**38 - 1} as numeric(38,0))", True),
    ("{'a': 1}", "{'a': 2}", False),
    ("'a' collate nocase", "'A' collate nocase", False),
    ("map {'a': 1}", "map {'a': 2}", False),
    ("cast('a' as enum('a', 'b'))", "'a'", True),
]


def compare(session, before, after, *keys):
    return Comparison(session, before, after, lambda *_: True).run("t", keys)


def test_values_are_compared_across_types_as_columns_and_as_keys(shop):
    pairs = PAIRS + DUCKDB_PAIRS * (shop.output["type"] == "duckdb")
    with shop.warehouse() as warehouse, warehouse.session() as session:
        for *values, is_equal in pairs:
            sides = [f"select 1 as id, {value} as v" for value in values]
            for keys, unlike in (([["id"]], (0, 1)), ([["v"]], (1, 0)), ([], (1, 0))):
                rows = compare(session, *sides, *keys).rows
                assert (rows.added, rows.changed) == ((0, 0) if is_equal else unlike), values


def test_names_that_need_quotes_or_are_the_diffs_own_are_only_names(shop):
    select = 'select 1 as "Order", {0} as "a ""b", {0} as copies, {0} as net, {0} as sluice_value_0'
    with shop.warehouse() as warehouse, warehouse.session() as session:
        for key in ("Order", '"Order"', '"Order" + 1'):
            diff = compare(session, select.format(1), select.format(2), [key])
            assert (diff.key, diff.rows.changed) == ([key], 1)
            assert [c.name for c in diff.columns] == ['a "b', "copies", "net", "sluice_value_0"]
        diff = compare(session, 'select 1 as "Id"', "select 1 as id")
        assert len(diff.schema_changes) == {"duckdb": 0, "postgres": 2}[shop.output["type"]]


def test_a_sum_that_overflows_costs_nothing_else(shop):
    def select(n):
        huge = (
            f"cast('{n}e37' as numeric(38,0)) as exact, cast('1.{n}e308' as double precision) as f"
        )
        return f"select id, {huge}, {2**63 - n} as long from (values (1), (2), (3)) t(id)"

    with shop.warehouse() as warehouse, warehouse.session() as session:
        columns = {c.name: c for c in compare(session, select(6), select(7), ["id"]).columns}
    assert [each.differing for each in columns.values()] == [3, 3, 3]
    assert columns["long"].after.sum == 3 * (2**63 - 7)
    assert columns["exact"].after.sum in (None, 21 * 10**37)
    assert columns["f"].after.sum in (None, Decimal("inf"))


def test_decimals_that_share_no_type_are_counted_and_shown_exactly(shop):
    before = f"select id, cast(v as numeric(38,0)) as v from (values (1, 7), (2, {9 * 10**37}),"
    before += f" (3, {9 * 10**37})) t(id, v)"
    after = "select id, cast(7 as numeric(38,10)) as v from (values (1), (2), (3)) t(id)"

    with shop.warehouse() as warehouse, warehouse.session() as session:
        (column,) = compare(session, before, after, ["id"]).columns
    assert column.differing == 2
    assert [(Decimal(e.before), Decimal(e.after)) for e in column.examples] == [(9 * 10**37, 7)] * 2
    assert (column.before.sum in (None, 18 * 10**37 + 7), column.after.sum) == (True, 21)


def test_a_column_that_differs_only_in_late_rows_has_examples_too(duck_shop):
    select = "select n as id, {0} as early, (n = 900) and {0} = 2 as late from range(1000) t(n)"
    with duck_shop.warehouse() as warehouse, warehouse.session() as session:
        early, late = compare(session, select.format(1), select.format(2), ["id"]).columns
    assert [(each.before, each.after) for each in early.examples] == [("1", "2")] * 3
    assert [(e.key, e.before, e.after) for e in late.examples] == [(["900"], "false", "true")]


def test_long_values_are_shown_where_they_differ_with_no_part_of_a_secret(shop):
    secret = "s3cret" * 8
    select = "select 1 as id, repeat('a', 200) || '{1}{0}' || repeat('z', 200) as v"
    sides = [select.format(word, secret) for word in ("old", "new")]

    with shop.warehouse() as warehouse, warehouse.session() as session:
        comparison = Comparison(session, *sides, bool, lambda text: text.replace(secret, "*****"))
        ((example,),) = (column.examples for column in comparison.run("t", [["id"]]).columns)
    assert example.before == f"…{'a' * 25}*****old{'z' * 67}…"
    assert example.after == example.before.replace("old", "new")


def test_the_text_has_no_measure_that_says_nothing_or_is_no_number(duck_shop):
    select = "select id, '{}' as word, 1e{} as far, {}::hugeint as big from range(2) t(id)"
    sides = select.format("a", -300, 2**127 - 1), select.format("b", 300, 1)

    with duck_shop.warehouse() as warehouse, warehouse.session() as session:
        lines = as_text([compare(session, *sides, ["id"])]).splitlines()
    assert [line.strip() for line in lines if "differ" in line] == [
        "far: 2 values differ; sum 2e-300 -> 2e+300 (1e+600x)",
        "big: 2 values differ; sum too large -> 2",
        "word: 2 values differ",
    ]
