"""One hold, from the alert on a phone to the decision."""

import pytest
from playwright.sync_api import expect

from support.site import page_at, serious_faults, sluice_ui
from support.troubled import hold_two_days

pytestmark = pytest.mark.slow

PHONE = {"width": 390, "height": 800}
WIDEST = """Math.max(
    ...[...document.querySelectorAll("main, .card")].map((e) => e.scrollWidth - e.clientWidth)
)"""
"""By how much anything would have to be scrolled sideways."""


@pytest.fixture
def page(browser, duck_shop):
    hold_two_days(duck_shop).sql("insert into raw select n, 21, null from range(10, 159) as t (n)")
    duck_shop.sluice("build --vars 'day: 21'", exit=1)
    duck_shop.write({"tests/filled.sql": "select * from {{ ref('totals') }} where amount is null"})
    with sluice_ui(duck_shop.root) as served, page_at(browser, served.url) as opened:
        yield opened


def decide(page, button, confirm):
    page.get_by_role("button", name=button).click()
    page.get_by_role("dialog").get_by_label("Reason").fill("Checked.")
    page.get_by_role("dialog").get_by_role("button", name=confirm).click()


def test_a_hold_is_read_on_a_phone_and_released(page):
    page.set_viewport_size(PHONE)
    dialog = page.get_by_role("dialog")
    page.get_by_role("link", name="orders is held").click()
    expect(page.get_by_text("152 added")).to_be_visible()
    expect(page.get_by_role("button", name="Mute")).to_be_visible()
    expect(page.get_by_role("button", name="Mark as expected")).to_have_count(0)
    assert page.evaluate(WIDEST) == 0
    page.get_by_role("link", name="orders", exact=True).first.click()
    expect(page.get_by_text("Waits behind an earlier batch")).to_be_visible()
    title = page.get_by_role("heading", level=1)
    assert page.evaluate(WIDEST) == title.evaluate("e => e.scrollWidth - e.clientWidth") == 0
    assert serious_faults(page) == []

    page.get_by_role("button", name="Failing rows").first.click()
    expect(dialog).to_contain_text("100 of 150 rows shown")
    with page.expect_download() as download:
        dialog.get_by_role("button", name="CSV").click()
    assert len(download.value.path().read_text("utf-8").splitlines()) == 151
    page.keyboard.press("Escape")

    waiting = []
    page.route("**/release", lambda route: waiting.append(route))
    decide(page, "Release", "Publish the rows")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_disabled()
    for _ in range(2):
        page.keyboard.press("Escape")
    expect(dialog).to_be_visible()
    waiting[0].continue_()
    # The table below is now held. The result is still there once the page has been refreshed.
    expect(page.get_by_role("region", name="Decisions")).to_contain_text("Checked.")
    expect(page.locator(".toast")).to_contain_text("HELD totals")
    assert "sluice release" not in page.locator(".toast").inner_text()


def test_a_discard_means_the_batch_on_the_page(page, duck_shop):
    dialog = page.get_by_role("dialog")
    page.get_by_role("link", name="orders", exact=True).click()
    expect(page.get_by_text("152 added")).to_be_visible()
    page.get_by_role("button", name="Discard").click()
    expect(dialog).to_contain_text("day: 21")
    dialog.get_by_label("Reason").fill("Checked.")
    waiting = []
    page.route("**/discard", lambda route: waiting.append(route), times=1)
    dialog.get_by_role("button", name="Drop this batch").click()
    expect(dialog).to_contain_text("Working")
    duck_shop.sluice("discard orders")
    waiting[0].continue_()
    expect(page.locator(".toast")).to_contain_text("has changed since you looked")
    page.get_by_role("button", name="Discard").click()
    expect(dialog).to_contain_text("day: 22")
    expect(dialog).to_contain_text("not tested yet")
