import pytest
from playwright.sync_api import expect

from support.site import page_at, serious_faults, sluice_ui
from support.troubled import MARKUP, have_a_bad_day

pytestmark = pytest.mark.slow

VIEWER = "viewer-" + "v" * 24
PIPELINE = """\
schedule: {cron: "0 6 1 1 *"}
steps:
  build: {dbt: build}
  tell: {after: build.failed, query: select 1}
"""
PAGES = {
    "/": "New rows were not published",
    "/lineage": "sales_dashboard",
    "/tables": "One row for each order.",
    "/tables/model.shop.orders": "varchar",
    "/incidents": "Incident 1,",
    "/incidents/1": "Opened",
    "/advice": "Sources without tests",
    "/pipelines": "0 6 1 1 *",
    "/pipelines/daily": "on failure",
    "/runs": "sluice source freshness",
    "/settings": "ui_viewer_token",
}


@pytest.fixture
def served(duck_shop):
    have_a_bad_day(duck_shop).write({"pipelines/daily.yml": PIPELINE})
    duck_shop.sluice("pipeline run daily", exit=1)
    with sluice_ui(duck_shop.root, env={"SLUICE_SECRET_UI_VIEWER_TOKEN": VIEWER}) as started:
        yield started


def faults_in_both_themes(page):
    faults = []
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        faults += serious_faults(page)
    return faults


def test_axe_finds_nothing_serious_on_any_page(browser, served, duck_shop):
    with page_at(browser, served.url) as page:
        for path, words in PAGES.items():
            page.goto(served.base + path)
            expect(page.get_by_role("main")).to_contain_text(words)
            assert faults_in_both_themes(page) == [], path
        page.goto(f"{served.base}/runs")
        page.get_by_role("link", name="daily").click()
        expect(page.get_by_role("region", name="Log of all steps")).to_contain_text(MARKUP)
        assert faults_in_both_themes(page) == []
    duck_shop.sluice("report")
    with page_at(browser, (duck_shop.root / "target/report.html").as_uri()) as page:
        page.get_by_role("link", name="orders", exact=True).first.click()
        expect(page.get_by_text("One row for each order.")).to_be_visible()
        assert faults_in_both_themes(page) == []


def test_a_hold_is_looked_into_and_released_by_keyboard(browser, served, duck_shop):
    with page_at(browser, served.url) as page:
        assert "token" not in page.url
        dialog, keys = page.get_by_role("dialog"), page.keyboard
        page.get_by_role("link", name="orders", exact=True).press("Enter")
        page.get_by_role("button", name="Failing rows").first.press("Enter")
        expect(dialog.get_by_role("cell", name=MARKUP)).to_be_visible()
        assert serious_faults(page) == []
        keys.press("Escape")
        expect(page.get_by_role("button", name="Failing rows").first).to_be_focused()

        page.get_by_role("button", name="Add a test").first.press("Enter")
        expect(dialog.get_by_label("What to check")).to_be_focused()
        for key in ("Tab", "Enter"):
            keys.press(key)
        expect(page.get_by_text("not_null_orders_id")).to_be_visible()

        page.get_by_role("button", name="Release").press("Enter")
        expect(dialog.get_by_label("Reason")).to_be_focused()
        keys.type("The new states are real.\n")
        expect(page.get_by_text("New rows were not published")).to_have_count(0)
    assert duck_shop.sql("select orders from revenue") == [(3,)]


def test_a_viewer_signs_in_at_a_link_and_is_offered_no_actions(browser, served):
    with page_at(browser, f"{served.base}/tables/model.shop.orders") as page:
        page.get_by_label("Token").fill(VIEWER)
        assert serious_faults(page) == []
        page.keyboard.press("Enter")
        expect(page.get_by_text("Read-only")).to_be_visible()
        expect(page.get_by_text("New rows were not published")).to_be_visible()
        expect(page.get_by_role("main").get_by_role("button")).to_have_text(
            ["All its rows", "Failing rows"]
        )
        page.goto(f"{served.base}/pipelines/daily")
        page.get_by_test_id("rf__node-build").click()
        expect(page.get_by_role("textbox", name="Command")).to_be_disabled()
