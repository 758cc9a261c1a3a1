"""The canvas and its forms keep what was written and typed. One server and one tab serve all."""

import pytest
from playwright.sync_api import expect

from support.designer import Designer
from support.site import eventually, page_at, serious_faults, sluice_ui

pytestmark = pytest.mark.slow


class Canvas(Designer):
    def __init__(self, page, root, base):
        super().__init__(page)
        self.root, self.base, self.keys = root, base, page.keyboard

    def open(self, name, text):
        self.file = self.root / f"pipelines/{name}.yml"
        self.file.write_text(text)
        self.page.goto(f"{self.base}/pipelines/{name}")

    def saved(self):
        self.keys.press("Control+s")
        self.sees(f"Saved in pipelines/{self.file.name}")
        return self.file.read_text()

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def runs(self):
        token = self.page.evaluate("localStorage['sluice.token']")
        url = f"{self.base}/api/runs?name={self.file.stem}"
        return self.page.request.get(url, headers={"Authorization": f"Bearer {token}"}).json()


@pytest.fixture(scope="module")
def ui(browser, tmp_path_factory):
    root = tmp_path_factory.mktemp("canvas")
    (root / "pipelines").mkdir()
    home = {"HOME": str(tmp_path_factory.mktemp("home"))}
    with (
        sluice_ui(root, "--no-scheduler", env=home) as served,
        page_at(browser, served.url) as page,
    ):
        page.on("dialog", lambda leaving: leaving.accept())
        yield Canvas(page, root, served.base)


CHAIN = """\
steps:
  # from the ERP
  orders: {query: "select 1"}   # do not rename
  # Counts the big ones
  build:
    after: orders   # must be loaded
    query: select {{ steps.orders.value }}
  alert: {after: build.failed, query: select 3}
"""


def test_a_deletion_warns_and_its_undo_after_a_save_gives_the_bytes_back(ui):
    ui.open("undone", CHAIN)
    ui.block("build").click()
    ui.keys.press("Delete")
    expect(ui.dialog).to_contain_text("alert now waits until build fails. It would start at once")
    ui.button("Delete anyway").click()
    assert "Counts" not in ui.saved()
    ui.button("Undo").click()
    assert ui.saved() == CHAIN


def test_a_name_that_is_being_typed_is_saved_with_its_references(ui):
    ui.open("named", CHAIN)
    ui.block("orders").click()
    ui.field("Name").fill("sales")
    assert ui.saved() == CHAIN.replace("orders", "sales")
    ui.field("Name").fill("bought")
    ui.button("Save").click()
    expect(ui.block("bought")).to_be_visible()
    ui.sees("Saved in")
    assert ui.file.read_text() == CHAIN.replace("orders", "bought")


@pytest.mark.parametrize("is_transform", [False, True])
def test_what_undo_takes_off_the_canvas_is_no_longer_selected(ui, is_transform):
    steps = "{a: {sql: select 1}, b: {sql: select 2}}"
    steps = f"{{t: {{transform: {steps}}}}}" if is_transform else steps
    ui.open(f"selected_{is_transform}", f"steps: {steps}\n")
    if is_transform:
        ui.block("t").dblclick()
    ui.block("a").click()
    ui.name("a", "zz")
    ui.button("Undo").click()
    expect(ui.button("Delete")).to_be_disabled()
    ui.block("b").click()
    expect(ui.field("Name")).to_have_value("b")
    ui.button("Redo").click()
    expect(ui.block("zz")).to_be_visible()
    expect(ui.page.locator(".react-flow__node.selected")).to_have_count(1)
    ui.saved()


def test_links_that_cannot_both_hold_get_a_warning_and_a_fix(ui):
    ui.open("linked", CHAIN)
    ui.connect("orders", "failure", "alert")
    ui.sees("'alert' can never run")
    expect(ui.block("alert")).to_contain_text("all")
    ui.button("Run it on any one link").click()
    expect(ui.page.get_by_text("can never run")).to_be_hidden()
    expect(ui.block("alert")).to_contain_text("any")
    assert "after_any: [build.failed, orders.failed]" in ui.saved()


def test_a_draft_comes_back_with_its_undo_and_is_merged_seen_and_discarded(ui):
    ui.open("kept", CHAIN)
    ui.block("orders").click()
    ui.field("Select").fill("select 10")
    ui.page.get_by_role("link", name="Pipelines", exact=True).first.click()
    expect(ui.page.get_by_role("row", name="kept")).to_contain_text("Unsaved changes")
    ui.page.goto(f"{ui.base}/pipelines/kept")
    expect(ui.button("Undo")).to_be_enabled()
    ui.file.write_text(theirs := CHAIN.replace("Counts", "Finds"))
    ui.sees("Your edits are now on top of that")
    ui.button("See or discard the changes").click()
    expect(ui.dialog).to_contain_text('+  orders: {query: "select 10"}')
    assert serious_faults(ui.page) == []
    ui.button("Discard the changes").click()
    ui.sees("Saved in")
    ui.button("Undo").click()
    assert ui.saved() == theirs.replace("select 1", "select 10")


def test_a_double_click_runs_once_and_a_resume_saves_the_fix(ui):
    ui.open("resumed", "steps:\n  a: {query: select 1}\n  b: {after: a, query: select nope}\n")
    ui.block("a").click()
    ui.button("Run only this step").dblclick()
    ui.ended("Succeeded")
    assert len(ui.runs()) == 1
    ui.button("Run").click()
    ui.ended("Failed")
    ui.block("a").click()
    ui.button("Run only this step").click()
    ui.sees("The last whole run")
    ui.status("b", "Failed")
    ui.block("b").click()
    ui.field("Select").fill("select 2")
    ui.button("Save and resume").click()
    ui.status("b", "Succeeded")
    ui.ended("Succeeded")


def test_a_name_that_cannot_be_taken_stops_a_save_and_a_run(ui):
    ui.open("refused", CHAIN)
    ui.block("orders").click()
    for name, keys in [("build", "Control+s"), ("1st", "Control+Enter")]:
        ui.field("Name").fill(name)
        ui.keys.press(keys)
        ui.sees(f"'orders' cannot be '{name}'")
        expect(ui.field("Name")).to_have_value(name)
    assert ui.runs() == []


def test_typing_keeps_a_value_s_type_and_a_column_s_readers(ui):
    text = 'vars:\n  rate: 2.25\n  acct: "12345"\n  rows: [{n: 2.0}]\nsteps:\n'
    text += '  a: {for_each: vars.rows, query: "select {{ item.n }}"}\n'
    ui.open("typed", text)
    for name, typed in [("rate", "2.50"), ("acct", "12346")]:
        ui.field(name).fill("")
        ui.keys.type(typed)
    text = text.replace("2.25", "2.50").replace("12345", "12346")
    assert ui.saved() == text
    ui.field("Type of acct").select_option("Number")
    ui.button("Edit the grid rows").click()
    expect(ui.field("n in row 1", ui.dialog)).to_have_value("2.0")
    ui.field("n in row 1", ui.dialog).fill("0.10")
    ui.field("Name of column 1", ui.dialog).fill("m")
    ui.button("Done").click()
    text = text.replace('"12346"', "12346").replace("n: 2.0", "m: 0.10")
    assert ui.saved() == text.replace("item.n", "item.m")


FORMS = """\
vars:
  stores:
    - {city: Paris, "2026": 1}   # first
steps:
  each: {for_each: vars.stores, query: select  as x}
  script: {python: s.py:run}
  t:
    transform:
      a: {sql: select 1 as qty}
      b: {sql: select 2 as day}
      c: {calculate: {from: a, columns: {z: qty*2}}}
      d: {sql: "select count(*) as n from c, b"}
"""


def test_forms_keep_rows_carets_and_scripts(ui):
    ui.open("forms", FORMS)
    for form in ("List", "Value", "Grid"):
        ui.field("Kind of stores").select_option(form)
    ui.button("Edit the grid stores").click()
    expect(ui.field("Name of column 2", ui.dialog)).to_have_value("2026")
    expect(ui.field("city in row 1", ui.dialog)).to_have_value("Paris")
    ui.button("Done").click()

    ui.block("each").click()
    ui.field("Select").evaluate("field => field.setSelectionRange(7, 7)")
    ui.button("Insert into Select").click()
    ui.field("Find", ui.dialog).press_sequentially("city\n")
    ui.keys.type("!")
    expect(ui.field("Select")).to_have_value("select {{ item.city }}! as x")

    ui.block("script").click()
    ui.button("Edit the script").click()
    ui.field("Script", ui.dialog).fill("# typed")
    ui.keys.press("Escape")
    ui.sees("kept here, but not saved")
    ui.button("Edit the script").click()
    expect(ui.field("Script", ui.dialog)).to_have_value("# typed")


def test_a_transform_is_wired_from_its_sql_and_a_number_names_a_column(ui):
    ui.open("wired", FORMS)
    ui.block("t").dblclick()
    expect(ui.page.get_by_label("b to d,")).to_be_attached()
    ui.block("a").locator("[data-handleid=rows]").drag_to(ui.block("d"))
    ui.sees("d reads what its SQL names")
    ui.block("c").click()
    ui.button("Add to Columns").click()
    ui.keys.type("2026")
    ui.keys.press("Tab")
    ui.keys.type("qty*3")
    assert ui.saved() == FORMS.replace("z: qty*2", 'z: qty*2, "2026": qty*3')
    expect(ui.button("Dismiss")).to_be_hidden()
    expect(ui.page.get_by_role("region", name="Rows of c")).to_contain_text("2026")


def test_a_new_table_is_offered_at_once_and_the_last_run_hides_no_step(ui):
    chain = "".join(f"  s{n}: {{after: s{n - 1}, sql: select 1}}\n" for n in range(1, 10))
    read = "  t: {after: s9, transform: {r: {read: fresh}, w: {write: {from: r, into: copy}}}}\n"
    ui.open("offered", "steps:\n  s0: {sql: create table fresh as select 1 as n}\n" + chain + read)
    ui.block("t").dblclick()
    with ui.page.expect_response("**/api/choices/tables"):
        ui.block("r").click()
    ui.button("Run").click()
    ui.ended("Succeeded")
    ui.block("t").press("Enter")
    ui.button("Open the transform").click()
    ui.block("r").click()
    expect(ui.pane.locator("option[value='main.fresh']")).to_be_attached(timeout=20_000)

    ui.page.reload()
    ui.ended("Succeeded")
    last, legend = ui.block("t"), ui.page.locator(".legend")
    eventually(
        lambda: sum(map(last.bounding_box().get, ("y", "height"))) < legend.bounding_box()["y"]
    )


def test_every_step_and_run_are_in_view_on_a_phone(ui):
    names = [f"load_the_orders_of_region_{n}" for n in range(60)]
    links = zip(names, ["[]", *names], strict=False)
    ui.page.set_viewport_size({"width": 390, "height": 800})
    ui.open("long", "steps:\n" + "".join(f"  {n}: {{after: {a}, sql: x}}\n" for n, a in links))
    for element in (ui.block(names[0]), ui.block(names[-1]), ui.button("Run")):
        expect(element).to_be_in_viewport(ratio=0.99)
    assert ui.page.evaluate("document.querySelector('main').scrollWidth") <= 390
    end = ui.block(names[-1]).locator("strong")
    assert end.evaluate("name => name.scrollWidth <= name.clientWidth")
