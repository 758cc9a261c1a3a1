"""A short or plain password in a pipeline file reaches no page, diff or log."""

import json
import re

import pytest

PIPELINE = """\
vars: {db_password: pwvar, pin_password: 471199, fed: pwfed, in_url: pwfilled, region: east}
steps:
  told:
    python:
      call: job.py:job
      args:
        password: &anchored pwarg
        alias: *anchored
        dsn: host=db password=pwdsn
        url: https://db/x?user=me&api_key=pwquery
        filled: "https://me:{{ vars.in_url }}@db"
        sql: create user me password 'pwsql'
        env: {PGPASS: pwenv, DBT_ENV_SECRET_X: pwdbt, GIT_TOKEN: pwgit, page_token: next}
        client_secret: "{{ env_var('UNSET', 'pwdefault') }}"
        token: "{{ vars.fed }}"
  asked: {after: told, query: "select {{ vars.db_password }}, {{ vars.pin_password }}, missing"}
"""
JOB = "def job(warehouse, vars, **args):\n    print(vars, args)\n    return args"


def leaks(text):
    return set(re.findall(r"\bpw[a-z]{3,}|\b471199\b", text))


def test_it_is_not_shown_or_stored_and_is_saved_as_it_was(serve, duck_shop):
    duck_shop.write({"pipelines/p.yml": PIPELINE, "job.py": JOB})
    client = serve(duck_shop.root)
    opened = client.call("GET /pipelines/p")
    diff = client.call("POST /pipelines/p/diff", {"values": {"steps": {}}})
    run = client.ended(client.call("POST /pipelines/p/runs")["id"])
    for shown in map(json.dumps, (opened["values"], diff, run)):
        assert leaks(shown) == set() and "east" in shown and "next" in shown
    state = duck_shop.root / ".sluice"
    for path in filter(lambda each: each.is_file(), state.rglob("*")):
        assert leaks(path.read_text("latin-1")) == set(), path
    opened["values"]["vars"]["region"] = "west"
    client.call("PUT /pipelines/p", {key: opened[key] for key in ("text", "values", "revision")})
    assert (duck_shop.root / "pipelines/p.yml").read_text() == PIPELINE.replace("east", "west")


@pytest.mark.parametrize("unquoted", ["*pwstar", "!pwbang"])
def test_an_error_does_not_quote_one_that_yaml_misreads(serve, duck_shop, unquoted):
    duck_shop.write({"pipelines/p.yml": f"steps: {{}}\nvars:\n  password: {unquoted}\n"})
    (line,) = serve(duck_shop.root).call("GET /pipelines")
    assert "p.yml:3" in line["fault"] and not leaks(line["fault"])
