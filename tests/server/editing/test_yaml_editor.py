import copy
import difflib
import textwrap
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from sluicegate.core.errors import UsageError
from sluicegate.server.editing.values import read_values, same
from sluicegate.server.editing.yaml_editor import rewritten

FILE = """\
# Nightly. Café ☕ 🥿
schedule: {cron: "0 6 * * *", timezone: America/New_York}  # early

vars:
  since: 2024-01-01
  version: 1.10
  zip: 00501
  answer: no
  nothing:
  stores:
  - {id: 1, name: 'Leeds'}   # the first
  - id: 2
    name: York

steps:
  list:    {dbt: "list -s {{ vars.selection }}"}
  # Runs everything.
  test:
    after: [list]   # not compile
    dbt:   test     # short
  tell:
    after_any: [list.failed,   # early
                test.failed]
    email:
      body: |   # as text
        One

        Two

      via: mail
# The end.
"""


def values_of(text):
    return read_values(text, "p.yml", strict=True)


def edited(text, edit):
    values = values_of(text.removeprefix("\ufeff"))
    edit(values)
    return rewritten(text, values, "p.yml", strict=True)


def diff(text, edit):
    lines = difflib.ndiff(text.splitlines(), edited(text, edit).splitlines())
    return [line[0] + line[2:] for line in lines if line[0] in "+-"]


def rename(mapping, old, new):
    items = [(new if key == old else key, value) for key, value in mapping.items()]
    mapping.clear()
    mapping.update(items)


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda v: None, []),
        (
            lambda v: v["steps"]["test"].update(dbt="build"),
            ["-    dbt:   test     # short", "+    dbt:   build     # short"],
        ),
        (
            lambda v: v["steps"]["test"]["after"].append("tell.done"),
            ["-    after: [list]   # not compile", "+    after: [list, tell.done]   # not compile"],
        ),
        (lambda v: v["steps"]["test"].update(at=[40, 80]), ["+    at: [40, 80]"]),
        (lambda v: v["steps"]["test"].pop("after"), ["-    after: [list]   # not compile"]),
        (lambda v: rename(v["steps"], "test", "check"), ["-  test:", "+  check:"]),
        (lambda v: v["vars"].update(nothing="on"), ["-  nothing:", '+  nothing: "on"']),
        (lambda v: v["vars"]["stores"].append({"id": 3}), ["+  - id: 3"]),
        (lambda v: v["vars"]["stores"].pop(0), ["-  - {id: 1, name: 'Leeds'}   # the first"]),
        (
            lambda v: v["steps"]["tell"]["email"].update(body="One\n\nThree\n"),
            ["-        Two", "+        Three"],
        ),
        (
            lambda v: v["steps"].pop("test"),
            [
                "-  # Runs everything.",
                "-  test:",
                "-    after: [list]   # not compile",
                "-    dbt:   test     # short",
            ],
        ),
        (
            lambda v: v["steps"].update(stop={"after": "tell", "fail": {"message": "{{ x }}"}}),
            ["+  stop:", "+    after: tell", '+    fail: {message: "{{ x }}"}'],
        ),
    ],
)
def test_the_diff_is_only_the_edit(edit, expected):
    assert diff(FILE, edit) == expected


@pytest.mark.parametrize(
    ("before", "new", "after"),
    [
        ('"orders.csv"', "sales.csv", '"sales.csv"'),
        ("'raw.orders'", "it's", "'it''s'"),
        ("&x 'a'  # why", "b", "&x 'b'  # why"),
        ("|\n  select\n  \ta,\n  \tb", "select\n\ta,\n\tc\n", "|\n  select\n  \ta,\n  \tc"),
        ("|\n      one\n      \n      two", "one\n\ntoo\n", "|\n      one\n      \n      too"),
        ("|\n  one", "one\n\n", "|+\n  one\n"),
        ("|+\n  one\n", "one\n", "|\n  one"),
        ("|\n  one", "one", "|-\n  one"),
        ("|\n  one", " one \n", "|2\n   one "),
        (">\n  select a\n  from t\n  limit 1", "select b from t limit 2\n", None),
        (">-\n  one\n  two", "one two\nthree", ">-\n  one\n  two\n\n  three"),
        ("one two\n  three", "one too three", "one too\n  three"),
        ('"one two\n  three"', 'one "two" three', '"one \\"two\\"\n  three"'),
    ],
)
def test_a_text_keeps_its_style(before, new, after):
    after = after or before.replace(" a", " b").replace("1", "2")
    saved = edited(f"a: {before}\nb: 1\n", lambda v: v.update(a=new))
    assert saved == f"a: {after}\nb: 1\n"


def test_an_item_that_now_equals_the_next_keeps_its_place_and_a_comment_its_space():
    listed = "a: [x,  # first\n    y]\n"
    assert edited(listed, lambda v: v.update(a=["y", "y"])) == listed.replace("x", "y")
    assert edited(listed, lambda v: v["a"].pop(0)) == "a: [ # first\n    y]\n"


def test_a_row_goes_with_its_comments_and_leaves_those_of_the_next():
    grid = "rows:\n  # The capital.\n  - {city: Paris, rate: 1.0}\n    # See above.\n"
    lyon = "  # Second.\n  - {city: Lyon, rate: 2.0}  # checked\n"
    wanted = {"rows": [{"city": "Lyon", "rate": 2.0}]}
    assert rewritten(grid + lyon, wanted, "p.yml", strict=True) == "rows:\n" + lyon


def test_windows_line_ends_and_the_byte_order_mark_stay():
    def edit(values):
        values["vars"]["note"] = "two\nlines"

    saved = edited("\ufeff" + FILE.replace("\n", "\r\n"), edit)
    assert saved == "\ufeff" + edited(FILE, edit).replace("\n", "\r\n")


def test_a_file_of_comments_keeps_them():
    assert rewritten("# Soon.", {"steps": {}}, "p.yml", strict=True) == "# Soon.\nsteps: {}\n"


ANCHORED = textwrap.dedent("""\
    a: &usual {via: mail, to: x}
    b: *usual
    c:
      <<: *usual
      subject: Hi
    """)


def test_an_edit_to_an_anchor_does_not_reach_its_aliases():
    saved = values_of(edited(ANCHORED, lambda v: v["a"].update(to="y")))
    assert [saved[key]["to"] for key in "abc"] == ["y", "x", "x"]


def test_aliases_stay_when_they_are_to_follow_their_anchor():
    def edit(values):
        for key in "abc":
            values[key]["to"] = "y"

    assert edited(ANCHORED, edit) == ANCHORED.replace("to: x", "to: y")


def test_a_deleted_anchor_moves_to_its_first_alias():
    saved = edited(ANCHORED, lambda v: v.pop("a"))
    assert saved == "b: &usual {via: mail, to: x}\nc:\n  <<: *usual\n  subject: Hi\n"


def test_an_inherited_key_is_overridden_in_place():
    assert diff(ANCHORED, lambda v: v["c"].update(to="y")) == ["+  to: y"]


def test_a_merge_that_brings_an_unwanted_key_is_written_out():
    assert diff(ANCHORED, lambda v: v["c"].pop("via")) == ["-  <<: *usual", "+  to: x"]
    merged = "a: &q\n  query: select 1  # why\nb: {<<: *q, timeout: 1m}\nc:\n  <<: *q\n"
    assert edited(merged, lambda v: v["a"].update(at=[1, 2])) == (
        "a: &q\n  query: select 1  # why\n  at: [1, 2]\n"
        "b: {timeout: 1m, query: select 1}\nc:\n  query: select 1\n"
    )


def test_an_edit_that_cannot_be_written_is_refused():
    with pytest.raises(UsageError, match=r"p\.yml: cannot take this edit"):
        edited("a: !!str 1\n", lambda v: v.update(a=2))


TRICKY = [
    "",
    "no",
    "1.10",
    "007",
    "a: b",
    "a #b",
    "- a",
    "x\n y\n",
    "null",
    "{{ x }}",
    "a,b",
    "-",
    "=",
]
TEXTS = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8"), max_size=8)
KEYS = st.text("abc1 :#-", min_size=1, max_size=3)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-99, 99) | st.just(0.5) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
EXAMPLES = sorted(Path(__file__).parents[3].glob("examples/*/pipelines/*.yml"))


def containers(value):
    if isinstance(value, dict | list):
        yield value
        for item in value.values() if isinstance(value, dict) else value:
            yield from containers(item)


@settings(max_examples=300)
@given(st.sampled_from([FILE, *(path.read_text("utf-8") for path in EXAMPLES)]), st.data())
def test_any_edits_are_read_back_and_comments_outside_them_stay(text, data):
    text = f"# First.\n{text}# Last.\n"
    values = values_of(text)
    for _ in range(data.draw(st.integers(1, 4))):
        within = data.draw(st.sampled_from(list(containers(values))))
        keys = list(within) if isinstance(within, dict) else range(len(within))
        action = data.draw(st.sampled_from(["add", "replace", "remove"] if keys else ["add"]))
        if action == "remove":
            within.pop(data.draw(st.sampled_from(keys)))
        elif action == "replace":
            within[data.draw(st.sampled_from(keys))] = data.draw(VALUES)
        elif isinstance(within, dict):
            within[data.draw(KEYS)] = data.draw(VALUES)
        else:
            within.insert(data.draw(st.integers(0, len(within))), data.draw(VALUES))
    saved = rewritten(text, copy.deepcopy(values), "p.yml", strict=True)
    assert same(values_of(saved), values)
    assert isinstance(yaml.safe_load(saved), dict)
    assert saved.startswith("# First.\n")
    assert saved.endswith("# Last.\n")
