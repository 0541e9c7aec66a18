"""A browser tab, worked by the names that a user or a screen reader finds on it."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

TOKEN = "a+secret%20&"
_ROWS = """async () => (await import("./static/storage.js")).load()"""
_IS_SAVED = """async () => {
    const { hasUnsaved } = await import("./static/records.js");
    while (hasUnsaved()) await new Promise((resolve) => setTimeout(resolve, 20));
}"""


class Tab:
    def __init__(self, page):
        self.page = page
        self.panel, self.notices = page.locator("#panel"), page.locator("#notices")
        self.marks, self.cards = page.locator(".mark:visible"), page.locator(".card")
        self.images = page.locator("#list button")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def click(self, *names):
        for name in names:
            self.button(name).click()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def choose(self, *files, field="#files"):
        """Each file is a name and its bytes."""
        payloads = [{"name": name, "mimeType": "", "buffer": data} for name, data in files]
        self.page.set_input_files(field, payloads)

    def open(self, *files):
        """Waits until the server has answered for each."""
        expect(self.page.locator("#actions")).not_to_be_empty()
        self.choose(*files)
        expect(self.page.locator("#heading")).not_to_be_empty()
        expect(self.images.filter(has_text=re.compile("Waiting|Analysing"))).to_have_count(0)

    def review_as(self, name, *, blind=False):
        self.click("Start a review")
        self.page.get_by_label("Your name").fill(name)
        self.page.get_by_label("Blind: hide").set_checked(blind)
        self.click("Start")
        expect(self.button("Save labels")).to_be_visible()

    def on_screen(self, x, y):
        """Where a pixel of the 1000 by 500 picture is."""
        sheet = self.page.locator("#sheet").bounding_box()
        return sheet["x"] + x * sheet["width"] / 1000, sheet["y"] + y * sheet["height"] / 500

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=2)
        self.page.mouse.up()

    def stored(self):
        self.page.evaluate(_IS_SAVED)
        return self.page.evaluate(_ROWS)

    def reload(self):
        self.page.evaluate(_IS_SAVED)
        self.page.reload()

    def saved_labels(self):
        with self.page.expect_download() as download:
            self.click("Save labels")
        return json.loads(Path(download.value.path()).read_bytes())


def marks_in(labels):
    """Each annotation's class and corners."""
    names = {category["id"]: category["name"] for category in labels["categories"]}
    boxes = ((names[each["category_id"]], each["bbox"]) for each in labels["annotations"])
    return sorted((name, [x, y, x + w, y + h]) for name, (x, y, w, h) in boxes)
