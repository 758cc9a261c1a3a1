from collections import Counter

import pytest

from sluicegate.core.errors import Place, SluiceError
from sluicegate.pipelines.transforms.compiler import Compiler
from sluicegate.pipelines.transforms.operations import Operation
from sluicegate.pipelines.transforms.rehearsal import sample_of
from sluicegate.workspace.declarations import convert
from sluicegate.workspace.documents import parse_yaml

TABLES = """
create table sales as select * from (values
    (1, 'Miami', 10), (2, 'Miami', 30), (3, 'Tampa', null), (4, 'Tampa', 5)) t(id, store, amount);
create table orders as select * from (values (1, 'web'), (9, 'till')) t(id, store)
"""
SALES = [(1, "Miami", 10), (2, "Miami", 30), (3, "Tampa", None), (4, "Tampa", 5)]

CASES = [
    ("select: {from: s, columns: [Store, id]}", "store id", [(s, i) for i, s, _ in SALES]),
    ("select: {from: o, except: [id]}", "store", [("web",), ("till",)]),
    ("rename: {from: o, columns: {store: Sold by}}", "id Sold by", [(1, "web"), (9, "till")]),
    ("filter: {from: s, where: amount > 20 or id = 3}", "id store amount", SALES[1:3]),
    ("filter: {from: s, where: id in (select id from o)}", "id store amount", SALES[:1]),
    (
        "calculate: {from: o, columns: {id: id * 2, big: upper(store)}}",
        "id store big",
        [(2, "web", "WEB"), (18, "till", "TILL")],
    ),
    ("join: {left: s, right: o, using: [id]}", "id store amount o_store", [(*SALES[0], "web")]),
    (
        "join: {left: s, right: o, using: [id], how: right}",
        "id store amount o_store",
        [(*SALES[0], "web"), (9, None, None, "till")],
    ),
    (
        "join: {left: o, right: s, on: o.id = s.id + 5, how: left}",
        "id store s_id s_store amount",
        [(1, "web", None, None, None), (9, "till", *SALES[3])],
    ),
    ("join: {left: o, right: s, using: [id], how: anti}", "id store", [(9, "till")]),
    ("join: {left: s, right: o, using: [id], how: semi}", "id store amount", SALES[:1]),
    (
        "union: {from: [o, o, s], distinct: true}",
        "id store amount",
        [*SALES, (1, "web", None), (9, "till", None)],
    ),
    (
        "aggregate: {from: s, by: [store], columns: {total: sum(amount)}}",
        "store total",
        [("Miami", 40), ("Tampa", 5)],
    ),
    ("aggregate: {from: s, columns: {n: count(*)}}", "n", [(4,)]),
    ("distinct: {from: s, columns: [store]}", "store", [("Miami",), ("Tampa",)]),
    (
        "rank: {from: s, by: [store], order: [amount desc], top: 1}",
        "id store amount rank",
        [(*SALES[1], 1), (*SALES[3], 1)],
    ),
    ("pivot: {from: s, column: store, value: amount}", "miami tampa", [(40, 5)]),
    (
        "pivot: {from: s, by: [store], column: id, value: amount, function: count, values: [1]}",
        "store 1",
        [("Miami", 1), ("Tampa", 0)],
    ),
    (
        "unpivot: {from: o, columns: [id]}",
        "store name value",
        [("web", "id", 1), ("till", "id", 9)],
    ),
    ("sql: 'with s as (select max(id) as m from o) select m from s;'", "m", [(9,)]),
]


@pytest.fixture
def sample(shop):
    with shop.warehouse() as warehouse, warehouse.session() as session:
        session.run(TABLES)

        def sample(operation):
            text = f"s: {{read: sales}}\no: {{read: main.orders}}\nx: {{{operation}}}"
            written = parse_yaml(text + "\nunfinished: {read: nowhere}", "p.yml", strict=True)
            operations = convert(written, dict[str, Operation], Place("p.yml"))
            Compiler(operations, session, written.place).columns("x")  # Its faults have places.
            return sample_of(operations, session, "x", 20)

        yield sample


def test_each_operation(sample):
    for operation, names, rows in CASES:
        found = sample(operation)
        assert " ".join(column.name for column in found.columns).lower() == names.lower(), operation
        assert Counter(found.rows) == Counter(rows), operation


def test_a_fault_names_its_operation(sample):
    for operation, complaint in [
        ("select: {from: s, columns: [amout]}", "Did you mean 'amount'"),
        ("rename: {from: s, columns: {id: store}}", "two columns named 'store'"),
        ("filter: {from: s, where: amout > 1}", "amout"),
        ("filter: {from: s, where: id >}", "cannot read the SQL"),
        ("filter: {from: s, where: true; drop table sales}", "SQL"),
        ("filter: {from: x, where: 'true'}", "x -> x"),
        ("sql: delete from sales", "must be a select"),
        ("read: gone", "gone"),
    ]:
        with pytest.raises(SluiceError, match=rf"(?s)p\.yml:3: in 'x': .*{complaint}"):
            sample(operation)


PIPELINE = """
vars: {store: "O'Ha\\\\re"}
steps:
  joined:
    transform:
      sales: {read: sales}
      both: {calculate: {from: sales, columns: {note: "{{ vars.store }}"}}}
      paid: {filter: {from: both, where: amount > 5}}
      out: {write: {from: paid, into: raw.paid, audit: raw.paid}}
  count: {after: joined, sql: "create table n as select count(*) from {{ steps.joined.table }}"}
"""
SOURCES = (
    "sources: [{name: raw, tables: [{name: paid, columns: [{name: id, data_tests: [unique]}]}]}]"
)


def test_a_write_is_published_only_when_its_audit_passes(shop):
    shop.sql(TABLES)
    shop.write({"pipelines/p.yml": PIPELINE, "models/sources.yml": SOURCES})
    shop.sluice("pipeline run p")
    shop.sql("insert into sales values (1, 'Ocala', 99)")
    shop.sluice("pipeline run p", exit=1)
    assert shop.sql("select id, note from raw.paid order by 1") == [
        (1, "O'Ha\\re"),
        (2, "O'Ha\\re"),
    ]
    assert shop.sql("select * from n") == [(2,)]


def test_sample_shows_rows_or_sql_and_writes_nothing(duck_shop):
    duck_shop.sql(TABLES)
    duck_shop.write({"pipelines/p.yml": PIPELINE})
    lines = duck_shop.sluice("sample p joined both --limit 3").splitlines()
    assert lines[0].split() == ["id", "store", "amount", "note"]
    assert lines[-1].split() == ["3", "Tampa", "NULL", "O'Ha\\re"]
    assert len(duck_shop.sql(duck_shop.sluice("sample p joined --sql"))) == 2
    assert "Did you mean 'paid'" in duck_shop.sluice("sample p joined pad", exit=2)
    assert duck_shop.sql("select * from duckdb_tables() where table_name = 'paid'") == []


def test_wrong_wiring_is_found_before_the_run(duck_shop):
    for old, new, complaint in [
        ("from: both", "from: boht", "p.yml:8: there is no operation 'boht'. Did you mean 'both'?"),
        ("from: sales", "from: paid", "in a circle"),
        ("{filter:", "{read: a, filter:", "exactly one of"),
    ]:
        duck_shop.write({"pipelines/p.yml": PIPELINE.replace(old, new)})
        assert complaint in duck_shop.sluice("pipeline check p", exit=2)
