"""Any edit of a query's tree changes a digest, unless it is known to be harmless."""

import random

import pytest
from sqlglot import exp, parse_one
from sqlglot.errors import SqlglotError

from sluicegate.sql.lineage.reader import read_outline
from sluicegate.sql.lineage.tracer import trace
from sluicegate.sql.lineage.trails import CONSTANT, Columns, Rest

TABLES = {"t": ["id", "a", "b", "c"], "u": ["id", "a", "b", "c"], "o": None}
"""The columns of `o` are not known."""

DUCKDB = """
select a, b, sum(c) as x from t group by rollup (a, b) having count(*) > 1
select a, b, sum(c) as x from t group by grouping sets ((a, b), (a)), cube (id)
select a::json ->> 'userId' as x, {'Key': b} as y, c::decimal(10, 2) as z from t
select l.id from t as l where exists (select 1 as one from t as r where r.a = l.id)
select (select count(*) as n from t as r where r.a < l.a) as x from t as l
select a from t except all select b from u intersect select 'q' union select c from o order by a
select array(select id from t order by id desc nulls first) as x
select string_agg(s.a, ',') as x from (select a, b + 1 as unread from t order by b, 1) as s
select distinct on (a) b from t order by a, c limit 10 percent offset 2
select l.a as x, r.b as y from t as l asof left join u as r on l.id >= r.id semi join o using (c)
select sum(a) filter (where b > 1) over w as x from t window w as (partition by c order by id)
select lag(a ignore nulls) over (order by b rows between 2 preceding and current row) as x from t
select a from t tablesample bernoulli (10 percent) repeatable (7) qualify rank() over () = 1
with s (p, q) as materialized (select a, b from t where c in (1, 2)) select p - q as x from s
with recursive s as (select 1 as n union all select n + 1 from s where n < 5) select n from s
select * exclude (a) replace (b * 2 as b) rename (c as d) from t
select list_transform(a, (p, q) -> p - q + b) as x, [p * 2 for p in c if p > 1] as y from t
select max(columns('a.*')), #1 + 1 from t
select * from t pivot (sum(a) for b in ('p', 'q'))
select * from t unpivot include nulls (v for k in (a, b))
select v.p - v.q as x from (values (1, 'p'), (2, 'q')) as v (p, q), range(3) as r (n)
with s as (select a from t where b > 1) select f.a from query_table('s') as f, u
select l.k - r.k as x from (select 1 as k from t) as l left join (select 1 as k from u) as r on true
select case when a like 'p%' escape '!' then interval 1 day else try_cast(b as date) end from o
select r.a from elsewhere as l natural join (t as r cross join u) where l.b between 1 and 2
(select a from t order by b limit 3) union all by name (select a from u) limit 2 offset 1
"""
OTHERS = {
    "postgres": """
select a from t order by b fetch first 3 rows with ties
select e.p - e.q as x from t, lateral unnest(a, b) with ordinality as e (p, q)
select "Ab" as "Cd", percentile_cont(0.5) within group (order by b) as x from only o group by 1
""",
    "snowflake": """
select a:userId.b[0]::string as x, f.value as y from t, lateral flatten(input => b) as f
select a from t at (offset => -60) start with b = 1 connect by prior id = c
""",
    "spark": """
select /*+ repartition(3) */ k, v from t lateral view outer explode(a) e as k, v distribute by b
""",
}
CORPUS = [
    (dialect, sql)
    for dialect, text in {"duckdb": DUCKDB, **OTHERS}.items()
    for sql in text.strip().splitlines()
]
KINDS = [
    (exp.Rollup, exp.Cube),
    (exp.Union, exp.Except, exp.Intersect),
    (exp.Add, exp.Sub, exp.Mul),
    (exp.EQ, exp.LT, exp.GT, exp.GTE),
    (exp.Sum, exp.Max, exp.Count),
    (exp.Cast, exp.TryCast),
    (exp.IgnoreNulls, exp.RespectNulls),
]


def digests(sql, dialect="duckdb"):
    """Return those of the columns and the rows, and then those of the items that nothing reads."""

    def table(parts):
        if (name := parts[-1]) not in TABLES:
            return None
        listed = [(column, CONSTANT) for column in TABLES[name] or ()]
        return Columns(listed, [] if listed else [Rest()]).as_table(name, name)

    columns, _, items = trace(read_outline(sql, dialect), table, dialect)
    listed = [(name, trail.digest) for name, trail in columns.listed]
    return (listed, list(columns.rests), columns.rows.digest), {*items}


def other_values(node, key, value, names):
    """Yield what else one argument could be."""
    if isinstance(value, list) and value:
        yield from (value[:at] + value[at + 1 :] for at in range(len(value)))
    elif isinstance(value, exp.Expr):
        yield None
    elif isinstance(node, exp.Identifier):
        if key == "this":
            yield from sorted(names - {value})
            yield from [value.swapcase()] * node.quoted
    elif isinstance(value, str):
        yield value + "1"
        yield from [value.swapcase()] * isinstance(node, exp.Literal | exp.JSONPathKey)
    elif isinstance(value, int):
        yield not value if isinstance(value, bool) else value + 1
    elif isinstance(value, exp.DataType.Type):
        yield exp.DataType.Type.BIGINT


def mutants(tree, chance):
    """Yield trees that differ from it in one node or argument."""
    names = sorted({each.name for each in tree.find_all(exp.Identifier)} | {"other"})
    for at, node in enumerate(tree.walk()):
        if is_only_a_label(node):
            continue
        for key, value in node.args.items():
            some = set(chance.sample(names, min(3, len(names))))
            for n, _ in enumerate([*other_values(node, key, value, some)]):
                own = [*(copy := tree.copy()).walk()][at]
                own.set(key, [*other_values(own, key, own.args[key], some)][n])
                yield copy
        for kind in (k for kinds in KINDS if type(node) in kinds for k in kinds):
            own = [*(copy := tree.copy()).walk()][at]
            new = own.replace(kind(**own.args))
            yield new if own is copy else copy


def is_only_a_label(node):
    return bool(isinstance(node, exp.TableAlias) or isinstance(node.parent, exp.TableAlias))


def is_harmless(tree, mutant):
    """Whether it only drops a table's name or alias, or renames a column within the query."""

    def bare(tree):
        tree = tree.copy()
        for node in [*tree.find_all(exp.Column, exp.TableAlias, exp.Alias)]:
            if isinstance(node, exp.Column):
                node.set("table", None)
            elif isinstance(node, exp.TableAlias):
                node.pop()
            elif node.parent_select and node.parent_select.parent:
                node.replace(node.this)
        return tree

    qualified = [sum(bool(c.table) for c in each.find_all(exp.Column)) for each in (tree, mutant)]
    is_pointed_elsewhere = qualified[0] == qualified[1] and [
        c.table for c in tree.find_all(exp.Column)
    ] != [c.table for c in mutant.find_all(exp.Column)]
    return not is_pointed_elsewhere and bare(tree) == bare(mutant)


@pytest.mark.parametrize(("dialect", "sql"), CORPUS)
def test_an_edit_of_any_node_or_argument_changes_a_digest(dialect, sql):
    tree = parse_one(sql, dialect)
    sql, missed, seen = tree.sql(dialect), [], set()
    tree, original = parse_one(sql, dialect), digests(sql, dialect)

    for mutant in mutants(tree, random.Random(1)):
        try:
            edited = mutant.sql(dialect)
            mutant = parse_one(edited, dialect)
        except (SqlglotError, AttributeError, TypeError, IndexError, KeyError, ValueError):
            continue  # It is no SQL.
        if mutant.sql(dialect) != sql and edited not in seen:
            seen.add(edited)
            if digests(edited, dialect) == original and not is_harmless(tree, mutant):
                missed.append(edited)

    assert len(seen) > 5
    assert missed == []


@pytest.mark.parametrize(
    ("sql", "old", "new"),
    [
        ("select a from t l where exists (from t r where r.a = l.id)", "r.a = l", "l.a = r"),
        ("select (select count(*) from o r where r.a < l.a) x from o l", "r.a < l", "l.a < r"),
        ("select string_agg(a) x from (select a from t order by b)", "by b", "by b desc"),
        ("select a.userId as x from t", "userId", "userid"),
        ("select to_json(s) as x from (select a as p from t) s", "as p", "as q"),
        ("select p as x from t, unnest(a) e (p, q)", "select p", "select q"),
        ("select l.p as x from t, unnest(a) l (p), unnest(a) r (p)", "l.p", "r.p"),
        ("select distinct * from (select * exclude (a) from o)", "(a)", "(b)"),
    ],
)
def test_these_edits_change_the_digest_of_a_column_or_of_the_rows(sql, old, new):
    assert digests(sql)[0] != digests(sql.replace(old, new))[0]


@pytest.mark.parametrize(("dialect", "sql"), CORPUS)
def test_layout_comments_and_the_case_of_keywords_change_no_digest(dialect, sql):
    tree = parse_one(sql, dialect)
    tree.add_comments(["why"])

    assert digests(tree.sql(dialect, pretty=True), dialect) == digests(
        parse_one(sql, dialect).sql(dialect).replace("SELECT", "select"), dialect
    )


@pytest.mark.parametrize(
    ("sql", "same"),
    [
        ("select a from t", "with s as (select * from t), n as (select 1) select s.A from s"),
        (
            "with s as (select a + 1 p from t) select p x from s",
            "from (select (a)+1 q from T) select q x",
        ),
        (
            "select l.a from t l join u r on l.b = r.b",
            "select t.a from t inner join u on t.b = u.b",
        ),
        (
            "select a from t left join u using (a) order by a",
            "SELECT A FROM T LEFT OUTER JOIN U USING (A) ORDER BY A ASC",
        ),
        (
            "select my(a) over (order by b rows 1 preceding) x, extract(year from c) y from t",
            "SELECT MY(A) OVER (ORDER BY B ROWS 1 PRECEDING) X, EXTRACT(YEAR FROM C) Y FROM T",
        ),
    ],
)
def test_names_of_ctes_and_aliases_and_words_that_go_without_saying_change_no_digest(sql, same):
    assert digests(sql) == digests(same)


def test_a_new_column_changes_no_other_digest():
    sql = "select l.a {} from t l join u r using (id) where l.b > 1 order by 1"
    (listed, _, rows), _ = digests(sql.format(""))
    (more, _, later_rows), _ = digests(sql.format(', (select 1 limit 1) as "New", r.* exclude (a)'))

    assert (more[:1], later_rows) == (listed, rows)
