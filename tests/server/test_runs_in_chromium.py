"""Runs, settings and signing in, on one team server behind a proxy that ends TLS."""

import os
from dataclasses import dataclass
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from sluicegate.workspace.folder import Workspace
from support.mail import PASSWORD, smtp_server
from support.proxy import tls_proxy
from support.servers import free_port
from support.site import WAITING, page_at, serious_faults, sluice_ui
from support.web import web_server

pytestmark = pytest.mark.slow

HOST = "sluice.localhost"  # A browser takes any such name for loopback.
EDITOR, VIEWER = "the-token-of-the-editors", "the-token-of-the-viewers"
PHONE = {"width": 390, "height": 800}
FILES = {
    "sluice.yml": "",
    "wait.py": WAITING,
    "pipelines/nightly.yml": """
        steps: {first: {query: select 1}, second: {after: first, python: 'wait.py:wait'}}""",
    "pipelines/broken_every_night.yml": """
        {schedule: {cron: 0 6 * * *}, steps: {stop: {fail: The file of sales has not come.}}}""",
}


@dataclass
class Team:
    root: Path
    url: str
    environ: dict
    editor: httpx.Client

    def start(self, name):
        return self.editor.post(f"/api/pipelines/{name}/runs").json()["url"]


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    root, port = tmp_path_factory.mktemp("team"), free_port()
    (root / "pipelines").mkdir()
    for name, text in FILES.items():
        (root / name).write_text(text)
    env = {
        "XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("config")),
        "SLUICE_SECRET_UI_TOKEN": EDITOR,
    }
    with tls_proxy(HOST, port) as (outer, trusting):
        url = f"https://{HOST}:{outer}"
        trusting.check_hostname = False  # The client goes by address, so that it needs no resolver.
        headers = {"Host": f"{HOST}:{outer}", "Authorization": f"Bearer {EDITOR}"}
        with (
            sluice_ui(
                root, f"--port={port}", f"--public-url={url}", "--no-scheduler", env=env
            ) as ui,
            httpx.Client(
                base_url=f"https://127.0.0.1:{outer}",
                headers=headers,
                verify=trusting,
                trust_env=False,
                timeout=60,
            ) as editor,
        ):
            assert ui.url == url
            yield Team(root, url, os.environ | env, editor)


@pytest.fixture
def page(browser, team):
    with page_at(browser, f"{team.url}/settings?token={EDITOR}", ignore_https_errors=True) as page:
        expect(button(page, "New secret")).to_be_visible()
        yield page


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def field(page, name):
    inputs = page.get_by_role("dialog").last.locator("input, textarea, select")
    return inputs.and_(page.get_by_label(name, exact=True))


def new_secret(page, name, value):
    button(page, "New secret").last.click()
    field(page, "Name").fill(name)
    field(page, "Value").fill(value)
    button(page, "Store").click()


def fits_the_screen(page):
    overflowing = "parts => parts.filter(part => part.scrollWidth > part.clientWidth).length"
    return not page.locator("main, .card, .card pre, .log, .timeline").evaluate_all(overflowing)


def test_a_run_is_watched_cancelled_and_resumed_once(page, team):
    page.goto(team.start("nightly"))
    second = page.get_by_role("region", name="Steps over time").get_by_role("button").last
    log = page.get_by_role("region", name="Log of all steps")
    expect(log).to_contain_text("waiting")
    expect(log.locator("time").first).to_be_visible()
    expect(second).not_to_have_text(second.text_content())
    button(page, "Cancel").click()
    expect(second.get_by_role("img", name="Cancelled")).to_be_visible()
    expect(page.get_by_role("img", name="Failed")).to_have_count(0)
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    button(page, "Resume").dblclick()
    expect(second.get_by_role("img", name="Running")).to_be_visible()
    (team.root / "go").touch()
    expect(second.get_by_role("img", name="Succeeded")).to_be_visible()
    expect(page.get_by_role("region", name="Reused")).to_contain_text("first")
    assert (len(asked), serious_faults(page)) == (1, [])


def test_a_viewer_follows_an_alert_on_a_phone_until_the_token_is_withdrawn(browser, team):
    team.editor.post("/api/secrets", json={"name": "ui_viewer_token", "value": VIEWER})
    with page_at(browser, team.start("broken_every_night"), ignore_https_errors=True) as page:
        page.set_viewport_size(PHONE)
        page.get_by_label("Token").fill(VIEWER)
        assert fits_the_screen(page)
        button(page, "Sign in").click()
        expect(page.get_by_role("region", name="Summary", exact=True)).to_contain_text(
            "has not come"
        )
        expect(button(page, "Resume")).to_have_count(0)
        assert fits_the_screen(page)
        page.get_by_role("link", name="Overview").click()
        expect(page.get_by_role("alert")).to_contain_text("broken_every_night failed")
        page.get_by_role("link", name="Pipelines", exact=True).click()
        expect(page.get_by_text("No scheduler is running")).to_be_visible()
        assert fits_the_screen(page)
        page.get_by_role("link", name="Runs", exact=True).click()
        page.get_by_label("Status").select_option("failed")
        page.get_by_role("link", name="broken_every_night").click()
        page.go_back()
        expect(page.get_by_label("Status")).to_have_value("failed")
        expect(page.get_by_role("link", name="broken_every_night")).to_be_visible()
        assert fits_the_screen(page)
        team.editor.delete("/api/secrets/ui_viewer_token")
        expect(page.get_by_text("The last token is not accepted")).to_be_visible()


def test_an_open_canvas_signs_out_and_in_with_another_tab(page, team):
    page.goto(f"{team.url}/pipelines/nightly")
    expect(page.get_by_test_id("rf__node-first")).to_be_visible()
    other = page.context.new_page()
    other.goto(f"{team.url}/runs")
    button(other, "Sign out").click()
    expect(button(page, "Sign in")).to_be_visible()
    other.goto(f"{team.url}/runs?token={EDITOR}")
    expect(page.get_by_test_id("rf__node-first")).to_be_visible()


def test_a_secret_keeps_its_lines_and_is_replaced_only_on_purpose(page, team):
    key = "-----BEGIN KEY-----\nMIIEvQIBADANBgkq\nhkiG9w0BAQEFAASC\n-----END KEY-----\n"
    new_secret(page, "pem", key)
    expect(button(page, "Replace pem")).to_be_visible()
    new_secret(page, "pem", "another-value")
    expect(page.get_by_text("already a secret of this name")).to_be_visible()
    assert Workspace.open(team.root, team.environ).secret("pem") == key
    page.get_by_role("checkbox").check()
    button(page, "Store").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert Workspace.open(team.root, team.environ).secret("pem") == "another-value"


@pytest.mark.parametrize("security", ["starttls", "ssl"])
def test_a_mail_server_that_demands_tls_is_set_up_from_the_form(page, tmp_path, security):
    with smtp_server(tmp_path, security) as inbox:
        button(page, "New channel").click()
        field(page, "Name").fill(security)
        field(page, "Type").select_option("smtp")
        for label in ("Port", "Security", "User", "Password", "CA file"):
            button(page, f"Set {label}").click()
        for label in ("Host", "From", "Port", "User", "CA file"):
            field(page, label).fill(str(inbox.channel[label.lower().replace(" ", "_")]))
        field(page, "Security").select_option(security)
        new_secret(page, f"{security}_password", PASSWORD)
        expect(field(page, "Password")).to_have_value(f"{{{{ secret('{security}_password') }}}}")
        button(page, "Add").click()
        button(page, f"Test {security}").click()
        field(page, "To").fill("ann@example.com")
        button(page, "Send").click()
        expect(page.get_by_text("Sent a test message to ann@example.com")).to_be_visible()
    assert inbox.recipients == [["ann@example.com"]]


def test_a_webhook_takes_its_header_from_a_secret(page, team):
    with web_server() as site:
        team.editor.post("/api/secrets", json={"name": "hook_key", "value": "key-5d1c77e0"})
        page.reload()
        button(page, "New channel").click()
        field(page, "Type").select_option("slack")
        button(page, "Cancel").click()
        button(page, "New channel").click()
        expect(field(page, "Type")).to_have_value("outbox")
        field(page, "Type").select_option("webhook")
        field(page, "Name").fill("hook")
        new_secret(page, "hook_url", site.url)
        expect(field(page, "URL")).to_have_value("{{ secret('hook_url') }}")
        button(page, "Set Headers").click()
        button(page, "Add to Headers").click()
        field(page, "Name 1 in Headers").fill("Authorization")
        page.keyboard.press("Tab")
        field(page, "Authorization").fill("Bearer")
        field(page, "Secret for Authorization").select_option("hook_key")
        button(page, "Add").click()
        button(page, "Test hook").click()
        expect(field(page, "To")).to_have_count(0)
        button(page, "Send").click()
        expect(page.get_by_text("Sent a test message")).to_be_visible()
    assert site.requests[0].headers["Authorization"] == "Bearer key-5d1c77e0"
