"""The designer in a browser, by the names that a user sees."""

from playwright.sync_api import expect


class Designer:
    def __init__(self, page):
        self.page = page
        self.pane = page.get_by_role("complementary", name="Properties")
        self.dialog = page.get_by_role("dialog").last

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def field(self, name, within=None):
        inputs = (within or self.pane).locator("input, textarea, select")
        return inputs.and_(self.page.get_by_label(name, exact=True))

    def block(self, name):
        return self.page.get_by_test_id(f"rf__node-{name}")

    def drop(self, kind, name, x, y):
        canvas = self.page.locator(".react-flow__pane")
        self.button(f"Add {kind}").drag_to(canvas, target_position={"x": x, "y": y})
        self.name(kind.lower(), name)

    def add(self, kind, name):
        self.button(f"Add {kind}").press("Enter")
        self.name(kind.lower(), name)

    def name(self, given, name):
        expect(self.field("Name")).to_have_value(given)
        self.field("Name").fill(name)
        self.field("Name").press("Enter")
        expect(self.block(name)).to_be_visible()

    def variable(self, name):
        self.button("Add to Variables").click()
        expect(self.field("Name 1 in Variables")).to_be_focused()
        self.page.keyboard.type(f"{name}\n")

    def connect(self, source, port, target):
        self.block(source).locator(f"[data-handleid={port}]").hover()
        self.page.mouse.down()
        box = self.block(target).bounding_box()
        self.page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        self.page.mouse.up()
        expect(self.page.get_by_label(f"{source} to {target},")).to_be_attached()

    def wait_for(self, source, ending):
        self.field("Wait for a step").select_option(source)
        self.field(f"When {source}").select_option(label=ending)

    def status(self, step, label):
        expect(self.block(step).get_by_role("img", name=label)).to_be_visible()

    def ended(self, label):
        drawer = self.page.get_by_role("region", name="Latest run")
        expect(drawer.get_by_role("status")).to_have_text(label)
