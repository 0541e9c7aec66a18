"""The page in Chromium, against a server on loopback. `scripted` says what the model finds."""

import hashlib
import json

import numpy as np
import PIL.Image
import pytest
from playwright.sync_api import expect

from cariesight.datasets.drawn.bitewing import draw_bitewing
from tests.service.forms import encoded
from tests.service.page.driving import TOKEN, marks_in
from tests.service.page.scripted import ON_26, ON_46, mouth, panoramic

A, B, C = ((f"{name}.png", panoramic(shade)) for shade, name in enumerate("abc"))
SUMMARY = "2 caries marks, 1 restoration mark."

CANVAS_CAMERA = """
window.colour = "#100804";
if (isSecureContext) navigator.mediaDevices.getUserMedia = async () => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 640, height: 360 });
    window.paint = () => Object.assign(canvas.getContext("2d"), { fillStyle: colour })
        .fillRect(0, 0, 640, 360);
    window.stream = canvas.captureStream();
    setInterval(paint, 100);
    return stream;
};
"""
NO_CAMERA = "delete Navigator.prototype.mediaDevices;"
FULL_DISK = """
const put = IDBObjectStore.prototype.put;
IDBObjectStore.prototype.put = function (row) {
    if (window.full) throw new DOMException("full", "QuotaExceededError");
    return put.call(this, row);
};
"""


class TestLooking:
    def test_findings_follow_the_controls_without_another_upload(self, visit):
        tab = visit()
        tab.open(A)
        page = tab.page
        page.route("**/page/open", lambda route: route.abort())
        expect(tab.panel).to_contain_text(SUMMARY)
        assert "token" not in page.url
        box = page.get_by_role("img", name="Caries, Tooth 46").bounding_box()
        assert (box["x"], box["y"]) == pytest.approx(tab.on_screen(*ON_46[:2]), abs=1)

        for level, count, summary in ((4, 4, "3 caries marks"), (-1, 2, "1 caries mark,")):
            page.get_by_label("Sensitivity").fill(str(level))
            expect(tab.marks).to_have_count(count)
            expect(tab.panel).to_contain_text(summary)
            expect(tab.panel).to_contain_text("measured accuracy does not apply")
        expect(page.locator(".outlines path")).to_have_count(1)
        page.get_by_label("Outlines").uncheck()
        expect(page.locator(".outlines path")).to_have_count(0)
        page.get_by_label("Caries (1)").uncheck()
        expect(tab.marks).to_have_count(1)
        expect(page.get_by_text("Some marks are hidden")).to_be_visible()
        page.get_by_label("Contrast").fill("150")
        expect(page.locator("#sheet img")).to_have_css("filter", "brightness(1) contrast(1.5)")

        under_pointer = tab.on_screen(300, 250)
        page.mouse.move(*under_pointer)
        page.mouse.wheel(0, -400)
        expect(page.locator("#sheet")).not_to_have_css("left", "0px")
        assert tab.on_screen(300, 250) == pytest.approx(under_pointer, abs=3)

        page.emulate_media(media="print")
        expect(tab.marks).to_have_count(2)
        expect(page.get_by_text("Research software, not a medical device")).to_be_visible()
        assert page.locator("#sheet").bounding_box() == page.locator("#viewer").bounding_box()
        assert tab.stored() == []

    def test_the_chart_and_the_picture_point_at_each_other(self, visit):
        tab = visit()
        tab.open(A)
        page = tab.page
        expect(tab.button("Tooth 27, upper left second molar, not seen")).to_be_visible()
        expect(tab.button("Tooth 25, upper left second premolar, number uncertain")).to_be_visible()
        expect(page.locator("#chart")).to_contain_text("1 tooth was seen but not numbered")
        expect(page.locator("#chart")).to_contain_text("not in the chart: mark 3")
        tab.click("Tooth 46, lower right first molar, seen, Caries 2")
        expect(page.locator(".tooth.chosen")).to_have_text("46")
        page.mouse.click(*tab.on_screen(740, 380))
        expect(page.locator(".cell[aria-pressed=true]")).to_have_text("36")

        expect(page.locator(".side")).to_have_text(["R", "L"])
        page.get_by_label("Mirrored").check()
        expect(page.locator(".side")).to_have_text(["L", "R"])
        expect(page.locator(".cell .number").first).to_have_text("28")
        expect(tab.button("Tooth 17, upper right second molar, not seen")).to_be_visible()
        expect(tab.cards.nth(1)).to_contain_text("Tooth 36, lower left first molar")
        page.get_by_label("Numbering").select_option("Universal")
        expect(tab.button("Tooth #19, lower left first molar, seen, Caries 2")).to_be_visible()

    def test_what_was_not_analysed_says_so_and_can_still_be_marked(self, visit):
        tab = visit()
        bitewing = encoded(PIL.Image.fromarray(draw_bitewing(0).image.pixels), "TIFF")
        tab.open(("<b>bitewing.tif", bitewing), ("broken.png", A[1][:200]))
        expect(tab.images).to_have_text(
            ["<b>bitewing.tifNot analysed", "broken.pngCould not be read"]
        )
        expect(tab.panel).to_contain_text("This says nothing about caries. This is an intraoral")
        expect(tab.page.locator("#viewer")).to_contain_text("Not analysed")
        tab.review_as("Ann")
        tab.page.locator("#viewer").press("n")
        tab.click("Done", "Next image")
        expect(tab.panel).to_contain_text("Not analysed")
        expect(tab.button("Done")).to_be_disabled()
        tab.click("Unreadable")
        labels = tab.saved_labels()
        marked, broken = labels["images"]
        assert (marked["saw_suggestions"], broken["rejected_by"]) == (False, ["Ann"])
        assert len(labels["annotations"]) == 1

    def test_a_rejection_can_be_overruled_and_the_reader_keeps_their_marks(self, visit):
        tab = visit()
        noise = PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (500, 990), np.uint8))
        file = "odd.png", encoded(noise)
        tab.review_as("Ann")
        tab.open(file)
        tab.page.locator("#viewer").press("n")
        tab.reload()
        expect(tab.panel).to_contain_text("analysed anyway, open its file again")
        tab.open(file)
        tab.click("Analyse anyway: panoramic radiograph")
        expect(tab.panel).to_contain_text("was assumed, not recognised")
        expect(tab.marks).to_have_count(4)
        expect(tab.cards.last).to_contain_text("Reader's mark")
        expect(tab.images).to_have_count(1)

    def test_a_dropped_file_opens_and_a_chosen_folder_keeps_its_paths(self, visit, tmp_path):
        for path, content in (("1/left.png", A[1]), ("2/left.png", B[1]), ("notes.txt", b"x")):
            (tmp_path / "clinic" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "clinic" / path).write_bytes(content)
        tab = visit()
        transfer = tab.page.evaluate_handle(
            """bytes => {
                const transfer = new DataTransfer();
                transfer.items.add(new File([new Uint8Array(bytes)], "left.png"));
                return transfer;
            }""",
            list(A[1]),
        )
        tab.page.dispatch_event(".target", "drop", {"dataTransfer": transfer})
        expect(tab.panel).to_contain_text(SUMMARY)
        tab.page.set_input_files("#folder", tmp_path / "clinic")
        expect(tab.images).to_have_text([f"clinic/{n}/left.pngAnalysed" for n in (1, 2)])
        tab.click("Patient view")
        expect(tab.page.locator("#list")).to_be_hidden()


class TestReviewing:
    def test_only_the_readers_own_decisions_on_finished_images_are_saved(self, visit):
        tab = visit()
        tab.open(A, B, C)
        tab.review_as("Ann")
        page = tab.page
        tab.click("Accept 1", "Dismiss 3", "Accept 2", "Undo", "Undo", "Dismiss 2", "Add a mark")
        tab.drag(tab.on_screen(750, 330), tab.on_screen(710, 290))
        expect(tab.cards.last).to_contain_text("Tooth 36")
        tab.drag(tab.on_screen(730, 310), tab.on_screen(630, 310))
        x, y = tab.on_screen(650, 330)
        tab.drag((x + 6, y + 6), [at + 6 for at in tab.on_screen(690, 360)])
        page.get_by_label("Class", exact=False).select_option("")
        page.get_by_label("Name of the class").fill("<i>root</i> lesion")
        tab.click("Use it", "Done", "Finish without them", "Next image", "Accept 1")
        tab.reload()
        expect(tab.button("Accept 1")).to_have_attribute("aria-pressed", "true")

        labels = tab.saved_labels()
        drawn = ("<i>root</i> lesion", pytest.approx([610, 290, 690, 360], abs=2))
        assert marks_in(labels) == [drawn, ("caries", ON_26)]
        (image,) = labels["images"]
        assert (image["file_name"], image["readers"]) == ("a.png", ["Ann"])
        assert (image["saw_suggestions"], image["suggested_by"]) == (True, ["finder@1"])
        assert image["sha256"] == hashlib.sha256(A[1]).hexdigest()

        elsewhere = visit(phone=True)
        elsewhere.open(("ann.json", json.dumps(labels).encode()))
        expect(elsewhere.panel).to_contain_text("Picture needed")
        assert elsewhere.saved_labels() == labels
        elsewhere.open(("renamed.png", B[1]))
        expect(elsewhere.button("Accept 1")).to_have_attribute("aria-pressed", "true")

    def test_a_whole_review_by_keyboard(self, visit):
        tab = visit()
        tab.open(A)
        page = tab.page

        def tab_to(name):
            for _ in range(40):
                tab.press("Tab")
                if page.evaluate("document.querySelector(':focus-visible')?.innerText") == name:
                    return tab.press("Enter")
            pytest.fail(f"Tab never reaches {name}")

        tab_to("Start a review")
        page.keyboard.type("Ann\n")
        expect(tab.button("Save labels")).to_be_visible()
        expect(page.locator("#viewer")).to_be_focused()
        tab.press("j", "d", "j", "a", "j", "a", "Control+z", "d", "Escape", "+", "ArrowRight", "0")
        tab_to("Add a mark")
        before = page.locator(".mark:focus").bounding_box()
        tab.press("ArrowLeft", "ArrowLeft", "Shift+ArrowDown", "Shift+ArrowDown")
        moved = before | {"x": before["x"] - 6, "height": before["height"] + 6}
        assert page.locator(".mark:focus").bounding_box() == pytest.approx(moved, abs=0.5)
        tab_to("Done")
        accepted, drawn = marks_in(tab.saved_labels())
        assert accepted == ("caries", ON_46)
        assert drawn[1][0] < 500 < drawn[1][2]

    def test_blind_mode_shows_nothing_and_seen_stays_seen(self, visit):
        tab = visit()
        tab.open(A)
        tab.page.reload()  # The guest's picture is gone, but not that its suggestions were seen.
        tab.review_as("Ann", blind=True)
        tab.open(A, B, C)
        tab.reload()
        expect(tab.panel).to_contain_text("Blind mode")
        source = tab.page.content()
        assert not [leak for leak in ("caries m", "Caries", "Score", "data-mark") if leak in source]
        expect(tab.page.locator(".cell .flag, .outlines path")).to_have_count(0)
        tab.click("Done", "Next image", "Done", "Next image")
        tab.page.get_by_label("Blind", exact=True).click()
        tab.click("Show them")
        expect(tab.marks).to_have_count(3)
        tab.page.get_by_label("Blind", exact=True).check()
        tab.click("Remove this image")
        tab.open(C)
        tab.click("Done")
        labels = tab.saved_labels()
        assert [image["saw_suggestions"] for image in labels["images"]] == [True, False, True]
        assert labels["annotations"] == []

    def test_namesakes_keep_their_own_marks(self, visit):
        tab = visit()
        tab.review_as("Ann")
        tab.open(("x.png", A[1]))
        tab.click("Accept 1", "Done", "Finish without them")
        tab.open(("x.png", B[1]))
        expect(tab.button("Accept 1")).to_have_attribute("aria-pressed", "false")
        (image,) = tab.saved_labels()["images"]
        assert image["file_name"] == f"{hashlib.sha256(A[1]).hexdigest()[:8]}/x.png"


class TestKeeping:
    def test_two_tabs_share_a_readers_work_and_two_readers_share_none(self, visit):
        first = visit()
        first.review_as("Ann")
        first.open(A)
        first.stored()
        second = visit()
        second.review_as(" ann")
        first.click("Accept 1")
        second.click("Accept 2")
        expect(first.panel).to_contain_text("2 caries marks.")
        first.click("Done", "Finish without them")
        expect(second.button("Done")).to_have_attribute("aria-pressed", "true")
        anns = second.saved_labels()
        assert marks_in(anns) == [("caries", ON_46), ("caries", ON_26)]

        second.click("More", "Leave the review")
        second.review_as("Bo")
        expect(second.images).to_have_count(0)
        second.open(A)
        expect(second.panel).to_contain_text("No marks.")
        second.choose(("ann.json", json.dumps(anns).encode()))
        expect(second.notices).to_contain_text("holds the marks of ann")
        second.click("Dismiss 1", "More", "Clear this browser")
        with second.page.expect_event("load"):
            second.click("Clear mine")
        assert {row["reader"] for row in first.stored()} == {"ann"}
        assert marks_in(first.saved_labels()) == marks_in(anns)
        second.click("More", "Clear this browser", "Clear every reader's")
        expect(first.button("Start a review")).to_be_visible()
        assert first.stored() == []

    def test_a_failed_save_is_told_and_loses_nothing(self, visit):
        tab = visit(script=FULL_DISK)
        tab.review_as("Ann")
        tab.open(A)
        tab.page.evaluate("window.full = true")
        tab.click("Accept 1", "Done", "Finish without them")
        expect(tab.notices).to_contain_text("not saved in this browser")
        assert marks_in(tab.saved_labels()) == [("caries", ON_26)]
        tab.page.evaluate("window.full = false")
        tab.click("Try again")
        tab.reload()
        expect(tab.panel).to_contain_text("Review by Ann, finished 1 caries mark.")

    def test_a_wrong_token_and_a_server_that_is_gone_or_busy_are_told_and_retried(self, visit):
        tab = visit(token="wrong")
        tab.click("Enter the token")
        tab.page.get_by_label("Token", exact=True).fill(TOKEN)
        tab.click("Try again")
        expect(tab.button("Open images")).to_be_visible()
        tab.page.route("**/page/open", lambda route: route.fulfill(status=503), times=1)
        tab.page.route("**/page/open", lambda route: route.abort(), times=1)
        tab.choose(A)
        for cause in ("does not answer", "busy"):
            expect(tab.notices).to_contain_text(cause)
            expect(tab.panel).to_have_text("Not analysed yet")
            tab.click("Try again")
        expect(tab.panel).to_contain_text(SUMMARY)
        expect(tab.notices).to_be_empty()


class TestOnAPhone:
    def test_a_refused_photo_is_taken_again(self, visit):
        tab = visit(phone=True, script=CANVAS_CAMERA)
        tab.click("Take a photo")
        expect(tab.page.get_by_role("img", name="Framing guide")).to_be_visible()
        tab.click("Take the photo")
        expect(tab.page.locator("#camera")).to_contain_text("Please take another photo")
        expect(tab.page.locator("#camera")).to_contain_text("flash")
        tab.page.evaluate(
            """async () => {
                colour = "red";
                const video = document.querySelector("video");
                const frame = () => new Promise((go) => video.requestVideoFrameCallback(go));
                await frame().then(frame).then(frame);
            }"""
        )
        tab.click("Take another")
        expect(tab.panel).to_contain_text("a photo cannot rule it out")
        expect(tab.page.locator("#heading")).to_contain_text("480 \N{MULTIPLICATION SIGN} 360")
        assert not tab.page.evaluate("stream.active")

    def test_without_a_live_camera_the_phones_own_app_takes_it(self, visit):
        tab = visit(phone=True, script=NO_CAMERA)
        tab.click("Take a photo")
        for name, photo in (("Take the photo", b"damaged"), ("Take another", mouth())):
            with tab.page.expect_file_chooser() as chooser:
                tab.click(name)
            assert chooser.value.element.get_attribute("capture")
            chooser.value.set_files({"name": "image.jpg", "mimeType": "", "buffer": photo})
        expect(tab.panel).to_contain_text("a photo cannot rule it out")

    def test_pinching_reviewing_and_saving_fit_the_screen(self, visit):
        tab = visit(phone=True)
        tab.review_as("Ann")
        tab.open(A, B)
        x, y = tab.on_screen(500, 250)
        touch = tab.page.context.new_cdp_session(tab.page)
        for kind, reach in (("touchStart", [-30, 30]), ("touchMove", [-90, 90]), ("touchEnd", [])):
            fingers = [{"x": x + at, "y": y, "id": n} for n, at in enumerate(reach)]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
        expect(tab.page.locator("#sheet")).to_have_css("width", "1170px")
        tab.button("Accept 2").tap()
        tab.click("Done", "Finish without them")
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 390
        assert marks_in(tab.saved_labels()) == [("caries", ON_46)]
