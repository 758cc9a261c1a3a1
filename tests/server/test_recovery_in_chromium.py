"""The ways out of a gap, a quarantine and a bad publish, each through its dialog."""

import pytest
from playwright.sync_api import expect

from support.site import page_at, serious_faults, sluice_ui

pytestmark = pytest.mark.slow

DAILY = "{{ config(materialized='incremental') }} select * from %s where day = {{ var('day') }}"
TABLE = "{{ config(materialized='table', meta={'sluice': %s}) }} select %s"
QUARANTINING = {"on_fail": "quarantine", "max_quarantined": 5}
TESTED = "{name: %s, columns: [{name: amount, data_tests: [not_null]}]}"


@pytest.fixture
def shop(duck_shop):
    """`totals` and `sums` lack day 21, `stores` has a quarantined row, and `rates` has versions."""
    duck_shop.write(
        {
            "sluice.yml": "versions: {keep: 3}",
            "models/orders.sql": DAILY % "main.raw",
            "models/totals.sql": DAILY % "{{ ref('orders') }}",
            "models/sums.sql": DAILY % "{{ ref('orders') }}",
            "models/stores.sql": TABLE
            % (QUARANTINING, "* from (values (1, 5), (2, null)) t (id, amount)"),
            "models/rates.sql": TABLE % ({}, "1 as id, {{ var('day') }} as rate"),
            "models/shop.yml": f"models: [{TESTED % 'orders'}, {TESTED % 'stores'}]",
        }
    )
    duck_shop.configure(vars={"day": 0})
    duck_shop.sql("create table raw as from (values (20, 5), (21, null)) as given (day, amount)")
    duck_shop.sluice("build --vars 'day: 20'")
    duck_shop.sluice("build --vars 'day: 21'", exit=1)
    duck_shop.sql("update raw set amount = 7")
    duck_shop.sluice("build -s orders --vars 'day: 21'")
    duck_shop.sluice("build -s orders+ --vars 'day: 22'", exit=1)
    return duck_shop


def test_each_dialog_does_what_it_says(browser, shop):
    with sluice_ui(shop.root) as served, page_at(browser, served.url) as page:
        page.set_viewport_size({"width": 390, "height": 800})
        dialog = page.get_by_role("dialog")

        def open_dialog(path, button, says):
            if path:
                page.goto(f"{served.base}/{path}")
            page.get_by_role("button", name=button, exact=True).click()
            expect(dialog).to_contain_text(says)
            assert dialog.evaluate("e => e.scrollWidth - e.clientWidth") == 0

        def confirm(button, result, reason=None):
            if reason:
                dialog.get_by_label("Reason").fill(reason)
            dialog.get_by_role("button", name=button).click()
            expect(dialog).to_have_count(0)
            expect(page.locator(".toast")).to_contain_text(result)
            expect(page.locator(".toast")).to_be_in_viewport(ratio=1)

        page.get_by_role("link", name="totals has a gap").click()
        open_dialog(None, "Mute", "ends early if the incident ends, gets worse")
        expect(dialog).to_contain_text("covers no later incident")

        open_dialog("tables/model.shop.totals", "Backfill", "1 row")
        confirm("Backfill", "Backfilled totals.")
        expect(page.get_by_role("button", name="Give up")).to_have_count(0)

        open_dialog("tables/model.shop.sums", "Give up", "day: 21")
        confirm("Give up 1 missed run", "sums has given up", "Not needed.")
        expect(page.get_by_role("region", name="Decisions")).to_contain_text("Not needed.")

        shop.sql("update stores__quarantine set amount = 9")
        open_dialog("tables/model.shop.stores", "Inspect", "not_null_stores_amount")
        page.keyboard.press("Escape")
        open_dialog(None, "Retry", "1 row through the gate")
        confirm("Retry", "Retried the quarantine")
        expect(page.get_by_role("region", name="Quarantine")).to_have_count(0)

        open_dialog("tables/model.shop.rates", "Roll back", "21 → 20")
        assert serious_faults(page) == []
        confirm("Publish version 1", "Published version 1 of rates.", "Wrong rate.")
        open_dialog(None, "Restore", "20 → 21")

    days = "select list(day order by day) from "
    assert shop.sql(f"{days} totals union all {days} sums") == [([20, 21],), ([20],)]
    assert shop.sql("select * from stores order by 1") == [(1, 5), (2, 9)]
    assert shop.sql("select rate from rates") == [(20,)]
    assert "Nothing is held" in shop.sluice("held")
