"""The values of a column with `samples: false` appear in no error, and under no other name."""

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
