"""Tests of one relation share scans, and each still reports what it would alone."""

import subprocess
import sys

import yaml

LETTERS = "abcdefghij"


def source_tests(columns):
    tables = [{"name": "orders", "columns": columns}]
    return yaml.dump({"sources": [{"name": "raw", "schema": "main", "tables": tables}]})


def counted_orders(shop):
    """A view that counts how often it is read."""
    values = ", ".join(f"n as {name}" for name in LETTERS)
    shop.sql(f"""
        create sequence scans;
        create table stored as select {values} from generate_series(1, 9) n;
        create view orders as select * from stored where (select nextval('scans')) > 0""")


def scans(shop):
    return shop.sql("select nextval('scans') - 1")[0][0]


def test_forty_passing_tests_take_two_scans(pg_shop):
    counted_orders(pg_shop)
    tests = [
        "not_null",
        "unique",
        {"accepted_values": {"arguments": {"values": [1, 2]}, "config": {"where": "a < 3"}}},
        {"dbt_utils.accepted_range": {"arguments": {"min_value": 0}}},
    ]
    columns = [{"name": name, "data_tests": tests} for name in LETTERS]
    pg_shop.write({"models/raw.yml": source_tests(columns)})

    assert "40 passed" in pg_shop.sluice("test")
    assert scans(pg_shop) == 2


def test_identical_tests_run_once_and_keep_their_own_thresholds(pg_shop):
    counted_orders(pg_shop)
    query = "select * from {{ source('raw', 'orders') }} where a > 7 order by a limit 5"
    pg_shop.write(
        {
            "models/raw.yml": source_tests([]),
            "tests/lenient.sql": "{{ config(warn_if='>2', error_if='>2') }}\n" + query,
            "tests/relaxed.sql": "{{ config(warn_if='>3', error_if='>4') }}\n" + query,
        }
    )

    assert "2 passed" in pg_shop.sluice("test")
    assert scans(pg_shop) == 1


def test_a_broken_test_errs_alone_and_the_rest_still_share(pg_shop):
    counted_orders(pg_shop)
    columns = [{"name": name, "data_tests": ["not_null"]} for name in [*LETTERS, "missing"]]
    pg_shop.write(
        {
            "models/raw.yml": source_tests(columns),
            "tests/typo.sql": "select nothing from {{ source('raw', 'orders') }} where a is null",
        }
    )

    assert "10 passed, 2 errored" in pg_shop.sluice("test", exit=1)
    assert "nothing" in pg_shop.result("typo")["message"]
    assert scans(pg_shop) == 1


def test_an_error_in_the_data_is_that_tests_alone_even_behind_the_gate(shop):
    shop.write(
        {
            "models/m.sql": "{{ config(materialized='incremental') }} select 1 as a, 'x' as b",
            "models/m.yml": """
                models:
                  - name: m
                    columns:
                      - {name: a, data_tests: [not_null, unique]}
                      - {name: b, data_tests: [not_null]}""",
            "tests/casts.sql": "select * from {{ ref('m') }} where cast(b as integer) > 0",
        }
    )
    shop.sluice("run")
    shop.sluice("build", exit=1)

    assert shop.status("casts") == "error"
    assert shop.status("not_null_m_b") == "pass"
    assert shop.status("unique_m_a") == "fail"


def test_explain_shows_the_scan_and_why_a_test_runs_alone(pg_shop):
    counted_orders(pg_shop)
    pg_shop.write(
        {
            "models/raw.yml": source_tests([{"name": n, "data_tests": ["not_null"]} for n in "ab"]),
            "tests/lottery.sql": "select * from {{ source('raw', 'orders') }} where random() > 2",
        }
    )

    said = pg_shop.sluice("test --explain")

    assert "one scan screens 2" in said
    assert "lottery runs alone: it calls random()" in said
    assert scans(pg_shop) == 0


def test_where_nothing_is_shared_or_fails_sqlglot_is_not_imported(duck_shop):
    duck_shop.sql("create table orders as select 1 as a, 2 as b, 3 as c")
    columns = [{"name": name, "data_tests": ["not_null", "unique"]} for name in "abc"]
    duck_shop.write({"models/raw.yml": source_tests(columns)})
    command = [sys.executable, "-X", "importtime", "-m", "sluicegate", "test"]

    done = subprocess.run(command, cwd=duck_shop.root, capture_output=True, text=True)

    assert "6 passed" in done.stdout
    assert "import time" in done.stderr
    assert "sqlglot" not in done.stderr


def test_a_text_constant_from_a_cte_is_compared_as_text(pg_shop):
    pg_shop.sql("create table orders as select cast('a' as char(3)) as code, 1 a, 2 b, 3 c")
    pg_shop.write(
        {
            "models/raw.yml": source_tests(
                [{"name": n, "data_tests": ["not_null"]} for n in "abc"]
            ),
            "tests/padded.sql": """
                with x as (select code, 'a  ' as wanted from {{ source('raw', 'orders') }})
                select * from x where code <> wanted""",
        }
    )

    assert "1 failed" in pg_shop.sluice("test", exit=1)
