import pytest
import yaml

PEOPLE = "model.shop.people"
SQL = """select 1 as id, 'gold' as "Loyalty Tier", 2 as "order", 'ann' as "user",
    date '2024-01-05' as "Joined On", 7 as age"""
PROPERTIES = """\
version: 2
models:
  # Who buys.
  - name: people   # one row each
    columns:
      - name: id
        data_tests: [unique]  # the key
      - name: age
      - name: order
        data_tests:
      - name: user
        tests: []

  - name: dim
    data_tests:
      - dbt_utils.expression_is_true: {arguments: {expression: id > 0}}
    columns:
      - {name: id, description: The key., data_tests: [unique]}
    versions:
      - v: 1
      - v: 2
"""
WARNS = {"severity": "warn", "meta": {"sluice": {"gate": False}}}


def build(shop, properties=PROPERTIES):
    shop.write(
        {
            "models/people.sql": SQL,
            "models/dim_v1.sql": "select 1 as id, 'a' as old",
            "models/dim_v2.sql": "select 1 as id",
            "models/more/plain.sql": "select id from {{ ref('people') }}",
        }
    )
    (shop.root / "models/shop.yml").write_bytes(properties.encode())
    shop.sluice("run")
    return shop.root


@pytest.fixture
def client(serve, duck_shop):
    return serve(build(duck_shop))


def add(client, name, column=None, *, table=PEOPLE, status=200, **arguments):
    test = {"name": name, "column": column, "arguments": arguments}
    return client.call(f"POST /tables/{table}/tests", test, status=status)


def checks(client, table=PEOPLE):
    return {check["id"] for check in client.call(f"GET /tables/{table}")["checks"]}


def added(client, table, name, column=None):
    before = checks(client, table)
    add(client, name, column, table=table)
    (id,) = checks(client, table) - before
    return id


def files(shop):
    return {path: path.read_bytes() for path in shop.root.glob("models/**/*.yml")}


def test_names_and_values_are_spelled_so_that_the_tests_run(serve, shop):
    client = serve(build(shop))
    for column in ("Loyalty Tier", "order", "user"):
        add(client, "not_null", column)
    add(client, "accepted_values", "id", values=["1", " 2", " 3", ""])
    add(client, "accepted_values", "user", values=["ann", "O'Hara", "no"])
    add(client, "dbt_utils.accepted_range", "Joined On", min_value="2024-01-01", max_value="")
    add(client, "relationships", "order", to="ref('people')", field="order")
    add(client, "elementary.freshness_anomalies", timestamp_column="Joined On")
    assert "values: [1, 2, 3]" in (shop.root / "models/shop.yml").read_text()
    assert "9 passed" in shop.sluice("test -s people")


def test_a_test_that_cannot_work_is_refused_and_nothing_is_written(client, duck_shop):
    before, in_range = files(duck_shop), "dbt_utils.accepted_range"
    for name, column, arguments, complaint in [
        ("not_null", "agee", {}, "Did you mean 'age'?"),
        ("elementary.freshness_anomalies", None, {"timestamp_column": "creatd_at"}, "no column"),
        ("elementary.freshness_anomalies", None, {"timestamp_column": "user"}, "cannot run"),
        ("relationships", "id", {"to": "ref('plain')", "field": "no"}, "plain has no column"),
        ("relationships", "id", {"to": "ref('plane')", "field": "id"}, "names no table"),
        ("accepted_values", "id", {"values": ["1", "two"]}, "'two' cannot be a value of id"),
        ("accepted_values", "id", {"values": [" "]}, "at least one value"),
        ("accepted_values", "user", {"values": ["{{ 7 * 7 }}"]}, "template"),
        (in_range, "age", {"min_value": "100", "max_value": "9"}, "Swap"),
        (in_range, "Joined On", {"min_value": "2024-10-01", "max_value": "2024-9-1"}, "Swap"),
        (in_range, "Joined On", {"min_value": "soon"}, "cannot be a value"),
        ("dbt_utils.expression_is_true", None, {"expression": "agee > 0"}, "cannot run"),
        ("no_such_test", "id", {}, "no_such_test"),
    ]:
        assert complaint in add(client, name, column, status=400, **arguments)
    again = {"name": "unique", "column": "ID", "config": WARNS}
    assert "already has" in client.call(f"POST /tables/{PEOPLE}/tests", again, status=409)
    duck_shop.write({"models/unbuilt.sql": "select 1 as id"})
    assert "Build it" in add(client, "unique", "id", table="model.shop.unbuilt", status=400)
    assert files(duck_shop) == before


def test_a_trial_shows_the_result_and_the_lines_and_saves_nothing(client, duck_shop):
    before = files(duck_shop)
    test = {"name": "accepted_values", "column": "age", "arguments": {"values": ["8"]}}
    trial = client.call(f"POST /tables/{PEOPLE}/tests/trial", test)
    assert (trial["failures"], trial["file"]) == (1, "models/shop.yml")
    written = {"accepted_values": {"arguments": {"values": [8], "quote": False}}}
    assert yaml.safe_load(trial["lines"]) == {"data_tests": [written]}
    client.call(f"POST /tables/{PEOPLE}/tests", test | {"must_pass": True}, status=412)
    client.call(f"POST /tables/{PEOPLE}/tests/trial", {"name": "elementary.volume_anomalies"})
    assert client.call(f"GET /tables/{PEOPLE}/monitors")["series"] == []
    assert files(duck_shop) == before


def test_a_monitor_that_only_warns_holds_nothing_back_even_once_it_cannot_run(client, duck_shop):
    arguments = {"timestamp_column": "Joined On"}
    monitor = {"name": "elementary.freshness_anomalies", "arguments": arguments, "config": WARNS}
    client.call(f"POST /tables/{PEOPLE}/tests", monitor)
    duck_shop.write({"models/people.sql": "select 2 as id"})
    duck_shop.sluice("build -s people+", exit=1)
    assert duck_shop.status("plain") == "success"
    assert duck_shop.sql("select id from plain") == [(2,)]


def test_a_test_of_one_version_leaves_the_others_and_what_it_inherits(client, duck_shop):
    first, second = "model.shop.dim.v1", "model.shop.dim.v2"
    inherited, others = checks(client, first), checks(client, second)
    for name, column in [
        ("not_null", "old"),
        ("not_null", "id"),
        ("elementary.schema_changes", None),
    ]:
        added(client, first, name, column)
    assert checks(client, first) > inherited and checks(client, second) == others
    assert client.call(f"GET /tables/{first}/columns")[0]["description"] == "The key."
    assert "7 passed" in duck_shop.sluice("test -s dim")
    shared = next(id for id in others if "unique" in id)
    assert "cannot be removed alone" in client.call(f"DELETE /tests/{shared}", status=400)


ADDITIONS = [
    *((PEOPLE, "not_null", column) for column in ("id", "age", "order", "user", "Loyalty Tier")),
    (PEOPLE, "elementary.volume_anomalies", None),
    ("model.shop.dim.v1", "not_null", "id"),
    ("model.shop.dim.v2", "elementary.schema_changes", None),
    ("model.shop.plain", "unique", "id"),
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_adding_and_removing_gives_the_same_bytes(serve, duck_shop, line_end):
    client = serve(build(duck_shop, PROPERTIES.replace("\n", line_end)))
    before = files(duck_shop)
    for addition in ADDITIONS:
        client.call(f"DELETE /tests/{added(client, *addition)}")
        assert files(duck_shop) == before, addition
    for id in [added(client, *addition) for addition in ADDITIONS]:
        client.call(f"DELETE /tests/{id}")
    assert files(duck_shop) == before


@pytest.mark.parametrize(
    "written",
    [
        "models: [{name: people, columns: [{name: id, tests: [unique]}]}]",
        "# Nothing yet.\n",
        "\ufeffmodels:\n- name: people\n  columns:\n  - name: ID\n    description: |\n      Key.",
        "models:\n- name: people\n  columns: &c\n  - name: id\n- {name: plain, columns: *c}\n",
    ],
)
def test_other_layouts_get_the_one_test_and_their_bytes_back(serve, duck_shop, written):
    duck_shop.write({"models/people.sql": SQL, "models/plain.sql": "select 1 as id"})
    (duck_shop.root / "models/schema.yml").write_bytes(written.encode())
    duck_shop.sluice("run")
    client, before = serve(duck_shop.root), files(duck_shop)
    id = added(client, PEOPLE, "not_null", "id")
    assert checks(client, "model.shop.plain") == set()
    client.call(f"DELETE /tests/{id}")
    assert files(duck_shop) == before


def test_a_removal_keeps_what_a_person_wrote_meanwhile(client, duck_shop):
    path = duck_shop.root / "models/shop.yml"
    ids = [added(client, PEOPLE, "not_null", column) for column in ("age", "Loyalty Tier")]
    path.write_text(path.read_text().replace("Who buys.", "Who pays."))
    for id in ids:
        client.call(f"DELETE /tests/{id}")
    expected = PROPERTIES.replace("Who buys.", "Who pays.")
    assert path.read_text() == expected
    client.call(f"DELETE /tests/{checks(client).pop()}")
    assert path.read_text() == expected.replace("[unique]  # the key", "[]  # the key")


def test_the_last_test_takes_its_key_along_unless_that_has_comments(client, duck_shop):
    path = duck_shop.root / "models/shop.yml"
    head = "models:\n- name: dim\n  versions: [v: 1, v: 2]\n- name: people\n  columns:\n"
    column = head + "  - name: id  # a key\n{}    description: 'No. #1'\n"
    for before, after in [
        ("    tests: [unique]\n", ""),
        ("    tests:\n    # About it.\n    - unique  # too\n", ""),
        ("    # Above.\n    tests: [unique]  # by\n", "    # Above.\n    tests: []  # by\n"),
        ("    tests:  # by\n      - unique\n", "    tests: []  # by\n"),
    ]:
        path.write_text(column.format(before))
        client.call(f"DELETE /tests/{checks(client).pop()}")
        assert path.read_text() == column.format(after)
    id = added(client, PEOPLE, "not_null", "age")
    path.write_text(path.read_text().replace("name: age", "name: age  # in years"))
    client.call(f"DELETE /tests/{id}")
    assert "# in years" in path.read_text()


def test_the_packages_are_those_that_dbt_would_have(client, duck_shop):
    assert client.call("GET /packages")["names"] == ["shop"]
    listed = "packages: [{local: utils}, {package: elementary-data/elementary, version: 0.16.0}]"
    duck_shop.write({"utils/dbt_project.yml": "name: dbt_utils", "packages.yml": listed})
    assert client.call("GET /packages")["names"] == ["dbt_utils", "elementary", "shop"]


def test_advice_names_the_yaml_s_file_and_quotes_what_needs_it(serve, shop):
    rows = 'select n as "order", n as "user", n as fine from generate_series(1, 30) as s (n)'
    shop.write({"models/marts/wide.sql": rows})
    shop.sluice("run")
    (finding,) = serve(shop.root).call("GET /advice?depth=rows")
    assert finding["table_id"] == "model.shop.wide"
    assert finding["yaml"].startswith("# models/marts/schema.yml\n")
    columns = yaml.safe_load(finding["yaml"])["models"][0]["columns"]
    assert (columns[0].get("quote"), columns[2].get("quote")) == (True, None)
    shop.write({"models/marts/schema.yml": finding["yaml"]})
    assert "3 passed" in shop.sluice("test")
