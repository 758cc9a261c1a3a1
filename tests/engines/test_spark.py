"""What is particular to Spark."""

import subprocess
import sys
import threading

import pytest

from sluicegate.core.cancellation import Cancellation
from sluicegate.core.errors import Cancelled
from sluicegate.engines.base.pool import Warehouse
from sluicegate.engines.spark import driver
from support.engines import sent, spark_environment
from support.servers import free_port

ON_SPARK = pytest.mark.only_on("spark")
KILLED = """
import os, re, sys
from sluicegate.cli.main import cli
from sluicegate.engines.spark.session import SparkSession

send = SparkSession._send_one
SparkSession._send_one = lambda self, sql: (
    os.kill(os.getpid(), 9) if re.search(sys.argv[1], sql) else send(self, sql)
)
cli(sys.argv[2].split())
"""


def killed_before(statement, shop, command="run"):
    arguments = [sys.executable, "-c", KILLED, statement, command]
    done = subprocess.run(arguments, cwd=shop.root, check=False)
    assert done.returncode == -9


def model(shop, config, select):
    shop.write({"models/orders.sql": f"{{{{ config({config}) }}}} {select}"})


@ON_SPARK
def test_after_a_kill_within_a_swap_the_next_run_restores_the_rows(shop):
    model(shop, "materialized='table'", "select 1 as id")
    shop.sluice("run")
    model(shop, "materialized='table'", "select 2 as id")
    killed_before(r"_sluice_new_\S+ rename to", shop)
    assert "orders" not in shop.tables()
    model(shop, "materialized='table'", "select no_such_column")
    shop.sluice("run", exit=1)
    assert (shop.sql("select id from @orders"), shop.tables()) == ([(1,)], ["orders"])


@ON_SPARK
def test_after_a_kill_within_an_overwrite_the_next_run_finishes_it(shop):
    config = "materialized='incremental', incremental_strategy='insert_overwrite', partition_by='p'"
    model(shop, config, "select 'a' as p, 1 as id union all select 'b', 2")
    shop.sluice("run")
    model(shop, config, "select 'b' as p, 3 as id")
    killed_before("^insert overwrite", shop)
    shop.sql("alter table @orders drop partition (p = 'b')")  # As an overwrite begins by doing.
    model(shop, config, "select no_such_column")
    shop.sluice("run", exit=1)
    assert shop.sql("select p, id from @orders order by 1") == [("a", 1), ("b", 3)]
    assert shop.tables() == ["orders"]


@ON_SPARK
def test_after_a_kill_between_rows_and_their_record_no_file_is_loaded_twice(shop):
    steps = "steps: {s: {load: {from: 'in/*.csv', into: orders, mode: append}}}"
    shop.write({"pipelines/p.yml": steps, "in/1.csv": "id\n1\n"})
    shop.sluice("pipeline run p")
    shop.write({"in/2.csv": "id\n2\n"})
    killed_before("_sluice_ended", shop, "pipeline run p")
    assert shop.sql("select count(*) from @orders") == [(2,)]
    shop.sluice("pipeline run p")
    assert shop.sql("select id from @orders order by 1") == [(1,), (2,)]


@ON_SPARK
def test_a_row_that_moves_leaves_its_old_partition(shop):
    config = "materialized='incremental', unique_key='id', partition_by='p'"
    for partition in "ab":
        model(shop, config, f"select 1 as id, '{partition}' as p")
        shop.sluice("run")
    assert shop.sql("select id, p from @orders") == [(1, "b")]


@ON_SPARK
def test_values_stay_in_their_columns_when_a_partition_column_comes_first(shop):
    shop.configure(seeds={"+partition_by": "p"})
    model(shop, "materialized='table', partition_by='p'", "select * from {{ ref('places') }}")
    shop.write(
        {
            "seeds/places.csv": "p,name\na,b\n",
            "models/p.yml": """
                models:
                  - name: orders
                    config: {contract: {enforced: true}}
                    columns: [{name: p, data_type: string}, {name: name, data_type: string}]
            """,
        }
    )
    shop.sluice("build")
    assert shop.sql("select p, name from @orders") == [("a", "b")]


@ON_SPARK
def test_python_models_configs_and_descriptions(shop, monkeypatch):
    shop.configure(models={"+persist_docs": {"relation": True, "columns": True}})
    shop.write(
        {
            "models/numbers.sql": "select 1 as id, 2 as n",
            "models/doubled.py": """
                def model(dbt, session):
                    dbt.config(materialized="table", file_format="orc", tblproperties={"team": "a"})
                    return dbt.ref("numbers").selectExpr("id * 2 as id")
            """,
            "models/p.yml": """
                models:
                  - {name: numbers, description: "It's", columns: [{name: id, description: One}]}
                  - {name: doubled, description: Twice, columns: [{name: id, description: Two}]}
            """,
        }
    )
    statements = sent(monkeypatch, shop)
    shop.sluice("run")
    assert sum(sql.startswith("show tables") for sql in statements) == 2
    assert shop.sql("select id from @doubled") == [(2,)]
    view, table = (set(shop.sql(f"describe extended @{name}")) for name in ("numbers", "doubled"))
    assert {("id", "int", "One"), ("Comment", "It's", "")} <= view
    assert {("id", "int", "Two"), ("Comment", "Twice", ""), ("Provider", "orc", "")} <= table
    assert ("Table Properties", "[team=a]", "") in table


@pytest.mark.only_on("delta")
def test_a_delta_table_is_published_at_its_location(shop, tmp_path):
    model(shop, f"materialized='table', location_root='{tmp_path}/lake'", "select 1 as id")
    shop.sluice("run")
    assert [path.name for path in (tmp_path / "lake").iterdir()] == ["orders"]
    assert (tmp_path / "lake/orders/_delta_log").is_dir()


@pytest.mark.only_on("delta", "databricks")
@pytest.mark.gap(delta="the Delta server keeps a table's columns when it replaces it")
def test_a_delta_table_gains_a_column(shop):
    for select in ("select 1 as id", "select 1 as id, 2 as n"):
        model(shop, "materialized='table'", select)
        shop.sluice("run")
    assert shop.sql("select * from @orders") == [(1, 2)]


ENDLESS = "select max(hash(id)) from range(0, 1000000000000000, 1, 2)"
# Its tasks look for a cancel only between the rows of the outermost table.
UNSTOPPABLE = (
    "select /*+ broadcast(b, c, d) */ max(hash(a.id, b.id, c.id, d.id))"
    " from range(0, 100000, 1, 2) a, range(9999) b, range(9999) c, range(9999) d"
)


def cancel(warehouse, sql, after):
    cancellation = Cancellation()
    with pytest.raises(Cancelled), warehouse.session(cancellation) as session:
        threading.Timer(after, cancellation.cancel, ["enough"]).start()
        session.query(sql)
    with warehouse.session() as session:  # Both cores were taken, so this shows that one is free.
        assert session.value("select count(*) from range(3)") == 3


@ON_SPARK
def test_cancelling_on_a_shared_server_ends_the_tasks_and_says_that_it_cannot_be_sure(shop):
    warnings = []
    with Warehouse(shop.warehouse().engine, warnings.append) as warehouse:
        cancel(warehouse, ENDLESS, after=3)
    assert ["Its tasks may go on" in each for each in warnings] == [True]


@pytest.mark.slow
def test_our_own_spark_is_stopped_only_if_cancelled_tasks_do_not_end(duck_shop, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", spark_environment()[1]["SPARK_LOCAL_IP"])
    monkeypatch.setattr(driver, "GRACE", 5)
    parameters = {"spark.master": "local[2]", "spark.sql.catalogImplementation": "in-memory"}
    duck_shop.connect_to({"type": "spark", "schema": "a", "server_side_parameters": parameters})
    warnings = []
    with Warehouse(duck_shop.warehouse().engine, warnings.append) as warehouse:
        cancel(warehouse, ENDLESS, after=0.1)  # While the first query is still planned.
        cancel(warehouse, ENDLESS, after=2)
        assert warnings == []
        with warehouse.session(), warehouse.session() as session:
            java = session.spark.sparkContext._gateway.proc
        cancel(warehouse, UNSTOPPABLE, after=8)
        assert warnings == ["The cancelled query's tasks did not end, so Spark was stopped."]
        assert java.poll() is not None


@pytest.mark.slow
def test_our_own_spark_stops_although_its_warm_up_cannot_end(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_IP", spark_environment()[1]["SPARK_LOCAL_IP"])
    monkeypatch.setattr(driver, "_WARM_UP", ENDLESS)
    with driver.Driver.shared(tmp_path, {"spark.sql.catalogImplementation": "in-memory"}) as own:
        java = own.spark.sparkContext._gateway.proc
    assert java.poll() is not None


def test_a_server_that_is_not_there_is_named_without_its_token(duck_shop):
    address = f"sc://127.0.0.1:{free_port()}"
    parameters = {"spark.remote": f"{address}/;user_id=hidden"}
    duck_shop.connect_to({"type": "spark", "schema": "a", "server_side_parameters": parameters})
    said = duck_shop.sluice("debug", exit=1)
    assert f"cannot use Spark at {address}:" in said
    assert "hidden" not in said
