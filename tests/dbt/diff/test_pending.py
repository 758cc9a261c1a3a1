"""`diff --held` and `diff --version` say what `release` and `rollback` then do."""

import json
from collections import Counter

import pytest

POSITIVE = """
    {% test positive(model) %} select * from {{ model }} where amount < 0 {% endtest %}
"""
BATCHES = {
    1: "(1, 10, 'a'), (2, 20, 'a'), (3, 30, 'b')",
    2: "(2, -5, 'c'), (4, 40, 'a')",
    3: "(1, 11, 'd'), (5, 50, 'b')",
}
ROWS = f"select * from (values {{{{ {BATCHES}[var('day', 1)] }}}}) t(id, amount, part)"
INCREMENTAL = "materialized='incremental', incremental_strategy="
CONFIGS = {
    "whole": "materialized='table'",
    "shown": "materialized='view'",
    "appended": INCREMENTAL + "'append'",
    "replaced": INCREMENTAL + "'delete+insert', unique_key='id'",
    "partly": INCREMENTAL + "'merge', unique_key='id', merge_update_columns=['amount']",
    "overwritten": INCREMENTAL + "'insert_overwrite', partition_by='part'",
}
SNAPSHOT = (
    "{% snapshot kept %} {{ config(unique_key='id', strategy='check', check_cols='all') }} "
    f"{ROWS} {{% endsnapshot %}}"
)


def write(shop, *, tested):
    files = {f"models/{n}.sql": f"{{{{ config({c}) }}}} {ROWS}" for n, c in CONFIGS.items()}
    tests = {"data_tests": ["positive"] * tested}
    properties = {
        "models": [{"name": name} | tests for name in CONFIGS],
        "snapshots": [{"name": "kept"} | tests],
    }
    shop.write(files | {"snapshots/kept.sql": SNAPSHOT, "macros/positive.sql": POSITIVE})
    shop.write({"models/schema.yml": json.dumps(properties), "sluice.yml": "versions: {keep: 5}"})


def foretells(shop, name, option, command, *, exit=0):
    """Check a diff against what the command then does to the table, and return it."""
    table, tables = name.rpartition(".")[2], shop.tables()
    select = f"select * from main.{table}"
    before = shop.sql(select) if table in tables else []
    (diff,) = json.loads(shop.sluice(f"diff {name} {option} --json"))
    assert shop.tables() == tables
    assert not before or Counter(shop.sql(select)) == Counter(before)
    shop.sluice(f"{command} --reason asked", exit=exit)
    after, rows = shop.sql(select), diff["rows"]
    assert (rows["before"], rows["after"]) == (len(before), len(after)), name
    assert rows["added"] + rows["changed"] == (Counter(after) - Counter(before)).total(), name
    assert rows["removed"] + rows["changed"] == (Counter(before) - Counter(after)).total(), name
    for column in (each for each in diff["columns"] if each["name"] == "amount"):
        assert int(column["after"]["sum"]) == sum(row[1] for row in after)
    return diff


def test_held_foretells_a_release_for_each_materialization(shop):
    write(shop, tested=True)
    shop.sluice("build")
    shop.sluice("build --vars 'day: 2'", exit=1)
    diffs = {n: foretells(shop, n, "--held", f"release {n}") for n in [*CONFIGS, "kept"]}
    assert [each["name"] for each in diffs["partly"]["columns"]] == ["amount"]
    assert diffs["replaced"]["columns"][0]["examples"] == [
        {"key": ["2"], "before": "20", "after": "-5"}
    ]
    assert "'whole' is not held" in shop.sluice("diff whole --held", exit=2)


@pytest.mark.parametrize("has_table", [True, False])
def test_held_includes_the_runs_that_wait_behind_the_hold(duck_shop, has_table):
    write(duck_shop, tested=True)
    build = "build -s appended kept --vars 'day: {}'"
    if has_table:
        duck_shop.sluice(build.format(1))
    for day in (2, 3):
        duck_shop.sluice(build.format(day), exit=1)
    for name in ("appended", "kept"):
        diff = foretells(duck_shop, name, "--held", f"release {name}")
        assert "includes 1 other held run" in diff["notes"][-1]


def test_held_says_what_a_release_refuses_and_that_it_runs_no_hooks(duck_shop):
    rows = "select * from (values (1, 5), ({{ var('id', 2) }}, {{ var('n', 1) }})) t(id, amount)"
    config = INCREMENTAL + "'merge', unique_key='id', post_hook='update {{ this }} set id = id'"
    duck_shop.write(
        {
            "macros/positive.sql": POSITIVE,
            "models/orders.sql": f"{{{{ config({config}) }}}} {rows}",
            "models/schema.yml": "models: [{name: orders, data_tests: [positive]}]",
        }
    )
    duck_shop.sluice("build")
    duck_shop.sluice("build --vars 'n: -1'", exit=1)
    assert "hooks may change the rows" in duck_shop.sluice("diff orders --held")
    duck_shop.sluice("discard orders")
    duck_shop.sluice("build --vars 'id: 1'", exit=1)
    assert "repeat 1 value(s) of the key" in duck_shop.sluice("diff orders --held", exit=1)


def test_held_foretells_microbatches_a_custom_strategy_and_a_load(duck_shop):
    batches = INCREMENTAL + "'microbatch', event_time='dt', begin='2024-01-01', batch_size='day'"
    duck_shop.write(
        {
            "macros/positive.sql": POSITIVE,
            "sluice.yml": "versions: {keep: 2}",
            "macros/twice.sql": """
                {% macro get_incremental_twice_sql(given) %}
                  insert into {{ given.target_relation }}
                  select batch.* from {{ given.temp_relation }} as batch cross join range(2)
                {% endmacro %}
            """,
            "models/custom.sql": f"{{{{ config({INCREMENTAL}'twice') }}}} {ROWS}",
            "models/daily.sql": f"{{{{ config({batches}) }}}} "
            f"select *, timestamp '2024-01-01 12:00' as dt from ({ROWS})",
            "models/schema.yml": """
                models: [{name: custom, data_tests: &t [positive]}, {name: daily, data_tests: *t}]
                sources: [{name: raw, schema: main, tables: [{name: loaded, data_tests: *t}]}]
            """,
            "pipelines/load.yml": """
                steps:
                  orders:
                    load: {from: in.csv, into: main.loaded, mode: merge, key: id, audit: raw.loaded}
            """,
        }
    )
    window = "--event-time-start 2024-01-01 --event-time-end 2024-01-02"
    for day, rows in ((1, "1,10\n2,20\n"), (2, "2,-5\n3,30\n")):
        duck_shop.write({"in.csv": f"id,amount\n{rows}"})
        duck_shop.sluice("pipeline run load", exit=day - 1)
        duck_shop.sluice(f"build -s custom daily {window} --vars 'day: {day}'", exit=day - 1)
    assert foretells(duck_shop, "custom", "--held", "release custom")["rows"]["added"] == 4
    assert foretells(duck_shop, "daily", "--held", "release daily")["rows"]["removed"] == 3
    diff = foretells(duck_shop, "raw.loaded", "--held", "release raw.loaded")
    assert (diff["key"], diff["rows"]["changed"]) == (["id"], 1)
    diff = foretells(duck_shop, "raw.loaded", "--version 1", "rollback source:raw.loaded --to 1")
    assert (diff["rows"]["before"], diff["rows"]["after"]) == (3, 2)


def test_version_foretells_a_rollback_in_both_directions(shop):
    write(shop, tested=False)
    for day in (1, 2, 3):
        shop.sluice(f"build --vars 'day: {day}'")
    moves = [(name, 1) for name in [*CONFIGS, "kept"]] + [("replaced", 3), ("appended", 2)]
    for name, to in moves:
        diff = foretells(shop, name, f"--version {to}", f"rollback {name} --to {to}")
        assert diff["status"] == "changed"
    assert "is the published one" in shop.sluice("diff whole --version 1", exit=2)
    assert "version 9 of whole is not kept" in shop.sluice("diff whole --version 9", exit=2)
    shop.sql("delete from main.whole where id = 1")
    assert "something else has written" in shop.sluice("diff whole --version 2", exit=1)
