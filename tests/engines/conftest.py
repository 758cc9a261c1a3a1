"""Here a test that takes `shop` runs on every engine, or on what stands in for it."""

import os
import uuid
from contextlib import ExitStack

import psycopg
import pytest

from support import engines
from support.databricks import OnSail, OnSpark, databricks_warehouse
from support.drivers import DatabricksConnection
from support.engines import Depot
from support.redshift import like_redshift
from support.snowflake import snowflake_account

LOCAL = ("duckdb", "postgres", "redshift")
SERVED = ("spark", "delta", "databricks", "snowflake")


def pytest_generate_tests(metafunc):
    given = (mark.args[0] for mark in metafunc.definition.iter_markers("parametrize"))
    if "engine_name" not in metafunc.fixturenames or any("engine_name" in each for each in given):
        return
    only = metafunc.definition.get_closest_marker("only_on")
    gaps = {k: v for gap in metafunc.definition.iter_markers("gap") for k, v in gap.kwargs.items()}

    def marks(name):
        yield from [pytest.mark.slow] * (name not in LOCAL)
        yield from [pytest.mark.xfail(reason=gaps.get(name))] * (name in gaps)

    names = only.args if only else LOCAL + SERVED
    metafunc.parametrize("engine_name", [pytest.param(n, marks=list(marks(n))) for n in names])


@pytest.fixture
def shop(request, engine_name, tmp_path):
    shop = Depot(tmp_path, request.getfixturevalue(f"{engine_name}_output"))
    with shop.warehouse() as warehouse, warehouse.session() as session:
        schema = session.engine.relation(None, None, "")
        session.create_schema(schema.database, schema.schema)
    return shop


def unique_name():
    return f"sluice_test_{uuid.uuid4().hex[:10]}"


@pytest.fixture(scope="session")
def spark_url(tmp_path_factory):
    if given := os.environ.get("TEST_SPARK_REMOTE"):  # Saves its start while you work on a test.
        yield given
        return
    with engines.spark_connect_server(tmp_path_factory.mktemp("spark")) as url:
        yield url


@pytest.fixture
def spark_output(spark_url):
    parameters = {"spark.remote": f"{spark_url}/;session_id={uuid.uuid4()}"}
    return {"type": "spark", "schema": unique_name(), "server_side_parameters": parameters}


@pytest.fixture(scope="session")
def delta_url(tmp_path_factory):
    with engines.delta_server(tmp_path_factory.mktemp("delta")) as url:
        yield url


@pytest.fixture
def delta_output(delta_url, tmp_path):
    parameters = {
        "spark.remote": f"{delta_url}/;session_id={uuid.uuid4()}",  # Each has its own catalog.
        "spark.sql.sources.default": "delta",
        "spark.sql.warehouse.dir": str(tmp_path / "warehouse"),
    }
    return {"type": "spark", "schema": "main", "server_side_parameters": parameters}


@pytest.fixture
def databricks(engine_name, request, tmp_path_factory, monkeypatch):
    monkeypatch.setattr("databricks.sql.connect", DatabricksConnection)
    if engine_name == "databricks_on_spark":
        stand_in = databricks_warehouse(OnSpark, request.getfixturevalue("spark_url"))
    else:
        settings = {
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
            "spark.sql.sources.default": "delta",
        }
        stand_in = databricks_warehouse(OnSail, request.getfixturevalue("delta_url"), **settings)
    with stand_in as warehouse:
        yield warehouse


@pytest.fixture
def databricks_output(databricks):
    return databricks.output | {"schema": "main"}


@pytest.fixture
def databricks_on_spark_output(databricks):
    return databricks.output | {"schema": unique_name()}


@pytest.fixture(scope="session")
def snowflake_address(tmp_path_factory):
    with engines.snowflake_emulator(tmp_path_factory.mktemp("snowflake")) as address:
        yield address


@pytest.fixture
def account(snowflake_address):
    with snowflake_account(snowflake_address) as account:
        yield account


@pytest.fixture
def snowflake_output(account):
    login = {"type": "snowflake", "account": "shop", "user": "analyst", "password": "unused"}
    return account.address | login | {"database": unique_name(), "schema": "shop"}


@pytest.fixture
def redshift_output(postgres_output, monkeypatch):
    return like_redshift(postgres_output, monkeypatch)


@pytest.fixture
def connect(postgres, postgres_output):
    """Connects to the Postgres database as another program would."""
    with ExitStack() as stack:
        settings = postgres | {"dbname": postgres_output["dbname"], "autocommit": True}
        yield lambda: stack.enter_context(psycopg.connect(**settings))
