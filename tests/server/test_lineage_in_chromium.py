"""The lineage, and the pages from which tests are added. They share one project and server."""

import subprocess
import sys

import pytest
from playwright.sync_api import expect

from support.site import page_at, serious_faults, sluice_ui

pytestmark = pytest.mark.slow

PROPERTIES = """\
models:
  - name: orders
    description: |
      **Paid** orders. <img src=x onerror=alert(1)> [Run](javascript:alert(1))

      | a |
      |--:|
      | 1 |
    columns:
      - name: amount
        description: In *cents*.
"""
FILES = {
    "dbt_project.yml": "name: shop\nprofile: shop\n",
    "profiles.yml": "shop: {target: dev, outputs: {dev: {type: duckdb, path: shop.duckdb}}}\n",
    "models/shop.yml": PROPERTIES,
    "models/marts/orders.sql": "select n as id, n * 5 as amount, current_date as placed_on"
    " from range(30) numbers(n)",
    "models/finance/revenue.sql": "select sum(amount) as total from {{ ref('orders') }}",
    "models/finance/sizes.sql": "select max(id) as latest from {{ ref('orders') }}",
    "models/marts/kpis.sql": "select total * 2 as goal from {{ ref('revenue') }}",
    **{
        f"models/steps/step_{n}.sql": f"select * from {{{{ ref('step_{n - 1}') }}}}"
        if n
        else "select 1"
        for n in range(110)
    },
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("lineage") / "shop"
    for name, text in FILES.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run(
        [sys.executable, "-m", "sluicegate", "run", "-s", "orders+"], cwd=root, check=True
    )
    return root


@pytest.fixture(scope="module")
def served(root):
    with sluice_ui(root) as started:
        yield started


@pytest.fixture
def visit(browser, served):
    with page_at(browser, served.url) as page:

        def go(path):
            page.goto(served.base + path)
            return page

        yield go


def box(page, name):
    return page.locator(".box").filter(has=page.get_by_text(name, exact=True))


def test_a_large_project_is_drawn_by_layer_and_then_around_a_table(visit):
    page = visit("/lineage")
    expect(page.locator(".box b")).to_have_text(["finance", "marts", "steps"])
    box(page, "finance").click()
    finder = page.get_by_role("region", name="Find a table")
    expect(finder.get_by_role("link")).to_have_text(["revenue", "sizes"])
    finder.get_by_role("searchbox").fill("ordres")
    expect(finder).to_contain_text("No table matches “ordres”.")
    finder.get_by_role("searchbox").fill("orders")
    page.keyboard.press("Enter")
    left = [box(page, name).bounding_box()["x"] for name in ("orders", "revenue", "kpis")]
    assert left == sorted(set(left))

    page.set_viewport_size({"width": 390, "height": 800})
    visit("/lineage?around=model.shop.step_60")
    expect(box(page, "step_60")).to_be_in_viewport(ratio=1)
    expect(page.locator(".box")).to_have_count(40)
    assert page.evaluate("main.scrollWidth") <= 390
    page.get_by_role("button", name="Draw all").click()
    expect(page.locator(".box")).to_have_count(110)


def test_choosing_a_column_lights_up_its_path(visit):
    page = visit("/lineage?around=model.shop.orders")
    columns = page.get_by_role("region", name="Columns")
    columns.get_by_role("link", name="amount").click()
    expect(page.locator(".box[data-role=value] small")).to_have_text(["amount", "total", "goal"])
    expect(page.locator("path[data-role=value]")).to_have_count(2)
    expect(box(page, "sizes")).not_to_have_attribute("data-role", "value")
    assert serious_faults(page) == []
    columns.get_by_role("link", name="amount").click()
    expect(page.locator("[data-role]")).to_have_count(0)
    visit("/tables/model.shop.sizes").get_by_role("link", name="latest").click()
    expect(page.locator(".box[data-role=value] small")).to_have_text(["latest", "id"])


def test_descriptions_are_markdown_and_nothing_more(visit):
    page = visit("/tables/model.shop.orders")
    expect(page.locator(".markdown strong")).to_have_text("Paid")
    expect(page.locator(".markdown em")).to_have_text("cents")
    expect(page.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
    expect(page.locator(".markdown :is(a, img)")).to_have_count(0)


def test_a_monitor_is_chosen_from_real_columns_tried_added_and_removed(visit, root):
    page = visit("/tables/model.shop.orders")
    dialog, monitors = page.get_by_role("dialog"), page.get_by_role("region", name="Monitors")
    page.get_by_role("button", name="Add a monitor").click()
    dialog.get_by_label("What to check").select_option("Monitor: new rows keep coming")
    column = dialog.get_by_label("The column that dates a row")
    expect(column.get_by_role("option")).to_have_text(["Choose…", "placed_on", "id", "amount"])
    column.select_option("placed_on")
    expect(dialog).to_contain_text("dbt itself would need the package elementary")
    dialog.get_by_role("button", name="Try it").click()
    expect(dialog).to_contain_text("timestamp_column: placed_on")
    assert serious_faults(page) == []
    assert (root / "models/shop.yml").read_text() == PROPERTIES
    dialog.get_by_role("button", name="Add to the project").click()
    expect(monitors).to_contain_text("starts with the next build")
    expect(page.get_by_role("region", name="Tests")).not_to_contain_text("freshness")
    monitors.get_by_role("button", name="Delete elementary_freshness").click()
    dialog.get_by_role("button", name="Delete", exact=True).click()
    expect(monitors).to_contain_text("Nothing is measured yet")
    assert (root / "models/shop.yml").read_text() == PROPERTIES


def test_a_test_that_fails_now_is_added_only_at_the_second_asking(visit):
    page = visit("/tables/model.shop.kpis")
    dialog = page.get_by_role("dialog")
    page.get_by_role("button", name="Add a test").click()
    dialog.get_by_label("What to check").select_option("Is found in another table")
    dialog.get_by_label("Table", exact=True).select_option(label="orders")
    dialog.get_by_label("Its column").select_option("amount")
    dialog.get_by_role("button", name="Add to the project").click()
    expect(dialog.get_by_role("alert")).to_contain_text("It finds 1 failure now.")
    expect(dialog).not_to_contain_text("dbt itself")
    dialog.get_by_role("button", name="Add it anyway").click()
    expect(page.get_by_role("region", name="Tests")).to_contain_text("relationships_kpis_goal")


def test_advice_leads_to_its_table_and_goes_once_it_is_taken(visit, root):
    page = visit("/advice")
    page.get_by_role("button", name="Suggest tests from the data").click()
    finding = page.get_by_role("group").filter(has_text="The data of orders suggests")
    finding.get_by_text("placed_on is never null").click()
    expect(finding).to_contain_text("# models/shop.yml")
    finding.get_by_role("link", name="Open the table").click()
    page.get_by_role("row", name="placed_on").get_by_role("button", name="Add a test").click()
    page.get_by_role("button", name="Add to the project").click()
    expect(page.get_by_text("not_null_orders_placed_on")).to_be_visible()
    page.go_back()
    expect(finding).to_contain_text("amount is never null")
    assert "placed_on" not in finding.text_content()
    (root / "models/shop.yml").write_text(PROPERTIES)
