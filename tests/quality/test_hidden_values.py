"""The values of a column with `samples: false` appear in no error, and under no other name."""

import json

import pytest
import yaml

HIDDEN = {"name": "note", "config": {"meta": {"sluice": {"samples": False}}}}
TESTED = {"name": "v", "data_tests": [{"accepted_values": {"arguments": {"values": ["a"]}}}]}
TABLE = "{{ config(materialized='table') }}"


def declare(shop, *, sources=("raw",), models=()):
    tables = [{"name": "people", "columns": [HIDDEN]}, {"name": "people"}]
    listed = [
        {"name": n, "schema": "main", "tables": [t]} for n, t in zip(sources, tables, strict=False)
    ]
    shop.write({"models/p.yml": yaml.dump({"sources": listed, "models": list(models)})})


@pytest.mark.parametrize(
    "value", ["12 PRIVATE Road\nPRIVATE town", 'a "b" PRIVATE', "it''s PRIVATE"]
)
def test_no_error_quotes_it_however_it_is_written(shop, value):
    shop.sql(f"create table main.people as select '{value}' as note")
    declare(shop)
    casts = [
        "note::int",
        "note::date",
        "note::json",
        "error('bad ' || note)",
        "strptime(note, '%Y')",
    ]
    for number, cast in enumerate(casts):
        select = f"select {cast} as v from {{{{ source('raw', 'people') }}}}"
        shop.write({f"models/m{number}.sql": TABLE + select})

    said = shop.sluice("run", exit=1)

    assert "PRIVATE" not in said
    assert "Could not convert string '…' to INT32" in said or 'for type integer: "…"' in said


def test_nor_does_the_error_of_a_seed(duck_shop):
    seed = {"name": "s", "config": {"column_types": {"note": "int"}}, "columns": [HIDDEN]}
    duck_shop.write({"seeds/s.csv": "note\nPRIVATE\n", "seeds/s.yml": yaml.dump({"seeds": [seed]})})

    assert "'…' does not fit 'note'" in duck_shop.sluice("seed", exit=1)


def test_it_is_hidden_in_a_second_source_on_its_table_and_where_a_hook_copies_it(duck_shop):
    duck_shop.sql("create table people as select 'PRIVATE' as note")
    models = [{"name": name, "columns": [TESTED]} for name in ("twin", "target")]
    declare(duck_shop, sources=("raw", "again"), models=models)
    hook = 'update {{ ref("target") }} set v = (select max(note) from {{ this }})'
    duck_shop.write(
        {
            "models/twin.sql": "select note as v from {{ source('again', 'people') }}",
            "models/target.sql": TABLE + "select 'a' as v",
            "models/copier.sql": f"{{{{ config(post_hook='{hook}') }}}}"
            "select note from {{ source('raw', 'people') }}",
        }
    )
    duck_shop.sluice("run")

    said = duck_shop.sluice("test", exit=1)

    assert "2 failed" in said
    assert "PRIVATE" not in said


PEOPLE = "{{ source('raw', 'people') }}"
PASTED = (
    f"{{% set found = run_query('select note from ' ~ {PEOPLE[3:-3]}) %}}"
    "{% set note = found[0][0] if execute %}"
)


def kept(shop):
    """All that sluice has written for itself, in lower case."""
    files = [each for each in (shop.root / ".sluice").rglob("*") if each.is_file()]
    return "".join(each.read_bytes().decode(errors="replace") for each in files).lower()


def test_show_prints_it_as_asked_and_keeps_no_copy(duck_shop):
    duck_shop.sql("create table people as select 'Zanzibar' as note")
    declare(duck_shop)
    duck_shop.write({"models/m.sql": PASTED + "select '{{ note }}' as v"})
    duck_shop.write({"pipelines/p.yml": "steps: {look: {dbt: {command: show -s m}}}"})

    for command in (
        "show -s m",
        f'show --inline "select * from {PEOPLE}" --output json',
        "compile -s m",
        "run --debug",
    ):
        assert "Zanzibar" in duck_shop.sluice(command)
    assert "Zanzibar" not in duck_shop.sluice("pipeline run p")
    assert "zanzibar" not in kept(duck_shop)


def test_sql_that_it_was_pasted_into_is_neither_shown_nor_stored(duck_shop):
    duck_shop.sql("create table people as select 'Zanzibar' as note")
    declare(duck_shop)
    duck_shop.write(
        {
            "models/refused.sql": TABLE + PASTED + "select '{{ note }}'::int as v",
            "models/unknown.sql": TABLE + PASTED + "select {{ note | lower }}_id as v",
            "models/broken.sql": PASTED + "select {{ {}[note].x if execute }}",
            "models/inlined.sql": "{{ config(materialized='ephemeral') }}"
            + (PASTED + "select '{{ note }}' as v"),
            "tests/own.sql": PASTED + f"select 1 from {PEOPLE} where note = '{{{{ note }}}}'",
            "tests/below.sql": "select 1 from {{ ref('inlined') }}",
            "tests/harmless.sql": PASTED + f"select 1 as harmless from {PEOPLE}",
        }
    )
    duck_shop.sluice("run -s inlined")

    said = duck_shop.sluice("build --no-gate --summary s.md --exclude-resource-type test", exit=1)
    said += duck_shop.sluice("test", exit=1)
    said += duck_shop.sluice("test --log-format json", exit=1)

    assert "Could not convert string '…' to INT32" in said
    assert "select 1 as harmless" in said
    everything = said + (duck_shop.root / "s.md").read_text() + kept(duck_shop)
    assert "zanzibar" not in everything.lower()
    assert "Zanzibar" in duck_shop.result("own")["compiled_code"]


@pytest.mark.parametrize(
    "select",
    [
        f"select * from (pivot {PEOPLE} on note using sum(n) group by id)",
        PASTED + f'select id, n as "{{{{ note }}}}" from {PEOPLE}',
    ],
)
def test_a_column_that_is_named_after_it_is_not_named(duck_shop, select):
    duck_shop.sql("create table people as select 1 as id, 'Zanzibar' as note, 1 as n")
    watched = {"meta": {"sluice": {"monitor": True}}}
    declare(duck_shop, models=[{"name": "below", "config": watched}])
    strict = "{{ config(materialized='incremental', on_schema_change='fail') }}"
    star = "select * from {{ ref('wide') }}"
    duck_shop.write(
        {
            "models/wide.sql": TABLE + select,
            "models/below.sql": "{{ config(materialized='table', alias=var('as', 'below')) }}"
            + star,
            "models/strict.sql": strict + star,
        }
    )
    said = duck_shop.sluice("run --vars 'as: earlier' --target-path before")
    said += duck_shop.sluice("run") + duck_shop.sluice("monitor")
    duck_shop.sql("update people set note = 'Zanzibar Town'")

    said += duck_shop.sluice("run", exit=1)
    for command in ("monitor", "diff --state before", "diff --state before --json"):
        said += duck_shop.sluice(command)
    duck_shop.sluice("docs generate")

    assert "'…' is new" in said
    assert "column added: …" in said
    catalog = (duck_shop.root / "target/catalog.json").read_text()
    page = (duck_shop.root / "target/index.html").read_text()
    assert "zanzibar" not in (said + catalog + page + kept(duck_shop)).lower()
    assert [*json.loads(catalog)["nodes"]["model.shop.below"]["columns"]] == ["id"]
