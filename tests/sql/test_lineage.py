"""Each column of a query is traced to its tables' columns, or the trail is said to be lost."""

import re
from functools import partial

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import Dialect

from sluicegate.sql.analysis.query_analysis import analyse
from sluicegate.sql.lineage.tracer import trace
from sluicegate.sql.lineage.trails import ALL, CONSTANT, Columns, Rest

TABLES = {"t": ["id", "a", "b", "c"], "u": ["id", "a", "d"], "o": None, "p": None}
"""The columns of `o` and `p` are not known."""


def traced(sql, dialect="duckdb", tables=TABLES):
    def table(parts):
        if (name := parts[-1]) not in tables:
            return None
        listed = [(column, CONSTANT) for column in tables[name] or ()]
        return Columns(listed, [] if tables[name] else [Rest()]).as_table(name, name)

    return trace(analyse(sql, dialect).outline, table, dialect)


def written(trail, *, filters=False):
    """As in `t.a u.d`. A count is `t.`, and a column that a lost trail may lead to is `o.a?`."""
    edges = (e for e in trail.edges if e.only_filters == filters and (e.column or not filters))
    return " ".join(sorted({f"{e.table}.{e.column}{'?' * bool(e.doubt)}" for e in edges}))


@pytest.mark.parametrize(
    ("sql", "values", "filters"),
    [
        ("select a + b as x from t where c > 1", "t.a t.b", "t.c"),
        ("select 1 as x from t", "", ""),
        ("select case when a then b end as x from t", "t.a t.b", ""),
        ("select count(*) as x from t group by a having max(b) > 1", "t.", "t.a t.b"),
        ("select a, sum(b) as x from t group by 1", "t.b", "t.a"),
        ("select a, sum(b) as x from t group by all", "t.b", "t.a"),
        ("select sum(a) filter (where b > 1) as x from t", "t.a", "t.b"),
        ("select lag(a) over w as x from t window w as (order by b)", "t.a t.b", ""),
        ("select a as x from t order by b", "t.a", ""),
        ("select a as x from t union select d from u limit 1", "t.a u.d", "t.a u.d"),
        ("select x from t unpivot (x for k in (a))", "t.a", "t.a"),
        ("select a as x from t order by b limit 1", "t.a", "t.b"),
        ("select distinct on (b) a as x from t order by c", "t.a", "t.b t.c"),
        ("select a as x from t qualify row_number() over (partition by b) = 1", "t.a", "t.b"),
        ("select d as x from t join u on t.b = u.id", "u.d", "t.b u.id"),
        ("select id as x from t left join u using (id)", "t.id", "t.id u.id"),
        ("select id as x from t right join u using (id)", "u.id", "t.id u.id"),
        ("select id as x from t full join u using (id)", "t.id u.id", "t.id u.id"),
        ("select b as x from t natural join u", "t.b", "t.a t.id u.a u.id"),
        ("select a as x from t semi join u on b = d", "t.a", "t.b u.d"),
        ("select d as x from (t join u on b = d)", "u.d", "t.b u.d"),
        ("select a_1 as x from (select * from t join u using (id))", "u.a", "t.id u.id"),
        ("select (select max(d) from u where u.id = t.id) as x from t", "u.d", "t.id u.id"),
        ("select a as x from t where exists (select d from u where u.a = b)", "t.a", "t.b u.a"),
        ("select a as x from t where b in (select d from u)", "t.a", "t.b u.d"),
        ("select a as x from t union all select d from u", "t.a u.d", ""),
        ("select a as x from t except select d from u", "t.a", "t.a u.d"),
        ("select a as x, b from t union all by name select a as b, d as x from u", "t.a u.d", ""),
        ("select * exclude (a) rename (b as x) from t", "t.b", ""),
        ("select a as x from (select * replace (b + c as a) from t)", "t.b t.c", ""),
        ("select a + 1 as y, y * 2 as x from t", "t.a", ""),
        ("select b as a, a as x from t", "t.a", ""),
        ("select x from t as s(i, x)", "t.a", ""),
        ("with s(x) as (select b from t), t as (select 1) select x from s", "t.b", ""),
        ("with s as (select d from u where a > 1) select b as x from t", "t.b", ""),
        ("select main.t.a as x from main.t", "t.a", ""),
        ("select a.street as x from t", "t.a", ""),
        ("select t as x from t", "t.a t.b t.c t.id", ""),
        ("select a.upper() as x from t", "t.a", ""),
        ("select coalesce(a -> 'k', b) as x from t", "t.a t.b", ""),
        ("select list_transform(a, b -> b + c) as x from t", "t.a t.c", ""),
        ("select [b + c for b in a] as x from t", "t.a t.c", ""),
        ("select v as x from t, unnest(a) as l(v)", "t.a", "t.a"),
        ("select x from t, unnest(a, b) as l(y, x)", "t.b", ""),
        ("select v as x from t, unnest(a) with ordinality as l(v, n) where n", "t.a", "t.a"),
        ("select x from range(3) as r(x)", "", ""),
        ("select x from (values (1), (2)) as v(x)", "", ""),
        ("select x from t unpivot (x for k in (a, b))", "t.a t.b", "t.a t.b"),
        ("select x from t pivot (sum(a) for b in ('x'))", "t.a t.b", "t.a t.b"),
        (
            "with recursive r as (select a as x, b as y, c as z from t"
            " union all select y, z, 1 from r) select x from r",
            "t.a t.b t.c",
            "",
        ),
        ("select x from (select * from o)", "o.x", ""),
        ("select x from t, o", "o.x", ""),
        ("select lower(y) as y, y as x from o", "o.y", ""),
        ("select x from o, p", "o.x? p.x?", ""),
        ("select z + 1 as y, y as x from o", "o.y? o.z?", ""),
        ("select o as x from o", "o.*? o.o?", ""),
        ("select * from o union all select * from p", "o.x p.*?", ""),
        ("select x from o as s(x)", "o.*?", ""),
        ("select x from (select columns('a|b') from t)", "t.a? t.b? t.c? t.id?", ""),
        ("select * like 'a%' from u", "u.a? u.d? u.id?", ""),
        ("select a as x, unnest(b) as y from t", "t.a", "t.b"),
        ("select x from elsewhere", ".*?", ""),
        ("select x from read_csv('a.csv')", ".*?", ""),
        ("select x from t where (", ".*?", ""),
        ("snowflake: select f.value:k as x from t, lateral flatten(input => a) f", "t.a", "t.a"),
        ("snowflake: select object_construct(*) as x from u", "u.a u.d u.id", ""),
        ("snowflake: select $2 as x from u", "u.a? u.d? u.id?", ""),
        ("snowflake: select identifier('a') as x from u", "u.a? u.d? u.id?", ""),
        ("snowflake: select column2 as x from values (1, 2)", "", ""),
        ("postgres: select a as x from (select a::int from t) s", "t.a", ""),
        ("postgres: select max as x from (select max(a) from t) s", "t.a?", ""),
        ("postgres: select z + 1 as y, y as x from o", "o.y", ""),
        ("postgres: select (a).street as x from t", "t.a", ""),
        ("postgres: select u.to_json as x from u", "u.a u.d u.id", ""),
        ("postgres: select o.to_json as x from o", "o.*? o.to_json?", ""),
        ("postgres: select u.count as x from u", "u.", ""),
        ("postgres: select o.count as x from o", "o.count", ""),
        ("spark: select x from t lateral view explode(a) l as x", "t.a", "t.a"),
        ("spark: select explode(a) as (k, x) from t", "t.a", "t.a"),
    ],
)
def test_a_column_is_traced_to_what_feeds_it_and_what_only_filters(sql, values, filters):
    dialect, _, query = sql.rpartition(": ")
    columns, missing, _ = traced(query, dialect or "duckdb")

    trail = columns.column("x")

    assert not missing
    assert written(trail) == values
    assert (
        f"{written(trail, filters=True)} {written(columns.rows, filters=True)}".strip() == filters
    )


@pytest.mark.parametrize(
    ("sql", "names"),
    [
        ("select z from t", "z"),
        ("select sum(z) as z from t", "z"),
        ("select t.d from t, u", "d"),
        ("select 1 from t join u using (b)", "b"),
        ("select * exclude (z) from t order by y", "z y"),
        ("with s as (select a from t) select b from s", "b"),
        ("select 1 from t where a in (select z from u)", "z"),
        ("select * replace (1 as z) from t", "z"),
        ("postgres: select count(*) from t order by count", ""),
        ("postgres: select lower(a) from t group by lower", ""),
        (f"postgres: select {'z' * 63} from (select 1 as {'z' * 70}) s", ""),
        ("postgres: with recursive r(n) as (select 1) cycle n set z using y select z from r", ""),
        ("select z from o", ""),
        ("select z from t, o", ""),
        ("with unused as (select z from t) select 1", ""),
        ("select a as z from t where z > 1 group by z order by z", ""),
        ("select rowid, current_schema, t from t", ""),
        ("select struct_pack(z := a), util.mask(a) from t", ""),
        ('select "count_star()" from (select count(*) from t)', ""),
        ("select z from (select a.* from t)", ""),
        ("select z from (pivot t on a using sum(b))", ""),
        ("snowflake: select a as z from t join u on z = d, lateral flatten(z)", ""),
        ("snowflake: select my_add(day, 1, a), sysdate, numbers.nextval from t", ""),
        ("postgres: select ctid, key from t, jsonb_each(a)", ""),
        ("postgres: select t.to_json, s.row_to_json, t.count from t, (select 1 as n) s", ""),
        ("select t.to_json from t", "to_json"),
        ("select x.id from t", "x"),
        ("select t.id from t as s", "t"),
        ("select 1 from t where exists (select 1 from u where u.id = t.id and x.a)", "x"),
        ("select x.id from o", ""),
        ("select a.id, b as x, x.id from t", ""),
        ("select unnamed_subquery.a from (select a from t)", ""),
        ("select list_transform(a, x -> x.id), [y.id for y in b] from t", ""),
        ('postgres: select a collate pg_catalog."C", b::util.kind from t', ""),
        ("snowflake: select a:x.id, b[0].id, util.model!predict(a) from t", ""),
        ("spark: select _metadata.file_name, window.start from t group by window(a, '1 day')", ""),
    ],
)
def test_a_column_is_missing_only_if_no_table_can_have_it(sql, names):
    dialect, _, query = sql.rpartition(": ")

    assert [each.name for each in traced(query, dialect or "duckdb").missing] == names.split()


def test_on_postgres_a_missing_column_is_as_certain_with_its_table_as_without():
    missing = traced("select t.amount, total from t", "postgres", {"t": ["id"]}).missing

    assert [(each.name, each.caveat) for each in missing] == [("amount", ""), ("total", "")]


def test_a_digest_changes_with_the_calculation_and_not_with_its_layout():
    def digest(sql):
        return traced(sql).columns.column("x").digest

    first = digest("select (a + 1) * b as x from t")

    assert digest("WITH s AS (SELECT b, A AS y FROM t) SELECT ((s.y+1)*b) x /**/ FROM s") == first
    others = ("a + 1 * b", "(a + 2) * b", "(b + 1) * a", "(a - 1) * b", "(a + '1') * b")
    assert len({first, *(digest(f"select {each} as x from t") for each in others)}) == 6


@pytest.mark.parametrize(
    ("sql", "old", "new"),
    [
        ("select a as x from t order by b asc limit 1", "asc", "desc"),
        ("select distinct on (a) b as x from t order by a, c nulls first", "first", "last"),
        ("select l.a as x from t l join t r on l.id = r.b", "l.a", "r.a"),
        ("select l.a as x from o l, (select * from o where b) r", "l.a", "r.a"),
        ("select 1 as x, abs(a) as y from t", "abs", "sum"),
        ("select 1 as x, unnest([1, 2]) as y from t", "2]", "2, 3]"),
        ("select b as x from t left join u using (id)", "left", "inner"),
    ],
)
def test_an_edit_that_changes_the_result_changes_a_digest(sql, old, new):
    before, after = (traced(each).columns for each in (sql, sql.replace(old, new)))

    assert len({(each.column("x").digest, each.rows.digest) for each in (before, after)}) == 2


def test_sql_that_cannot_be_parsed_is_tried_once(monkeypatch):
    tried, parse = [], Dialect.parse
    monkeypatch.setattr(Dialect, "parse", lambda self, sql: tried.append(sql) or parse(self, sql))

    outline = analyse("select tried once from )", "duckdb").outline

    assert outline.reason.startswith("sluice cannot read its SQL near")
    assert len(tried) == 1


def test_a_long_union_and_a_long_chain_of_ctes_are_traced():
    union = " union all ".join(["select a as x from t"] * 1500)
    chain = ", ".join(f"s{n + 1} as (select x from s{n})" for n in range(1500))

    columns = traced(f"with s0 as ({union}), {chain} select x from s1500").columns

    assert written(columns.column("x")) == "t.a"


# Random queries, against DuckDB. Each cell holds its column's name, and expressions concatenate.

CLOSED = {"t": TABLES["t"], "u": TABLES["u"]}


def database(tables=CLOSED, changed=""):
    connection = duckdb.connect(config={"threads": 1})
    for table, columns in tables.items():
        cells = {name: f"'<{table}.{name}>' || n" for name in columns} | {"id": "n::text"}
        cells = (
            f"{c} || repeat('!', {2000 * (f'{table}.{n}' == changed)}) as {n}"
            for n, c in cells.items()
        )
        connection.sql(f"create table {table} as select {', '.join(cells)} from range(2) as r(n)")
    return connection


@pytest.fixture(scope="module")
def databases():
    """By the column whose values differ from the first one's."""
    names = (f"{table}.{name}" for table, columns in CLOSED.items() for name in columns)
    return {changed: database(changed=changed) for changed in ("", *names)}


def random_query(draw, connection):
    steps = {}

    def whole(last):
        ctes = ", ".join(f"{name} as ({sql})" for name, sql in steps.items())
        return f"with {ctes} {last}" if ctes else last

    def pick(options):
        return draw(st.sampled_from(options))

    for number in range(draw(st.integers(1, 4))):
        one, two = pick([*steps][-1:] or [*CLOSED]), pick([*steps, *CLOSED])
        own, other = (connection.sql(whole(f"select * from {n}")).columns[1:] for n in (one, two))
        x, y, z, new = pick(own), pick(own), pick(other), f"n{number}"
        keeps = f"length({pick(own)}) < 1000"
        sql = [
            f"select id, {x} || {y} as {new}, {y} from {one} where {keeps}",
            f"select *, {x} as {new}, {new} || {y} as {new}x from {one}",
            f"select id, {x} as {y}, {y} as {new} from {one}",
            f"select * exclude ({x}), {y} as {new} from {one}",
            f"select * replace ({x} || {y} as {x}) from {one}",
            f"select * rename ({x} as {new}) from {one} qualify max(length({y})) over () < 1000",
            f"select * from {one} l {pick(['', 'left', 'right', 'full'])} join {two} r using (id)",
            f"select l.*, r.{z} as {new} from {one} l join {two} r on length(r.{z}) < 1000",
            f"select id, string_agg({x}, '' order by {x}) as {new} from {one} group by id, {y}",
            f"select id, {x} from {one} union all select id, {z} from {two}",
            f"select * from {one} union all by name select * from {two}",
            f"select id, (select min(r.{z}) from {two} r) as {new} from {one}",
            f"select * from (select * from {one}) s(id, {new}) where id in (select id from {two})",
        ]
        steps[f"s{number}"] = pick(sql)
    return whole(f"select * from s{number}")


def cells_by_column(connection, sql):
    result = connection.sql(sql)
    rows = result.fetchall()
    return {n: sorted(row[at] or "" for row in rows) for at, n in enumerate(result.columns)}


@settings(max_examples=150)
@given(st.data())
def test_lineage_agrees_with_what_the_engine_computes(databases, data):
    sql = random_query(data.draw, databases[""])
    cells = partial(cells_by_column, sql=sql)
    before = cells(databases[""])
    changed = data.draw(st.sampled_from([*databases][1:]))
    after = cells(databases[changed])

    columns, missing, _ = traced(sql)
    unknown = traced(sql, tables=dict.fromkeys(CLOSED)).columns

    assert not missing
    assert [name for name, _ in columns.listed] == [*before]
    for name, trail in columns.listed[1:]:
        seen = set(re.findall("<(.*?)>", "".join(before[name])))
        fed = set(written(trail).split())
        assert seen <= fed
        assert seen == fed or "min(" in sql or "by name" in sql  # Their rows may hide a column.
        if before[name] != after[name]:
            assert changed in {f"{e.table}.{e.column}" for e in trail.edges | columns.rows.edges}
        if not re.search(r"_\d", name + sql):  # A numbered name is the engine's, not a table's.
            edges = [edge for edge in unknown.column(name).edges if not edge.only_filters]
            assert {f"{e.table}.{e.column}" for e in edges if not e.doubt} <= fed
            possible = {f"{e.table}.{e.column}" for e in edges}
            assert all(each in possible or f"{each[0]}.{ALL}" in possible for each in seen)


@given(st.data())
def test_a_column_is_called_missing_exactly_when_the_engine_misses_it(databases, data):
    sql = random_query(data.draw, databases[""])
    fewer = {name: data.draw(st.sampled_from([c, c[:-1], c[::2]])) for name, c in CLOSED.items()}
    try:
        database(fewer).sql(sql)
        refusal = ""
    except duckdb.BinderException as error:
        refusal = str(error)

    missing = traced(sql, tables=fewer).missing

    assert bool(missing) == bool(refusal), refusal
