"""`diff --state`, and the diff in a build's summary."""

import json

ORDERS = (
    "select * from (values (1, 1, 10, 'ann@x'), (2, 1, 20, 'bob@x')) t(id, line, amount, email)"
)
HUNDREDFOLD = ORDERS.replace("10,", "1000,").replace("20,", "2000,").replace("ann@", "cy@")
UNIQUE = {"name": "id", "data_tests": ["unique"]}
HIDDEN = {"meta": {"sluice": {"samples": False}}}


def models(**queries):
    return {f"models/{name}.sql": sql for name, sql in queries.items()}


def properties(*entries, **others):
    return {"models/schema.yml": json.dumps({"models": entries, **others})}


def branch(shop, production, change, **output):
    """Build production, then point the target at another schema and change the project."""
    shop.configure(models={"+materialized": "table"})
    shop.write(production)
    shop.sluice("run --target-path production")
    shop.connect_to(shop.output | (output or {"schema": "pr"}))
    shop.write(change)


def diffs(shop, options="", **how):
    said = shop.sluice(f"diff --state production --json {options}", **how)
    return {each["name"]: each for each in json.loads(said)}


def test_keys_come_from_the_flag_the_config_a_constraint_or_a_test_that_covers_all_rows(duck_shop):
    def tested(**config):
        return {"name": "id", "data_tests": [{"unique": {"config": config}}]}

    names = ("plain", "filtered", "warned", "declared", "combined")
    combination = {"arguments": {"combination_of_columns": ["id", "line"]}}
    configured = "{{ config(unique_key=%s) }} " + ORDERS
    files = models(
        **dict.fromkeys(names, ORDERS),
        listed=configured % "['id', 'line']",
        computed=configured % repr("coalesce(id, 0), line"),
        renamed=ORDERS,
    ) | properties(
        {"name": "filtered", "columns": [tested(where="line = 2")]},
        {"name": "warned", "columns": [tested(severity="warn")]},
        {"name": "declared", "constraints": [{"type": "primary_key", "columns": ["email"]}]},
        {"name": "combined", "data_tests": [{"unique_combination_of_columns": combination}]},
        {"name": "renamed", "columns": [UNIQUE]},
    )
    files["macros/tests.sql"] = (
        "{% test unique_combination_of_columns(model, combination_of_columns) %}{% endtest %}"
    )
    branch(duck_shop, files, models(renamed=(configured % "'pos'").replace("line", "pos")))
    duck_shop.sluice("run")
    found = diffs(duck_shop)
    assert {name: diff["key"] for name, diff in found.items()} == {
        "plain": [],
        "filtered": [],
        "warned": ["id"],
        "declared": ["email"],
        "renamed": ["id"],
        "combined": ["id", "line"],
        "listed": ["id", "line"],
        "computed": ["coalesce(id, 0)", "line"],
    }
    assert found["renamed"]["notes"] == ["The key (pos) is not on both sides."]
    assert diffs(duck_shop, "-s listed --key email,line")["listed"]["key"] == ["email", "line"]
    assert "--key nope" in duck_shop.sluice("diff plain --state production --key nope", exit=2)


def test_each_kind_of_node_is_compared_or_says_why_not(shop):
    view = "{{ config(materialized='view') }} "
    inline = "{{ config(materialized='ephemeral') }} select 1 as id"
    production = models(shown=view + ORDERS, gone=ORDERS, inlined=ORDERS, unbuilt=ORDERS)
    production |= models(same=ORDERS, dropped=ORDERS, reshaped="select 1 as a, 2 as b, 3 as c")
    change = models(shown=view + HUNDREDFOLD, gone=None, inlined=inline, fresh=ORDERS, part=inline)
    branch(shop, production, change | models(reshaped="select 1 as a, 2.0 as b, 3 as d"))
    shop.sluice("run --exclude unbuilt")
    shop.sql("drop table main.dropped")
    found = diffs(shop, exit=1)
    assert {name: diff["status"] for name, diff in found.items()} == {
        "shown": "changed",
        "reshaped": "changed",
        "gone": "removed",
        "inlined": "removed",
        "fresh": "new",
        "unbuilt": "skipped",
        "same": "same",
        "dropped": "failed",
    }
    assert [*diffs(shop, "-s gone")] == ["gone"]
    said = shop.sluice("diff --state production", exit=1)
    for line in (
        "shown: 2 added, 0 changed, 2 removed (2 -> 2 rows, matched whole)",
        "amount: values differ; sum 30 -> 3,000 (100x)",
        "reshaped: 0 added, 0 changed, 0 removed",
        *("column retyped: b", "column removed: c", "column added: d", "fresh: new, with 2 rows"),
        "Not compared: unbuilt.\n  It is not built in this target.",
    ):
        assert line in said
    assert "ephemeral" in shop.sluice("diff part --state production", exit=2)
    shop.connect_to(shop.output)
    assert "name the same relation" in shop.sluice("diff same --state production", exit=1)


def test_another_duckdb_file_is_compared_once_it_is_attached(duck_shop):
    branch(duck_shop, models(orders=ORDERS), models(orders=HUNDREDFOLD), path="pr.duckdb")
    duck_shop.sluice("run")
    assert "`attach`" in duck_shop.sluice("diff --state production", exit=1)
    attach = [{"path": "shop.duckdb", "read_only": True}]
    duck_shop.connect_to(duck_shop.output | {"path": "pr.duckdb", "attach": attach})
    assert diffs(duck_shop, "--key id")["orders"]["rows"]["changed"] == 2


def test_another_postgres_database_is_not_mistaken_for_this_one(pg_shop):
    pg_shop.write(models(orders=ORDERS))
    pg_shop.sluice("run")
    pg_shop.connect_to(pg_shop.output | {"dbname": "live"})
    pg_shop.sluice("parse --target-path production")
    pg_shop.connect_to(pg_shop.output)
    assert "cannot join two databases" in pg_shop.sluice("diff --state production", exit=1)


def test_hidden_values_are_in_no_example_key_or_sum(duck_shop):
    def hiding(name, *columns):
        return {"name": name, "columns": [{"name": each} | HIDDEN for each in columns]}

    names = ("column", "keyed", "whole", "revealed")
    entries = [
        hiding("column", "amount", "email"),
        hiding("keyed", "id"),
        {"name": "whole"} | HIDDEN,
    ]
    branch(
        duck_shop,
        models(**dict.fromkeys(names, ORDERS)) | properties(*entries, hiding("revealed", "email")),
        models(**dict.fromkeys(names, HUNDREDFOLD)) | properties(*entries),
    )
    duck_shop.sluice("run")
    for form in ("", "--json"):
        said = duck_shop.sluice(f"diff column whole --state production --key id {form}")
        assert not any(value in said for value in ("@x", "1000", "3000", "3,000", "100x"))
    found = diffs(duck_shop, "--key id")
    assert [each["differing"] for each in found["column"]["columns"]] == [2, 1]
    assert found["keyed"]["columns"][0]["examples"][0] == {
        "key": None,
        "before": "10",
        "after": "1000",
    }
    assert "@x" not in str(found["revealed"])
    assert found["revealed"]["columns"][0]["after"]["sum"] == "3000"


def test_old_values_stay_hidden_when_a_column_stops_reading_a_hidden_one(duck_shop):
    select = "select id, amount, %s as contact from {{ ref('orders') }}"
    hidden = properties({"name": "orders", "columns": [{"name": "email"} | HIDDEN]})
    production = models(orders=ORDERS, child=select % "email") | hidden
    branch(duck_shop, production, models(orders=HUNDREDFOLD, child=select % "'none'"))
    duck_shop.sluice("run")
    said = duck_shop.sluice("diff child --state production --key id")
    assert "contact: 2 values differ" in said and "10 -> 1000" in said and "@x" not in said


def test_a_summary_has_the_biggest_change_first_held_rows_exposures_and_values_as_text(duck_shop):
    many = "select n as id, 'x' as note from range(100) t(n)"
    hostile = "'x' || if(n = 7, chr(10) || '```' || chr(10) || '<b>' || chr(27), '')"
    small = {"name": "amount", "data_tests": [{"accepted_values": {"arguments": {"values": [10]}}}]}
    exposures = [
        {"name": name, "type": "dashboard", "owner": {"name": "x"}, "depends_on": [f"ref('{on}')"]}
        for name, on in (("takings", "orders"), ("calm", "counted"))
    ]
    production = models(
        notes=many, orders=ORDERS, counted="select count(*) from {{ ref('notes') }}"
    )
    production |= models(broken=ORDERS) | properties(
        {"name": "notes", "columns": [UNIQUE]},
        {"name": "orders", "columns": [UNIQUE, small]},
        exposures=exposures,
    )
    branch(duck_shop, production, {})
    duck_shop.sluice("run")
    duck_shop.write(
        models(notes=many.replace("'x'", hostile), orders=HUNDREDFOLD, broken="select x")
    )
    duck_shop.sluice("build --state production --summary summary.md", exit=1)
    section = (duck_shop.root / "summary.md").read_text().partition("### Data diff")[2]
    assert section.index("orders: 0 added, 2 changed") < section.index("notes: 0 added, 1 changed")
    assert "sum 30 -> 3,000 (100x)" in section and "It is held." in section
    assert "Not compared: broken.\n  This run did not build it." in section
    assert "Exposures affected: takings.\n" in section
    assert [line for line in section.split("\n") if line.startswith("`")] == ["````text", "````"]
    assert r'id=7: "x" -> "x\n```\n<b>\u001b"' in section

    duck_shop.sluice("build -s notes --empty --state production --summary summary.md")
    assert "Rows are not compared" in (duck_shop.root / "summary.md").read_text()
    duck_shop.sluice("build -s notes --state nowhere --summary summary.md")
    assert "Data diff: not made" in (duck_shop.root / "summary.md").read_text()


def test_a_snapshot_built_afresh_is_compared_by_its_current_rows(shop):
    def rows(*values):
        listed = ", ".join(f"({id}, {v}, timestamp '2024-01-0{v}')" for id, v in values)
        return models(src=f"select * from (values {listed}) t(id, v, seen)")

    configs = {
        "checked": {"strategy": "check", "check_cols": "all", "hard_deletes": "new_record"},
        "timed": {
            "strategy": "timestamp",
            "updated_at": "seen",
            "hard_deletes": "invalidate",
            "dbt_valid_to_current": "timestamp '9999-12-31'",
            "snapshot_meta_column_names": {"dbt_valid_to": "ends", "dbt_valid_from": "starts"},
        },
    }
    snapshots = [
        {"name": name, "relation": "ref('src')", "config": config | {"unique_key": "id"}}
        for name, config in configs.items()
    ]
    shop.write(
        rows((1, 1), (2, 1), (3, 1)) | {"snapshots/s.yml": json.dumps({"snapshots": snapshots})}
    )
    shop.sluice("build")
    shop.write(rows((1, 2), (2, 1)))
    shop.sluice("build --target-path production")
    shop.connect_to(shop.output | {"schema": "pr"})
    shop.write(rows((1, 2), (2, 3)))
    shop.sluice("build")

    found = diffs(shop)

    for diff in map(found.get, configs):
        assert diff["rows"] == {"before": 2, "after": 2, "added": 0, "changed": 1, "removed": 0}
        assert (diff["key"], [c["name"] for c in diff["columns"]]) == (["id"], ["v", "seen"])
        assert "current rows" in diff["notes"][0]
