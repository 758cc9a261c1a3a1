"""`lineage` and `check` follow columns through a project, with no warehouse."""

import json
import re

import pytest
import yaml

from sluicegate.sql.analysis import query_analysis

STAGED = """\
    with s as (select * from {{ ref('raw_orders') }})
    select id, cents / 100 as euros, note, state from s"""
TOTAL = """\
    -- Sums euros.
    {% set columns = ['a', 'b'] %}
    select
    {% for name in columns %}
        1 as {{ name }},
    {% endfor %}
        sum(euros) as takings
    from {{ ref('paid') }}"""
SOURCES = "sources: [{name: raw, schema: main, tables: [{name: hits}, {name: pages}]}]"
STAR = """\
    {% macro star(table, but) %}
      {%- for c in adapter.get_columns_in_relation(table) if c.name != but -%}
        {{ c.name }}{{ ', ' if not loop.last }}
      {%- endfor -%}
    {% endmacro %}"""


@pytest.fixture
def shop(duck_shop):
    duck_shop.write(
        {
            "seeds/raw_orders.csv": "id,cents,note,state\n1,100,a,paid\n",
            "models/staged.sql": STAGED,
            "models/paid.sql": "{{ config(materialized='ephemeral') }}"
            "select * from {{ ref('staged') }} where state = 'paid'",
            "models/total.sql": TOTAL,
            "models/notes.sql": "select note from {{ ref('staged') }}",
            "models/p.yml": """\
                models:
                  - name: staged
                    columns:
                      - name: euros
                        data_tests: [not_null]
                exposures:
                  - {name: board, type: dashboard, owner: {name: x}, depends_on: [ref('total')]}""",
        }
    )
    return duck_shop


def test_a_column_is_traced_up_through_stars_and_ephemeral_models(shop):
    assert shop.sluice("lineage total.takings").splitlines() == [
        "total.takings",
        "  paid.euros",
        "    staged.euros",
        "      raw_orders.cents (seed)",
        "",
        "These only filter:",
        "  staged.state, in paid",
        "    raw_orders.state (seed)",
    ]
    assert shop.sluice("lineage total.A").startswith("total.a (made from no column)")
    assert not list(shop.root.glob("*.duckdb"))


def test_a_column_is_traced_down_to_what_it_feeds_and_what_it_filters(shop):
    assert shop.sluice("lineage raw_orders.state --down").splitlines() == [
        "raw_orders.state",
        "  staged.state",
        "    paid.state",
        "",
        "It only filters:",
        "  the rows of paid",
        "  the rows of total",
        "",
        "Exposures: board",
    ]
    assert "Tests: not_null_staged_euros" in shop.sluice("lineage raw_orders.cents --down")


def test_json_tells_values_from_filters(shop):
    links = json.loads(shop.sluice("lineage total.takings --json"))["links"]

    kinds = {(e["from"]["table"], e["from"]["column"]): e["kind"] for e in links}

    assert kinds["raw_orders", "cents"] == "value"
    assert kinds["raw_orders", "state"] == "filter"
    assert ("raw_orders", "note") not in kinds


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("totl.takings", "Did you mean 'total'?"),
        ("total.taking", "Did you mean 'takings'?"),
        ("total", "Its columns are a, b, takings."),
    ],
)
def test_a_wrong_name_gets_a_hint(shop, written, said):
    assert said in shop.sluice(f"lineage {written}", exit=2)


def test_a_lost_trail_is_said_to_be_lost_until_the_catalog_settles_it(shop):
    both = "select url from {{ source('raw', 'hits') }}, {{ source('raw', 'pages') }}"
    shop.write({"models/s.yml": SOURCES, "models/urls.sql": both})
    shop.sql("create table hits as select 1 as id; create table pages as select 'a' as url")

    said = shop.sluice("lineage urls.url")
    assert "The trail is lost in urls: the SQL does not say which table has 'url'." in said
    assert "It may come from raw.hits.url or raw.pages.url." in said
    assert "It may feed urls.url." in shop.sluice("lineage raw.hits.url --down")

    shop.sluice("docs generate")
    assert shop.sluice("lineage urls.url") == "urls.url\n  raw.pages.url (source)\n"


@pytest.mark.parametrize(
    ("file", "code", "reason"),
    [
        ("m.py", "def model(dbt, session):\n    return dbt.ref('staged')", "written in Python"),
        ("m.sql", "{% do run_query('select 1') %}select 1 as x", "queries the warehouse"),
        (
            "m.sql",
            "{{ run_query('select 1') if flags.WHICH == 'build' }}select 1 as x",
            "queries the warehouse",
        ),
        ("m.sql", "select * from far.away", "far.away, which is no model or source"),
        (
            "m.sql",
            "{{ config(post_hook='update {{ this }} set x = 2') }}select 1 as x",
            "a hook of m may change its table",
        ),
    ],
)
def test_what_cannot_be_traced_is_named_and_nothing_below_it_is_missing(shop, file, code, reason):
    shop.write({f"models/{file}": code, "models/below.sql": "select x, y from {{ ref('m') }}"})

    assert reason in shop.sluice("lineage below.x")
    assert "missing" not in shop.sluice("check")


def test_all_that_lies_past_a_lost_trail_may_be_reached(shop):
    shop.write({"models/paid.sql": "unpivot {{ ref('staged') }} on euros into name k value euros"})
    shop.sluice("parse --target-path before")
    shop.write({"models/staged.sql": STAGED.replace("100", "10")})

    assert "It may come from staged.*." in shop.sluice("lineage total.takings")
    assert "may also reach: total\n" in shop.sluice("lineage raw_orders.cents --down")
    said = shop.sluice("check --state before")
    assert "may reach: paid, total\n" in said
    assert "exposures: board" in said


def test_a_column_that_another_nodes_hook_may_add_is_not_missing(shop):
    hook = "{{ config(pre_hook='alter table {{ ref(\"staged\") }} add column extra int') }}"
    shop.write({"models/notes.sql": hook + "select extra from {{ ref('staged') }}"})

    assert "missing" not in shop.sluice("check")


def test_a_macro_is_told_the_columns_that_the_code_gives_now(shop):
    shop.write(
        {
            "macros/star.sql": STAR,
            "models/named.sql": "select id as OrderId, note as Remark from {{ ref('staged') }}",
            "models/most.sql": "select {{ star(ref('named'), 'Remark') }} from {{ ref('named') }}",
            "models/below.sql": "select orderid, remark from {{ ref('most') }}",
        }
    )

    assert "raw_orders.id (seed)" in shop.sluice("lineage below.orderid")
    assert "no column 'remark' in most" in shop.sluice("check", exit=1)


def test_both_queries_of_an_incremental_model_and_a_snapshots_columns_count(shop):
    shop.write(
        {
            "models/growing.sql": """\
                {{ config(materialized='incremental') }}
                select id, {{ 'note' if is_incremental() else 'state' }} as x
                from {{ ref('staged') }}
                {% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}""",
            "snapshots/s.yml": """\
                snapshots:
                  - name: kept
                    relation: ref('growing')
                    config: {unique_key: id, strategy: check, check_cols: [x]}""",
            "models/current.sql": "select x from {{ ref('kept') }} where dbt_valid_to is null",
        }
    )

    values, _, filters = shop.sluice("lineage current.x").partition("These only filter")

    assert "raw_orders.note" in values
    assert "raw_orders.state" in values
    assert "growing.id" in filters
    assert "missing" not in shop.sluice("check")


def test_check_names_the_file_and_line_of_each_missing_column(shop):
    contract = """\
        models:
          - name: notes
            config: {contract: {enforced: true}}
            columns:
              - {name: note, data_type: text}
              - {name: author, data_type: text}"""
    shop.write({"models/staged.sql": STAGED.replace("euros", "euro"), "models/c.yml": contract})

    assert shop.sluice("check", exit=1).splitlines()[2:6] == [
        "3 missing columns:",
        "models/c.yml:6: there is no column 'author' in notes for its contract.",
        "models/p.yml:5: there is no column 'euros' in staged. Did you mean 'euro'?",
        "models/total.sql:7: there is no column 'euros' in paid. Did you mean 'euro'?",
    ]


def test_check_reports_an_alias_that_no_table_has(shop):
    shop.write({"models/slip.sql": "select 1 as n,\n  ordrs.id from {{ ref('staged') }} as orders"})

    assert (
        "models/slip.sql:2: there is no table or alias 'ordrs' in this query. "
        "Did you mean 'orders'?"
    ) in shop.sluice("check", exit=1)


def test_a_column_that_only_the_catalog_lacks_is_a_remark(shop):
    shop.sql("create table hits as select 1 as id")
    shop.write({"models/s.yml": SOURCES})
    shop.sluice("docs generate")

    shop.write({"models/urls.sql": "select url from {{ source('raw', 'hits') }}"})

    assert "no column 'url' in raw.hits, unless the catalog is out of date" in shop.sluice("check")


def test_check_lists_each_changed_column_and_all_that_reads_it(shop):
    shop.sluice("parse --target-path before")
    shop.write(
        {"models/staged.sql": STAGED.upper().replace("REF('RAW_ORDERS')", "ref('raw_orders')")}
    )
    assert "No column is removed or changed" in shop.sluice("check --state before")

    shop.write({"models/staged.sql": STAGED.replace("100", "10").replace("note, ", "")})

    assert shop.sluice("check --state before", exit=1).splitlines()[5:12] == [
        "2 changes since before:",
        "models/staged.sql: staged.euros is worked out in another way.",
        "  feeds: paid.euros, total.takings",
        "  tests: not_null_staged_euros",
        "  exposures: board",
        "models/staged.sql: staged.note is removed.",
        "  feeds: notes.note, paid.note",
    ]


def test_a_removed_columns_tests_are_listed_and_so_is_a_union_that_pairs_anew(shop):
    both = "select id, euros, note, state from {{ ref('paid') }} union all select * from "
    shop.write({"models/both.sql": both + "{{ ref('staged') }}"})
    shop.sluice("parse --target-path before")

    shop.write({"models/staged.sql": STAGED.replace("note, state", "state, note")})
    assert "both.note is worked out in another way" in shop.sluice("check --state before")

    shop.write({"models/staged.sql": STAGED.replace("euros", "amount")})
    assert "tests: not_null_staged_euros" in shop.sluice("check --state before", exit=1)


def test_a_changed_macro_filter_or_seed_and_a_removed_model_are_listed_too(shop):
    macro = "{% macro paid() %}state = 'paid'{% endmacro %}"
    paid = "select * from {{ ref('staged') }} where {{ paid() }}"
    shop.write({"macros/m.sql": macro, "models/paid.sql": paid})
    shop.sluice("parse --target-path before")
    shop.write({"macros/m.sql": macro.replace("=", "<>"), "models/notes.sql": None})
    shop.write({"seeds/raw_orders.csv": "id,cents,note,state\n2,100,a,paid\n"})

    said = shop.sluice("check --state before")

    assert "the rows of paid are picked in another way.\n  filters: total\n" in said
    assert "notes is removed.\n  Nothing reads it." in said
    assert "raw_orders may change, since its file has changed." in said


def test_any_config_or_hook_that_is_not_known_to_be_harmless_is_listed(shop):
    def model(config="", sql="select id from {{ ref('staged') }}"):
        return f"{{{{ config({config}) }}}} {sql}" if config else sql

    delete = "post_hook='delete from {{ this }} where id = 1'"
    edits = {
        "hooked": (model(), model(delete)),
        "rehooked": (model(delete), model(delete.replace("1", "2"))),
        "prepared": (model(), model("pre_hook='set threads = 1'")),
        "by_macro": (model("post_hook='{{ tidy() }}'"),) * 2,
        "aliased": (model(), model("alias='other'")),
        "headed": (model(), "{% call set_sql_header(config) %}set a = 1;{% endcall %}" + model()),
        "appended": (model("materialized='table'"), model("materialized='incremental'")),
        "unheard": (model("novel=true"), model("novel=false")),
        "trimmed": (model(), model()),
        "tagged": (model(delete), model(delete.replace("where", " WHERE") + ", tags=['a']")),
        "targeted": (model(), model()),
    }
    macro = "{% macro tidy() %}delete from {{ this }} where id = 1{% endmacro %}"
    kind = "{{ 'table' if env_var('KIND', '') else 'view' }}"
    properties = {"models": [{"name": "targeted", "config": {"materialized": kind}}]}
    shop.write({f"models/{name}.sql": old for name, (old, _) in edits.items()})
    shop.write({"macros/m.sql": macro, "models/t.yml": yaml.dump(properties)})
    shop.configure(**{"on-run-end": ["delete from trimmed where id = 1", "delete from notes"]})
    shop.sluice("parse --target-path before", env={"KIND": "1"})
    shop.write({f"models/{name}.sql": new for name, (_, new) in edits.items()})
    shop.write({"macros/m.sql": macro.replace("1", "2")})
    shop.configure(**{"on-run-end": ["delete from trimmed where id = 2", "delete from notes"]})

    said = shop.sluice("check --state before")

    assert dict(re.findall(r"(?m)^models/\S+ (\w+) may change, since its (\S+)", said)) == {
        **dict.fromkeys(["hooked", "rehooked", "prepared", "by_macro", "trimmed"], "hooks"),
        "aliased": "`alias`",
        "headed": "`sql_header`",
        "appended": "`materialized`",
        "unheard": "`novel`",
    }
    assert "10 changes" in said  # The hook of the project is one too.


def test_a_source_in_another_schema_is_listed(shop):
    def sources(schema):
        source = {"name": "raw", "schema": schema, "tables": [{"name": "hits"}]}
        return {"models/s.yml": yaml.dump({"sources": [source]})}

    shop.write(sources("web"))
    shop.sluice("parse --target-path before")
    assert "No column is removed or changed" in shop.sluice("check --state before")

    shop.write(sources("app"))
    assert "raw.hits may change, since its `schema` has" in shop.sluice("check --state before")


def test_an_edit_that_no_named_column_accounts_for_is_listed(shop):
    edits = {
        "subtotals": ("select id from @ group by (id)", "(id)", "rollup (id)"),
        "unread": ("select id from (select id, mine(1) as n from @)", "1", "2"),
        "nameless": ("select id + 1 from @", "1", "2"),
        "turned": ("select id, note from @", "id, note", "note, id"),
        "wider": ("select id from (select id from @)", "id", "id, note"),
    }
    files = {f"models/{n}.sql": e[0].replace("@", "{{ ref('staged') }}") for n, e in edits.items()}
    shop.write(files)
    shop.sluice("parse --target-path before")
    shop.write({f: files[f].replace(*e[1:]) for f, e in zip(files, edits.values(), strict=True)})

    assert sorted(re.findall(r"(?m)^models/\S+ (.*)", shop.sluice("check --state before"))) == [
        "nameless loses or changes a column that has no name.",
        "the rows of subtotals are picked in another way.",
        "the rows of unread are picked in another way.",
        "turned has its columns in another order.",
    ]


def test_after_an_edit_only_that_model_is_parsed_again(shop, monkeypatch):
    parsed, analyse = [], query_analysis.analyse
    shop.sluice("build --reuse")
    shop.sluice("check")
    monkeypatch.setattr(query_analysis, "analyse", lambda *a: parsed.append(a[0]) or analyse(*a))

    shop.write({"models/staged.sql": STAGED.replace("id,", "id, 1 as added,")})
    shop.sluice("check")
    shop.sluice("lineage total.takings")

    assert ["1 as added" in sql for sql in parsed] == [True]


@pytest.mark.parametrize(
    ("sql", "vouched", "is_shown"),
    [
        ("select upper(note) as x from {{ ref('staged') }}", False, False),
        ("select s::text as x from {{ ref('staged') }} s", False, False),
        ("select x from {{ ref('staged') }} as s(a, b, x)", True, False),
        ("select columns('no.e') as x from {{ ref('staged') }}", False, False),
        ("select note as x from main.staged -- {{ ref('raw_orders') }}", False, False),
        ("select state as x, note from {{ ref('staged') }} where note <> ''", False, True),
        ("{% do run_query('select 1') %}select state as x from {{ ref('staged') }}", False, False),
        ("{% do run_query('select 1') %}select state as x from {{ ref('staged') }}", True, True),
    ],
)
def test_a_hidden_column_stays_hidden_wherever_its_values_may_go(shop, sql, vouched, is_shown):
    def column(name, samples, **more):
        return {"name": name, "config": {"meta": {"sluice": samples}}} | more

    tests = [{"accepted_values": {"arguments": {"values": ["none"]}}}]
    tested = column("x", {"samples": True} if vouched else {}, data_tests=tests)
    models = [
        {"name": "staged", "columns": [column("note", {"samples": False})]},
        {"name": "m", "columns": [tested]},
    ]
    shop.write({"seeds/raw_orders.csv": "id,cents,note,state\n1,100,PRIVATE,unpaid\n"})
    shop.write({"models/m.sql": sql, "models/p.yml": yaml.dump({"models": models})})
    shop.sluice("build -s +staged")

    said = shop.sluice("build -s m", exit=1)

    assert "PRIVATE" not in said
    assert ("unpaid: 1 row" in said) == is_shown
