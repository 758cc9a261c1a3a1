import base64
import json
import re
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sluicegate.core.http import refusal
from sluicegate.workspace.masker import MASK, Masker

SECRET = "Plum's?>~tree/41ü"
KEY = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----"


def in_base64(text):
    return base64.b64encode(text.encode()).decode()


@pytest.mark.parametrize(
    "reshaped",
    [
        SECRET.upper(),
        SECRET.lower(),
        SECRET[::-1],
        SECRET.encode().hex(),
        quote(SECRET.upper()),
        json.dumps(SECRET.lower())[1:-1],
        in_base64(SECRET),
        base64.urlsafe_b64encode(SECRET.encode()).decode(),
    ],
)
def test_a_reshaped_secret_is_masked(reshaped):
    assert Masker({"SLUICE_SECRET_A": SECRET})(f"({reshaped})") == f"({MASK})"


@pytest.mark.parametrize("user", ["ann", "anna", "annie"])
def test_a_secret_within_a_longer_base64_text_is_masked(user):
    masked = Masker({"SLUICE_SECRET_A": SECRET})(in_base64(f"{user}:{SECRET}\n"))
    assert re.fullmatch(r"\w{1,9}\*{5}[\w=]{1,5}", masked)


@pytest.mark.parametrize("secret", [KEY, json.dumps({"private_key": KEY})])
def test_each_line_of_a_secret_is_masked(secret):
    mask = Masker({"SLUICE_SECRET_A": secret})
    assert mask(KEY.splitlines()[1:3]) == [MASK, MASK]


def test_a_short_secret_does_not_mask_words_like_it():
    assert Masker({"SLUICE_SECRET_A": "pass"})("pass PASS Pass") == f"{MASK} PASS Pass"


@pytest.mark.parametrize(
    ("value", "is_revealing"),
    [
        ("2024", True),
        (2024, True),
        ("2024-01-02", False),
        (20240102, False),
        ("key=lemon", True),
        ({"a": [1, {"b": quote(SECRET)}]}, True),
        ({"lemon": 1}, True),
        ([None, True, 1.5, "plain"], False),
    ],
)
def test_a_value_reveals_a_secret_that_it_equals_or_a_long_one_that_it_contains(
    value, is_revealing
):
    secrets = {"SLUICE_SECRET_A": SECRET, "SLUICE_SECRET_B": "2024", "SLUICE_SECRET_C": "lemon"}
    assert Masker(secrets).reveals(value) == is_revealing


def test_a_short_secret_changes_no_name_in_events_the_history_or_artifacts(duck_shop):
    duck_shop.write(
        {
            "models/sales.sql": "{{ config(materialized='table') }} select 'a' as amount",
            "pipelines/daily.yml": "steps: {make: {dbt: build}}",
        }
    )
    env = {"DBT_ENV_SECRET_X": "a"}
    said = duck_shop.sluice("build --log-format json --vars '{day: saturday}'", env=env)
    events = map(json.loads, said.splitlines())
    (outcome,) = [event["outcome"] for event in events if "outcome" in event]
    assert (outcome["id"], outcome["name"]) == ("model.shop.sales", "sales")
    assert MASK not in outcome["relation"]
    assert outcome["sql"].strip() == f"select '{MASK}' as amount"

    manifest, results = (
        json.loads((duck_shop.root / f"target/{name}.json").read_text())
        for name in ("manifest", "run_results")
    )
    node = manifest["nodes"]["model.shop.sales"]
    assert (node["alias"], node["config"]["materialized"]) == ("sales", "table")
    assert results["results"][0]["relation_name"] == node["relation_name"] == outcome["relation"]
    assert results["args"]["vars"] == {"day": "saturday"}

    duck_shop.sluice("pipeline run daily", env=env)
    runs = json.loads(duck_shop.sluice("history --json", env=env))
    assert {run["name"] for run in runs} == {"build", "daily"}
    assert all(run["id"][:8] in duck_shop.sluice("history", env=env) for run in runs)
    assert "daily" in duck_shop.sluice("history", env=env)
    past = json.loads(duck_shop.sluice("history sales --json", env=env))
    assert [each["id"] for each in past] == ["model.shop.sales"] * 2


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        (f"row contains (a={SECRET[:9]}..., 2)", f"row contains (a={MASK}..., 2)"),
        (f"LINE 1: ...{SECRET[4:]} or {quote(SECRET)[:12]}…", f"LINE 1: ...{MASK} or {MASK}…"),
        (f"{SECRET}... and {SECRET[:4]}...", f"{MASK}... and {SECRET[:4]}..."),
    ],
)
def test_what_a_cut_leaves_of_a_secret_is_masked(text, masked):
    assert Masker({"SLUICE_SECRET_A": SECRET})(text) == masked


def test_a_secret_at_the_end_of_a_long_http_error_is_masked():
    error = refusal("https://api.test", 400, f"{'x' * 290}{SECRET}".encode(), {})
    assert Masker({"SLUICE_SECRET_A": SECRET})(error.message).endswith(f"x{MASK}….")


HOOK = "https://hooks.test/services/T0AB12CD34/part-77aa88bb99?sig=Zq8%2FxK2mW9&v=1"


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        (HOOK, "Cannot POST /services/T0AB12CD34/part-77aa88bb99", "Cannot POST #"),
        (HOOK, "no hook part-77aa88bb99, bad Zq8/xK2mW9", "no hook #, bad #"),
        (HOOK, "hooks.test answered: services are down", None),
        ("https://hooks.test/mytopic", "Cannot POST /mytopic", "Cannot POST #"),
        ("https://hooks.test/mytopic", "no http://hooks.test/mytopic", "no http://#"),
        ("https://hooks.test/incidents", "https://sluice.test/incidents/1", None),
        ("postgresql://ann:p%40ss-1@db/analytics", "p@ss-1 in /analytics", "# in /analytics"),
        ("sales", "daily_sales reads salesforce and wholesales", None),
        ("sales", "user=sales, u%3Dsales, -psales, a\\nsales.", "user=#, u%3D#, -p#, a\\n#."),
        ("42", "run 1a42bc9f at 04:42:10 took 0.42s for 1420 rows", None),
        ("2024", "0b5e2024-2024-4c1d-8a2f-5d3e7c9b1a60 on 2024-01-02", None),
        ("4711", "ann1:4711@db, pin-4711", "ann1:#@db, pin-#"),
        ("a", "a table has a gap", None),
        ("a", "cannot cast 'a', key=a", "cannot cast '#', key=#"),
        ("1", "1 of 3 steps failed at line 1", None),
        ("hunter2", "xhunter2x", "x#x"),
        ("swordfish", "key_swordfish", "key_#"),
    ],
)
def test_a_secret_and_its_parts_are_masked_but_no_unrelated_word(secret, text, masked):
    mask = Masker({"SLUICE_SECRET_A": secret})
    assert mask(text) == (masked.replace("#", MASK) if masked else text)
    assert masked or mask.for_storage(text) == text


@given(
    st.text(st.characters(min_codepoint=33, max_codepoint=126, exclude_characters="*"), min_size=2),
    st.sampled_from(["§ {} §", "§='{}'", "§:{}@§", "({})", "{}"]),
)
def test_any_secret_of_two_characters_is_masked_where_it_stands_alone(secret, around):
    assert secret not in Masker({"SLUICE_SECRET_A": secret})(around.format(secret))


def test_a_name_of_the_workspace_stays_whole_unless_it_is_the_secret():
    mask = Masker({"SLUICE_SECRET_A": "analytics"})
    mask.spare(["daily_analytics", "analytics"])
    assert mask("daily_analytics as analytics") == f"daily_analytics as {MASK}"


def test_the_keys_of_cursors_and_loaded_files_are_those_of_the_first_release():
    mask = Masker({"SLUICE_SECRET_A": "sales", "SLUICE_SECRET_B": HOOK})
    mask.hide("data")
    location = "data/daily_sales/part-77aa88bb99.csv"
    assert mask.as_key(location) == f"data/daily_{MASK}/part-77aa88bb99.csv"
