"""A sample equals what the run writes, also where a transform reads its own tables."""

from collections import Counter

import pytest

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import SluiceError
from sluicegate.engines.base.pool import Warehouses
from sluicegate.pipelines.runtime.planner import plan_run
from sluicegate.pipelines.transforms.rehearsal import sample_of
from sluicegate.pipelines.transforms.samples import operations_of
from support.pipelines import define

OLD = "create table main.own as select * from (values (1, 10), (2, 20)) as given (id, n)"
TRANSFORM = """
    steps:
      t:
        transform:
          back: {%s}
          new: {sql: "select * from (values (7, 2), (8, 3)) as given (n, id)"}
          first: {write: {from: new, into: main.own, %s}}
          again: {sql: "select id + 1 as id, n from main.own where id = 3"}
          second: {write: {from: again, into: main.own, mode: %s}}
          last: {write: {from: back, into: main.result}}
"""
READ = "read: main.own"
JOINED = "sql: 'with new as (select * from main.own) select new.id, o.n from new, main.own o'"
MERGE = "mode: merge, key: [id]"


def sampled(shop, pipeline, *names):
    define(shop, pipeline)
    workspace = shop.workspace()
    operations, target = operations_of(plan_run(workspace, "p", workspace.target()), "t")
    with Warehouses() as warehouses, warehouses[target].session(Cancellation()) as session:
        return [sample_of(operations, session, name, 100) for name in names]


@pytest.mark.parametrize(
    ("exists", "back", "first", "second"),
    [
        (False, READ, "mode: replace", "replace"),
        (False, READ, MERGE, "append"),
        (True, JOINED, "mode: append", "append"),
        (True, READ, MERGE, "merge, key: [id]"),
    ],
)
def test_it_has_the_rows_that_the_run_then_writes(shop, exists, back, first, second):
    if exists:
        shop.sql(OLD)
    tables = "select table_name from information_schema.tables where table_schema = 'main'"
    before = shop.sql(tables)
    samples = sampled(shop, TRANSFORM % (back, first, second), "back", "last")
    assert shop.sql(tables) == before
    assert not exists or shop.sql("select * from main.own order by 1") == [(1, 10), (2, 20)]
    shop.sluice("pipeline run p")
    written = Counter(shop.sql("select * from main.result"))
    assert [(Counter(each.rows), each.note) for each in samples] == [(written, None)] * 2


@pytest.mark.parametrize(
    ("prepare", "back", "first", "why"),
    [
        ("alter table own add more int", READ, "mode: append", "other columns or types"),
        ("create view seen as from own", "read: seen", "mode: append", "the view seen"),
        ("select 1", READ, "audit: main.own", "may hold or quarantine"),
    ],
)
def test_it_says_why_only_a_run_can_tell(duck_shop, prepare, back, first, why):
    duck_shop.sql(f"{OLD}; {prepare}")
    (sample,) = sampled(duck_shop, TRANSFORM % (back, first, "append"), "last")
    assert why in sample.note and len(sample.rows) == 2


def test_a_table_that_only_a_run_can_make_is_explained(duck_shop):
    with pytest.raises(SluiceError, match="does not exist until 'first' writes it"):
        sampled(duck_shop, TRANSFORM % (READ, "audit: main.own", "append"), "last")


def test_an_operation_that_two_writes_see_differently_says_so(duck_shop):
    duck_shop.sql(OLD)
    pipeline = (TRANSFORM % (READ, "mode: append", "append")).replace("from: new", "from: back")
    back, last = sampled(duck_shop, pipeline, "back", "last")
    assert len(back.rows) == 2 and "'last' may get others" in back.note
    assert len(last.rows) == 4 and last.note is None
