"""Driving the app's page in a browser."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=120_000)  # the first job loads a model, and the first match may compile the solver
MARKUP = "<img src=x onerror='top.ran=1'><b>${top.ran=1}{{7}}"
SHAPES, ROOM = "A picture of shapes", "A living room's graph"


class App:
    """What a user does on the page."""

    def __init__(self, page):
        self.page = page
        self.answer, self.trace = page.frame_locator("#answer iframe"), page.frame_locator("#trace iframe")
        self.text = page.get_by_role("textbox", name="Question or caption")
        self.program = page.get_by_role("textbox", name="Program")
        self.model, self.scene = (page.get_by_role("combobox", name=name) for name in ("Model", "Scene"))
        self.alert = page.locator("#answer [role=alert]")

    def tab(self, name):
        self.page.get_by_role("tab", name=name, exact=True).click()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def choose(self, dropdown, option):
        dropdown.click()
        self.page.get_by_role("option", name=option, exact=True).click()

    def sample(self, title):
        radio = self.page.get_by_role("radio", name=title)
        if not radio.is_checked():
            radio.click()
            expect(self.answer.locator("h1")).to_have_text(title)

    def upload(self, path, box="source"):
        """Replaces the file that is there, if any."""
        if (clear := self.page.locator(f"#{box}").get_by_role("button", name="Clear")).count():
            clear.click()
            if box == "source":
                expect(self.answer.locator("h1")).to_have_text(SHAPES)
        self.page.locator(f"#{box} input[type=file]").set_input_files(path)
        self.page.locator(f"#{box} .file-preview").wait_for()
        if box == "source":
            expect(self.page.get_by_role("radio", checked=True)).to_have_count(0)

    def ask(self, text, button="Ask"):
        self.text.fill(text)
        self.button(button).click()
        expect(self.answer.locator("header:has(#answer) h1")).to_have_text(text)
        return self.answer.locator("#answer strong").inner_text()

    def framed(self):
        return sorted(self.answer.locator("#scene .answer[data-object] text").all_text_contents())

    def match(self, **files):
        self.tab("Match networks")
        for box, path in files.items():
            self.upload(path, box)
        expect(self.page.locator("#match .hint")).to_contain_text("Upload two networks")
        self.button("Match").click()

    def column(self, table, number):
        return self.page.locator(f"#{table} [data-row][data-col='{number}']")
