"""Drafts, used as the page uses them: each edit is sent with the text that it was made in."""

import copy
import difflib
import json

import pytest
import yaml
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st


class Page:
    def __init__(self, client, shop):
        self.client, self.shop, self.path = client, shop, shop.root / "pipelines/p.yml"

    def open(self, text):
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_bytes(text.encode())
        self.base = self.client.call("GET /pipelines/p")
        self.versions = [self.base]
        return self

    @property
    def values(self):
        return copy.deepcopy(self.versions[-1]["values"])

    def call(self, action, status=200, **body):
        body = {"text": self.versions[-1]["text"]} | body
        return self.client.call(f"POST /pipelines/p/{action}", body, status=status)

    def edit(self, change):
        change(values := self.values)
        self.versions.append(self.call("edit", values=values))
        return self

    def rename(self, within, old, new, status=200):
        values = holder = self.values
        for key in within:
            holder = holder[key]
        items = [(new if key == old else key, item) for key, item in holder.items()]
        holder.clear()
        holder.update(items)
        renamed = {"within": within, "names": {old: new}}
        answer = self.call("edit", status, values=values, renamed=renamed)
        self.versions += [answer] * (status == 200)
        return answer

    def save(self):
        body = {"text": self.versions[-1]["text"], "revision": self.base["revision"]}
        self.base = self.client.call("PUT /pipelines/p", body)
        return self.path.read_bytes().decode()

    def run(self):
        progress = self.client.ended(self.client.call("POST /pipelines/p/runs")["id"])
        assert progress["run"]["status"] == "success", progress["summary"]


@pytest.fixture
def page(serve, duck_shop):
    return Page(serve(duck_shop.root), duck_shop)


BY_HAND = """\
# Nightly. Café ☕

defaults:
  email: &usual {via: mail, to: ['ops@example.com']}   # on call
vars:
  since: 2024-01-01
  version: 1.10
  stores:
  # The capital.
  - {city: Paris, rate: 1.0}
  - city: "Lyon"   # checked
    rate: 2.0

steps:
  # from the ERP
  orders:   # do not rename
    load: {from: "orders.csv", into: 'raw.orders'}
    # retry: {times: 3}

  # Counts the big ones
  count:
    after: [orders]   # must be loaded
    query: |
      select
      \tcount(*)

      from raw.orders
  clean:
    after_any: [count.failed,   # early
                orders.failed]
    sql: >-
      delete from scratch
      where day < '2020-01-01'
  tell:
    email:
      <<: *usual
      subject: Done
        at last
# The end.
"""
BARE = "\u2060"
TEXTS = st.sampled_from(["x", "no", "a: b", "it's", '"q"', "1.10", " a\tb ", "a\nb", "a\n\n", "#"])


def places(node, keys=()):
    """Yield the keys, first line and last line of each entry that is written out, by PyYAML."""
    is_mapping = isinstance(node, yaml.MappingNode)
    for index, item in enumerate(node.value if isinstance(node, yaml.CollectionNode) else ()):
        first, value = item if is_mapping else (item, item)
        if first.value != "<<":
            here = (*keys, first.value if is_mapping else index)
            yield here, first.start_mark.line, last_line(item)
            yield from places(value, here)


def last_line(node):
    if isinstance(node, tuple):  # An alias has the lines of its anchor, which is further up.
        return max(map(last_line, node))
    if isinstance(node, yaml.ScalarNode) or node.flow_style:
        return node.end_mark.line - (node.end_mark.column == 0)
    return last_line(node.value[-1])


def draw_an_edit(data, page, text):
    """Make an edit, and return the lines that are its own. The anchor's are not only its own."""
    entries = [each for each in places(yaml.compose(text)) if each[0][0] != "defaults"]
    (*outer, key), first, last = data.draw(st.sampled_from(entries))
    values = holder = page.values
    for each in outer:
        holder = holder[each]
    action = data.draw(st.sampled_from(["type", "replace", "remove", "add"]))
    if action == "remove" and len(holder) > 1 and outer:
        del holder[key]
        _, *around = next(each for each in entries if each[0] == tuple(outer))
        if any(each[1] == around[0] for each in entries if each[0][:-1] == tuple(outer)):
            first, last = around  # It may share a bracket, a comma or a dash with its neighbours.
    elif action == "add" and isinstance(holder[key], dict):
        holder[key][f"new_{len(page.versions)}"] = data.draw(TEXTS)
    elif action == "type" and isinstance(holder[key], str) and BARE not in holder[key]:
        at = data.draw(st.integers(0, len(holder[key])))
        holder[key] = holder[key][:at] + data.draw(TEXTS) + holder[key][at:]
    else:
        holder[key] = data.draw(TEXTS | st.lists(TEXTS, max_size=2))
    page.edit(lambda draft: (draft.clear(), draft.update(values)))
    assert page.values == values
    lines = text.splitlines()
    while action == "remove" and lines[first - 1].strip()[:1] in ("", "#"):
        first -= 1
    while lines[last + 1 : last + 2] and lines[last + 1].strip()[:1] in ("", "#"):
        last += 1
    return first, last


@settings(max_examples=25, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
@given(st.sampled_from(["\n", "\r\n"]), st.data())
def test_an_edit_changes_only_its_lines_and_undo_gives_the_bytes_back(page, newline, data):
    texts = [BY_HAND.replace("\n", newline)]
    page.open(texts[0])
    for _ in range(data.draw(st.integers(1, 4))):
        first, last = draw_an_edit(data, page, texts[-1])
        before, after = texts[-1].split(newline), page.save().split(newline)
        assert after[:first] == before[:first]
        assert after[last + 1 - len(before) :] == before[last + 1 :]
        assert "\n" not in "".join(after)
        texts.append(newline.join(after))
    for text in reversed(texts[:-1]):
        page.versions.pop()
        if text is texts[0] or data.draw(st.booleans()):
            assert page.save() == text


def changed_lines(before, after):
    return [
        line[2:]
        for line in difflib.ndiff(before.splitlines(), after.splitlines())
        if line[0] == "+"
    ]


def test_a_new_step_does_not_get_the_comment_of_a_deleted_one(page):
    page.open("steps:\n  a: {sql: x}\n  # Pages on-call\n  b: {sql: y}\n")
    page.edit(lambda v: v["steps"].pop("b")).edit(lambda v: v["steps"].update(c={"sql": "z"}))
    assert page.save() == "steps:\n  a: {sql: x}\n  c: {sql: z}\n"


NAMED = """\
description: reads steps.csv and {{ vars.csv }}
vars: {csv: 1, other: "{{ vars.csv }}"}
defaults:
  email: {after: csv.done, subject: "{{ steps.csv.rows }}"}
steps:
  csv: {load: {from: steps.csv, into: raw.csv}}
  query:
    after: [csv]
    if: steps.csv.row_count > vars.csv
    query: select steps.csv, {{ steps['csv'].table }}, {{ var("csv") }} from t steps
  tell:
    email:
      body: >
        next steps.csv them {{ "steps.csv" }} {# steps.csv #} {{ item.steps.csv }}
        {%- for r in steps . csv.rows %} {{ r.csv }} {% endfor %}
        {% raw %}{{ steps.csv }}{% endraw %}
"""


def test_a_rename_changes_every_reference_to_a_step_and_no_other_text(page):
    page.open(NAMED).rename(["steps"], "csv", "new")
    assert changed_lines(NAMED, page.save()) == [
        '  email: {after: new.done, subject: "{{ steps.new.rows }}"}',
        "  new: {load: {from: steps.csv, into: raw.csv}}",
        "    after: [new]",
        "    if: steps.new.row_count > vars.csv",
        "    query: select steps.csv, {{ steps['new'].table }}, {{ var(\"csv\") }} from t steps",
        "        {%- for r in steps . new.rows %} {{ r.csv }} {% endfor %}",
    ]


def test_a_renamed_variable_is_still_read_and_other_files_that_set_it_are_named(page):
    page.shop.write({"sluice.yml": "targets: {prod: {vars: {csv: 2}}}"})
    assert "sluice.yml" in page.open(NAMED).rename(["vars"], "csv", "new")["note"]
    saved = page.save()
    assert saved == (
        NAMED.replace('{csv: 1, other: "{{ vars.csv', '{new: 1, other: "{{ vars.new')
        .replace("> vars.csv", "> vars.new")
        .replace('var("csv")', 'var("new")')
    )


def test_copies_follow_each_other_and_their_originals_stay_as_they_are(page):
    steps = page.open(NAMED).values["steps"]
    values = page.values | {"steps": steps | {"csv_2": steps["csv"], "query_2": steps["query"]}}
    names = {"csv": "csv_2", "query": "query_2"}
    renamed = {"within": ["steps"], "names": names, "are_copies": True}
    after = page.call("edit", values=values, renamed=renamed)["values"]["steps"]
    assert {name: after[name] for name in steps} == steps
    assert after["query_2"]["after"] == ["csv_2"]
    assert after["query_2"]["if"] == "steps.csv_2.row_count > vars.csv"


TRANSFORM = """\
vars: {least: 3}
steps:
  t:
    transform:
      o: {read: sold}
      p: {read: made}
      big: {filter: {from: o, where: "o.qty > {{ vars.least }} and id in (select id from p)"}}
      pair: {join: {left: big, right: p, on: big.id = p.id}}
      sums: {aggregate: {from: pair, by: [p_name], columns: {qty: sum(pair.qty)}}}
      noted:
        sql: select p_name, sums.qty, 'moved from o' as note, o.id from sums, o where o.id = 1
      out: {write: {from: noted, into: result}}
      unfinished: {sql: "select extract(month from o) from"}
"""
OPERATIONS = ["steps", "t", "transform"]


def with_tables(shop):
    shop.write({"pipelines/p.yml": ""})
    shop.sql(
        "create table sold as select * from (values (1, 5, 'a'), (2, 1, 'b')) v(id, qty, name)"
    )
    shop.sql("create table made as select * from (values (1, 'shoe'), (2, 'sock')) v(id, name)")
    shop.sql("create table o as select 1 as id union all select 1")


def test_wires_come_from_the_parsed_sql(page):
    reads = page.open(TRANSFORM.replace(' from"', ' from made"')).base["reads"]
    assert reads == {"t": {"big": ["p"], "noted": ["o", "sums"], "unfinished": []}}


def test_a_sample_is_what_the_run_writes_and_renames_change_neither(serve, shop):
    with_tables(shop)
    page = Page(serve(shop.root), shop).open(TRANSFORM)
    expected = [["shoe", "5", "moved from o", "1"]]
    assert page.call("sample", step="t", operation="out")["rows"] == expected
    page.edit(lambda v: v["steps"]["t"]["transform"].pop("unfinished"))
    for old, new in [("o", "orders"), ("p", "products"), ("pair", "joined"), ("sums", "totals")]:
        page.rename(OPERATIONS, old, new)
    assert page.call("sample", step="t", operation="out")["rows"] == expected
    assert "on: big.id = products.id, prefix: p_}" in page.save()
    page.run()
    table = page.call("sample", step="t", operation="r", values=READ_THE_RESULT)
    assert (table["rows"], table["columns"][0]) == (expected, "p_name")


READ_THE_RESULT = {"steps": {"t": {"transform": {"r": {"read": "result"}, "bad": {"join": {}}}}}}


def test_an_operation_that_sql_reads_cannot_be_named_by_a_keyword(page):
    assert "is a keyword" in page.open(TRANSFORM).rename(OPERATIONS, "sums", "order", status=400)


def test_a_join_whose_columns_do_not_clash_gets_no_prefix(page):
    with_tables(page.shop)
    page.open(TRANSFORM.replace("on: big.id = p.id", "using: [id, name]"))
    page.rename(OPERATIONS, "p", "products")
    assert "prefix" not in page.save()


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('select "o".id from "o"', 'select "new".id from "new"'),
        ("select O.* from O -- from o", "select new.* from new -- from o"),
        ("select o.id from o as o", "select o.id from new as o"),
        ("select o.id from raw.o", "select o.id from raw.o"),
        ("select o.id from o, raw.new", "select o.id from new as o, raw.new"),
        ("select o from o", "select o from new as o"),
        ("with o as (from o) select o.id from o", "with o as (from new) select o.id from o"),
        (
            "select (select o.id from t o where o.a), (select o.id) from o",
            "select (select o.id from t o where o.a), (select new.id) from new",
        ),
        (
            "select {{ vars.o }} from o {% if vars.o %}where o.a{% endif %}",
            "select {{ vars.o }} from new {% if vars.o %}where new.a{% endif %}",
        ),
        ("select * from o join new using (id)", "would read the operation instead"),
        ("with new as (select 1) select * from o", "has a 'new' of its own"),
        ("select * from o where", "cannot read the SQL"),
    ],
)
def test_sql_means_the_same_after_a_rename_or_the_rename_is_refused(page, sql, expected):
    page.open(json.dumps({"steps": {"t": {"transform": {"o": {"read": "t"}, "q": {"sql": sql}}}}}))
    if "select" in expected:
        after = page.rename(OPERATIONS, "o", "new")["values"]["steps"]["t"]["transform"]
        assert after["q"]["sql"] == expected
    else:
        assert expected in page.rename(OPERATIONS, "o", "new", status=400)


@pytest.mark.parametrize(
    ("links", "warning"),
    [
        ("after: [a.failed, b.failed]", "both a.failed and b.failed, so 'a' would have to"),
        ("after: [a.failed, c.done]", "'x' can never run"),
        ("after: [b, b.failed]", "'x' can never run"),
        ("after: c, after_any: [a.failed, d]", "the link a.failed can never start 'x'"),
        ("after_any: [a.failed, b.failed]", None),
        ("after: [a.done, b.failed]", None),
        ("after: [a.failed, d]", None),
    ],
)
def test_links_that_cannot_hold_together_get_a_warning(page, links, warning):
    steps = {"a": "after: []", "b": "after: a", "c": "after_any: [b, b.failed]"}
    steps |= {"d": "after_any: [a.failed, b]", "x": links, "y": "after: x"}
    page.open("steps:\n" + "".join(f"  {id}: {{{own}, sql: x}}\n" for id, own in steps.items()))
    found = [(f["keys"][1], f["is_warning"], warning in f["message"]) for f in page.call("check")]
    assert found == [("x", True, True)] * bool(warning)


def test_the_terminal_warns_of_such_links_too(duck_shop):
    steps = "steps:\n  a: {sql: x}\n  b: {after: [a, a.failed], sql: x}\n"
    duck_shop.write({"pipelines/p.yml": steps})
    assert "pipelines/p.yml:3: 'b' can never run" in duck_shop.sluice("pipeline check")


PASSWORDS = """\
vars: {secret_column: customer_id, api_key: k3y-of-the-api}
steps:
  a: {load: {from: "postgresql://postgres:postgres@db/shop", into: raw.a}}
  b: {query: "select 'postgres' as src, count(distinct customer_id), 'k3y-of-the-api', '*****'"}
"""


def test_only_passwords_are_hidden_and_a_draft_outlives_the_server(page, serve):
    steps = page.open(PASSWORDS).values["steps"]
    assert steps["a"]["load"]["from"].startswith("postgresql://postgres:*****")
    assert steps["b"]["query"].startswith("select 'postgres' as src, count(distinct customer_id)")
    page.edit(lambda v: v["steps"].pop("a"))
    shown = json.dumps([page.versions, page.call("diff"), page.call("check")])
    assert "k3y" not in shown and ":postgres@" not in shown
    page.save()
    page.client = serve(page.shop.root)
    steps["b"]["query"] += " from t"
    page.edit(lambda v: v.update(steps=steps))
    assert yaml.safe_load(page.save()) == yaml.safe_load(PASSWORDS.replace("*'", "*' from t"))
    assert "another workspace" in page.call("check", status=409, text=page.base["text"][4:])


def test_a_secret_that_is_a_step_s_name_leaves_the_names_and_links_whole(page):
    page.client.call("POST /secrets", {"name": "user", "value": "sales"})
    steps = {"sales": {"sql": "x"}, "daily_sales": {"after": "sales.done", "sql": "y"}}
    assert page.open(json.dumps({"steps": steps})).values == {"steps": steps}


def test_a_change_on_disk_is_merged_unless_it_is_to_the_same_line(page):
    base = page.open(BY_HAND).base["text"]
    mine = page.edit(lambda v: v["vars"].update(since="today")).versions[-1]["text"]
    assert [line for line in page.call("diff") if line[0] in "+-"] == [
        "-  since: 2024-01-01",
        "+  since: today",
    ]
    theirs = page.open(BY_HAND.replace("2024", "2025")).base["text"]
    page.call("merge", status=409, base=base, mine=mine, theirs=theirs)
    theirs = page.open(BY_HAND.replace("1.10", "1.10  # pinned")).base["text"]
    page.versions.append(page.call("merge", base=base, mine=mine, theirs=theirs))
    assert page.save() == BY_HAND.replace("1.10", "1.10  # pinned").replace("2024-01-01", "today")


def test_a_new_pipeline_does_not_inherit_the_runs_of_a_deleted_one(page):
    page.open("steps: {a: {query: select 1}}").run()
    page.client.call("DELETE /pipelines/p")
    page.client.call("POST /pipelines", {"name": "p"})
    assert page.client.call("GET /pipelines")[0]["recent"] == []
    assert [run["name"] for run in page.client.call("GET /runs")] == ["p (old)"]


TYPED = """\
vars: {rate: 2.25, acct: "12345", whole: 2.0, day: "2024-01-01"}
steps:
  a:
    python: {call: s.py:f, args: {n: 9007199254740993, f: 1.0, d: 2024-01-01, t: "2024-01-01"}}
  b: {http: {url: "http://127.0.0.1", auth: {user: me, password: 12345678901234567890}}}
"""


def test_numbers_and_dates_keep_their_type_and_spelling_through_a_page(page):
    assert page.open(TYPED).values["vars"]["whole"] == f"{BARE}2.0"
    for spelling in ["2.50", "3.0", "0.10", "9007199254740995", "1.0e+3", "2025-02-03"]:
        page.edit(lambda v, s=spelling: v["vars"].update(rate=BARE + s, acct=s))
        assert page.save() == TYPED.replace("2.25", spelling).replace('"12345"', f'"{spelling}"')
    page.open(TYPED).edit(lambda v: v["vars"].update(acct=12345, whole="2.0"))
    assert 'acct: 12345, whole: "2.0"' in page.save()
    page.edit(lambda v: v["steps"].update(copy=v["steps"]["a"]))
    assert page.save().count('{n: 9007199254740993, f: 1.0, d: 2024-01-01, t: "2024-01-01"}') == 2


def test_a_password_pasted_from_another_pipeline_is_refused_by_its_field(page):
    steps = page.open(PASSWORDS).values["steps"]
    refusal = page.open("steps: {}").call("edit", 400, values={"steps": {"a": steps["a"]}})
    assert "`steps.a.load.from` would be saved" in refusal


def test_a_line_added_on_disk_to_a_deleted_step_does_not_join_the_step_above(page):
    text = "steps:\n  a:\n    sql: |\n      x\n      y\n      z\n  b:\n    query: w\n"
    base = page.open(text).base["text"]
    mine = page.edit(lambda v: v["steps"].pop("b")).versions[-1]["text"]
    theirs = page.open(text + "    timeout: 1m\n").base["text"]
    page.call("merge", status=409, base=base, mine=mine, theirs=theirs)
    mine, theirs = (page.open(text.replace(old, "new")).base["text"] for old in "xz")
    both = page.call("merge", base=base, mine=mine, theirs=theirs)
    assert both["values"]["steps"]["a"]["sql"] == "new\ny\nnew\n"


SIDES = """\
vars: {n: 1}
steps:
  a:
    query: select 1
  t:
    transform:
      s: {sql: select 1}
      w: {write: {from: q, into: out}}
      q: {sql: select 2}
  unfinished:
    query: select {{ steps.nowhere.value }}
  b:
    query: select 2
"""


@pytest.mark.parametrize(
    ("within", "old", "on_disk", "problem"),
    [
        (["steps"], "a", SIDES + "    after: a\n", "the link 'a' names no step"),
        (["steps"], "a", SIDES + "    if: steps.a.value\n", "there is no step 'a'"),
        (["steps"], "a", SIDES + "  c: {after: b, query: select 3}\n", None),
        (["vars"], "n", SIDES + "    if: vars.n > 0\n", "the variable 'n' is undefined"),
        (OPERATIONS, "s", SIDES.replace("select 2}", "from s}"), "'q' would read a table 's'"),
        (OPERATIONS, "s", SIDES.replace("select 2}", "from raw.s}"), None),
    ],
)
def test_a_merge_with_a_problem_that_neither_side_has_is_a_conflict(
    page, within, old, on_disk, problem
):
    base = page.open(SIDES).base["text"]
    mine = page.rename(within, old, "first")["text"]
    theirs = page.open(on_disk).base["text"]
    for one, other in [(mine, theirs), (theirs, mine)]:
        answer = page.call("merge", 409 if problem else 200, base=base, mine=one, theirs=other)
        assert problem in answer if problem else "first" in json.dumps(answer["values"])


GRID = """\
vars:
  region: EU
  stores: [{name: a}, {name: b}]
steps:
  each:
    for_each: vars.stores
    query: select {{ item.name }}, {{ item.get('name') }} as name, {{ vars.get('region', 1) }}
  other: {for_each: [{name: c}], query: "select {{ item.name }}, {{ var('stores')[0]['name'] }}"}
  all: {query: "select {{ vars.stores | map(attribute='name') | join }}"}
  script: {python: s.py:f}
"""


def test_a_rename_names_the_scripts_and_parents_that_it_cannot_follow_into(page):
    parent = "steps: {kid: {pipeline: p}, b: {after: kid, if: steps.kid.steps.each.items, sql: x}}"
    page.shop.write({"s.py": "def f(w, vars): vars.get('region')", "pipelines/up.yml": parent})
    assert "be read in s.py." in page.open(GRID).rename(["vars"], "region", "area")["note"]
    assert "be read in pipelines/up.yml." in page.rename(["steps"], "each", "every")["note"]
    assert page.rename(["steps"], "all", "whole")["note"] is None
    assert "vars.get('area', 1)" in page.save()


def test_a_rename_names_the_templates_whose_keys_only_a_run_can_tell(page):
    unsure = {
        "alias": "{% set s = ROOT %}{{ s.a.value }}",
        "indexed": "{{ ROOT[run.id].value }}",
        "got": "{{ ROOT.get(run.id) }}",
        "looped": "{% for id, each in ROOT.items() %}{{ each.value }}{% endfor %}",
        "filtered": "{{ ROOT | tojson }}",
        "fallback": "{{ ROOT.get('b', ROOT) }}",
    }
    sure = {"plain": "{{ ROOT.a.value }} {{ ROOT['b'][run.id] }} {{ ROOT.get('a') }} ROOT"}
    steps = {"a": {"sql": "x", "description": "{{ ROOT }}"}}
    steps |= {id: {"sql": sql} for id, sql in (unsure | sure).items()}
    text = json.dumps({"vars": {"a": 1, "m": {"a": 1}}, "steps": steps})
    places = ", ".join(f"steps.{id}" for id in unsure)
    for within in (["steps"], ["vars"], ["vars", "m"]):
        page.open(text.replace("ROOT", ".".join(within)))
        assert f"'a' may still be read in {places}." in page.rename(within, "a", "new")["note"]
    page.open('{vars: {a: 1}, heartbeat: "{{ var(run.id) }}", steps: {b: {if: var("a"), sql: x}}}')
    assert "be read in heartbeat." in page.rename(["vars"], "a", "new")["note"]
    parent = "steps: {k: {pipeline: p}, b: {after: k, if: 'steps.k.steps[run.id]', sql: x}}"
    page.shop.write({"pipelines/up.yml": parent})
    assert "be read in pipelines/up.yml." in page.rename(["steps"], "b", "new")["note"]


def test_a_rename_names_the_operations_that_get_sql_or_an_input_from_a_value(page):
    unsure = {
        "raw": {"filter": {"from": "s", "where": "{{ vars.x | sql }}"}},
        "named": {"sql": "select * from {{ vars.x | identifier }}"},
        "wired": {"distinct": {"from": "{{ vars.x }}"}},
        "given": {"union": "{{ vars.x }}"},
        "whole": "{{ vars.x }}",
    }
    sure = {"s": {"read": "{{ vars.x }}"}, "f": {"filter": {"from": "s", "where": "{{ vars.x }}"}}}

    def note(x, operations):
        page.open(json.dumps({"vars": {"x": x}, "steps": {"t": {"transform": operations}}}))
        return page.rename(OPERATIONS, "s", "new")["note"]

    places = ", ".join(f"steps.t.transform.{name}" for name in unsure)
    assert f"'s' may still be read in {places}." in note("s.n > 0", sure | unsure)
    assert note("s.n > 0", sure) is None
    assert "be read in steps.t.transform.f." in note("{{ 's.n > 0' | sql }}", sure)


@pytest.mark.parametrize(("new", "read"), [("city", "item.city"), ("a-b", "item['a-b']")])
def test_a_renamed_column_is_followed_into_the_steps_that_loop_over_its_grid(page, new, read):
    values = page.open(GRID).values
    values["vars"]["stores"] = [{new: "a"}, {new: "b"}]
    renamed = {"within": ["vars", "stores"], "names": {"name": new}}
    after = page.call("edit", values=values, renamed=renamed)
    each, other, *_ = (step.get("query") for step in after["values"]["steps"].values())
    assert each.startswith(f"select {{{{ {read} }}}}, {{{{ item.get('{new}') }}}} as name")
    assert other == f"select {{{{ item.name }}}}, {{{{ var('stores')[0]['{new}'] }}}}"
    assert "be read in steps.all." in after["note"]


def test_a_sample_is_of_the_rows_after_the_earlier_writes(page):
    page.shop.sql("create table out as select 1 as n")
    operations = {"r": {"sql": "select n + 1 as n from out"}}
    operations |= {"w": {"write": {"from": "r", "into": "main.out"}}, "r2": {"sql": "from out"}}
    operations |= {"w2": {"write": {"from": "r2", "into": "copy"}}}
    page.open(json.dumps({"steps": {"t": {"transform": operations}}}))
    for operation in operations:
        sample = page.call("sample", step="t", operation=operation)
        assert (sample["rows"], sample["note"]) == ([["2"]], None)


def test_a_step_that_runs_alone_does_not_hide_the_failure_of_its_pipeline(page):
    client = page.open("steps: {a: {query: select 1}, b: {fail: x}}").client
    for start in ({}, {"step": "a"}):
        client.ended(client.call("POST /pipelines/p/runs", start)["id"])
    assert [run["status"] for run in client.call("GET /pipelines")[0]["recent"]] == ["failed"]
    assert client.call("GET /runs?name=p&is_whole=true&limit=1")[0]["status"] == "failed"
    assert "failed" in page.shop.sluice("pipeline list")
