from pathlib import Path

import pytest

from sluicegate.server.routes import channels
from sluicegate.workspace.declarations import Duration
from support.pipelines import define, runs
from support.site import eventually
from support.web import Answer, silent_server, web_server

HOOK = "channels: {hook: {type: webhook, url: \"{{ secret('url') }}\"}}\non_failure: [hook]"
TOKEN = "a-token-of-twenty-characters"


@pytest.fixture
def client(serve, duck_shop):
    duck_shop.write({"sluice.yml": HOOK})
    return serve(duck_shop.root)


def store(client, name, value, status=200, **rest):
    return client.call("POST /secrets", {"name": name, "value": value, **rest}, status=status)


def test_a_receiver_that_repeats_its_path_gives_no_secret_away(client, duck_shop):
    define(duck_shop, "steps: {a: {http: \"{{ secret('url') }}\"}}")
    with web_server() as site:
        site.answer = lambda request: Answer(f"Cannot POST {request.path}".encode(), 404)
        store(client, "url", f"{site.url}/hooks/SECRETPART-77aa88bb99 ")
        said = client.call("POST /channels/hook/test", {"to": []}, status=400)
        run_id = client.call("POST /pipelines/p/runs")["id"]
        eventually(lambda: "not delivered" in client.get(f"/api/runs/{run_id}").text)
    assert said.endswith("404 Not Found: Cannot POST *****.")
    assert {request.path for request in site.requests} == {"/hooks/SECRETPART-77aa88bb99"}
    (log,) = duck_shop.root.rglob("events.jsonl")
    assert "SECRETPART" not in log.read_text() + str(runs(duck_shop))


def test_a_test_of_a_channel_tries_once_and_does_not_wait_long(client, monkeypatch):
    with web_server() as site:
        site.answer = lambda request: Answer(status=503)
        store(client, "url", site.url)
        assert "503" in client.call("POST /channels/hook/test", {"to": []}, status=400)
    assert len(site.requests) == 1
    monkeypatch.setattr(channels, "TEST_LIMIT", Duration.parse("100ms"))
    with silent_server() as silent:
        store(client, "url", silent.url, replace=True)
        assert "timed out" in client.call("POST /channels/hook/test", {"to": []}, status=400)


def test_a_secret_is_replaced_only_on_purpose(client, duck_shop):
    store(client, "password", "the-first")
    store(client, "PASSWORD", "the-second", status=409)
    assert duck_shop.workspace().secret("password") == "the-first"
    store(client, "password", "the-second", replace=True)
    assert duck_shop.workspace().secret("password") == "the-second"


def test_a_token_works_and_stops_working_at_once(client):
    def status():
        return client.get("/api/runs", headers={"Authorization": f"Bearer {TOKEN}"}).status_code

    store(client, "ui_viewer_token", TOKEN)
    assert status() == 200
    client.call("DELETE /secrets/ui_viewer_token")
    assert status() == 401


def test_a_token_that_would_stop_the_next_start_is_not_stored(client, duck_shop):
    assert "at least 20" in store(client, "ui_token", "fifteen-letters", status=400)
    assert "at least 20" in duck_shop.sluice("secret set ui_token", input="short\n", exit=2)
    store(client, "ui_token", TOKEN)
    assert "must differ" in store(client, "ui_viewer_token", TOKEN, status=400)


@pytest.mark.parametrize("settings", [{"type": "outbox"}, {"type": "smtp", "host": "example.com"}])
def test_a_channel_needs_a_real_sender(client, settings):
    channel = {"name": "new", "settings": settings | {"from": "not an address"}}
    assert "not an email address" in client.call("POST /channels", channel, status=400)


def test_a_channel_whose_port_is_a_template_can_be_edited(client, duck_shop):
    example = (Path(__file__).parents[3] / "examples/test_and_tell/sluice.yml").read_text()
    (duck_shop.root / "sluice.yml").write_text(example)
    listed = client.call("GET /channels")
    (mail,) = listed["channels"]
    edit = {"revision": listed["revision"], "settings": mail["settings"] | {"user": "droid"}}
    client.call("PUT /channels/mail", edit)
    assert (duck_shop.root / "sluice.yml").read_text() == example.replace("robot", "droid")
