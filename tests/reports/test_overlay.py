import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight.core import boxes
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.reports.canvas import Canvas
from cariesight.reports.overlay import class_pens, draw_findings
from cariesight.reports.tags import place_tags

GREY = Image(np.full((300, 600), 90, np.uint8), (600, 300))


def caries(*rows):
    return Findings(np.array(rows, float), np.zeros(len(rows), np.int64), ("caries",))


def test_frames_and_tags_leave_every_lesion_visible():
    rows = [(100, 100, 130, 120), (100, 70, 130, 90), (140, 100, 170, 120), (0, 0, 20, 20)]
    drawn = np.asarray(draw_findings(GREY, caries(*rows), width=600))
    for x0, y0, x1, y1 in rows:
        assert (drawn[y0:y1, x0:x1] == 90).all()
        assert tuple(drawn[(y0 + y1) // 2, x1 + 1]) == (0xF0, 0xE4, 0x42)


def test_a_window_of_a_reduced_decoding_keeps_box_and_pixels_together():
    pixels = np.full((150, 300), 1000, np.uint16)
    pixels[50:70, 10:30] = 4000
    lesion = caries((20, 100, 60, 140))
    options = {"width": 200, "window": (-20, 80, 80, 180), "colour": "red"}
    drawn = np.asarray(draw_findings(Image(pixels, (600, 300)), lesion, **options))
    assert (drawn[44:116, 84:156] == 255).all()
    assert tuple(drawn[80, 78]) == tuple(drawn[80, 161]) == (255, 0, 0)
    assert not drawn[:, :40].any()


def test_boxes_outside_the_window_are_not_drawn():
    drawn = draw_findings(GREY, caries((500, 200, 520, 220)), width=600, window=(0, 0, 200, 100))
    assert (np.asarray(drawn) == 90).all()


@pytest.mark.parametrize("caption", ["a.jpg", "中文 é\udcff\x00 " * 30, "x" * 100_000], ids=len)
def test_a_caption_lies_below_the_picture(caption):
    drawn = np.asarray(Canvas(PIL.Image.fromarray(GREY.pixels), GREY.size, 300).captioned(caption))
    assert (drawn[:150] == 90).all()
    assert drawn[150:].max() > 200


def test_lesions_and_restorations_differ_without_colour():
    pens = class_pens(["restoration", "caries"])
    assert (pens["caries"].dashed, pens["caries"].ink) == (False, "black")
    assert (pens["restoration"].dashed, pens["restoration"].ink) == (True, "white")


def test_a_tag_in_a_row_of_boxes_is_nearest_its_own():
    marked = np.array([(x, 100, x + 50, 130) for x in (100, 155, 210, 265)], float)
    crowns, none = np.array([[90.0, 80, 330, 150]]), np.empty((0, 4))
    tags = place_tags(marked, np.full((4, 2), (60.0, 24)), (450, 240), none, crowns)
    apart = np.abs(boxes.centres(tags)[:, None, 0] - boxes.centres(marked)[:, 0])
    assert apart.argmin(axis=1).tolist() == [0, 1, 2, 3]
    assert not boxes.intersections(tags, crowns).any()


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 200)), min_size=1, max_size=12))
def test_tags_stay_in_the_frame_and_cover_nothing(corners):
    marked = np.array([(x, y, x + 50, y + 40) for x, y in corners], float)
    none = np.empty((0, 4))
    tags = place_tags(marked, np.full((len(marked), 2), 24.0), (450, 240), none, none)
    assert (tags == boxes.clip(tags, (0, 0, 450, 240))).all()
    assert boxes.intersections(tags[:, None], marked).max() < 1
    assert np.triu(boxes.intersections(tags[:, None], tags), 1).max() < 1
