"""No page has a hidden value that became SQL, or the name of a column."""

import json

WIDE = "model.shop.wide"
PROPERTIES = """
    sources:
      - name: raw
        schema: main
        tables: [{name: people, columns: [{name: note, meta: {sluice: {samples: false}}}]}]
"""


def test_pages_leave_out_pasted_sql_and_a_pivots_names(serve, duck_shop):
    duck_shop.sql("create table people as select 1 as id, 'Zanzibar' as note")
    duck_shop.write(
        {
            "models/p.yml": PROPERTIES,
            "models/wide.sql": "{{ config(materialized='table') }} select * from"
            " (pivot {{ source('raw', 'people') }} on note using count(*) group by id)",
            "tests/pasted.sql": "{% set people = source('raw', 'people') %}"
            "{% set note = run_query('select note from ' ~ people)[0][0] if execute %}"
            "select * from {{ people }} where note = '{{ note }}'",
        }
    )
    duck_shop.sluice("run")
    client = serve(duck_shop.root)

    refusal = client.call("GET /tests/test.shop.pasted/rows", status=403)
    duck_shop.sluice("test", exit=1)
    paths = [f"/tables/{WIDE}/columns", f"/tables/{WIDE}/testable-columns", "/health"]
    pages = [client.call(f"GET {path}") for path in (*paths, "/tables/source.shop.raw.people")]

    assert refusal.startswith("This test's result is not shown.")
    assert [[column["name"] for column in page] for page in pages[:2]] == [["id"], ["id"]]
    assert "Zanzibar" not in json.dumps(pages)
