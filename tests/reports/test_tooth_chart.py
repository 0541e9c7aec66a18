from dataclasses import replace

import numpy as np
import pytest

from cariesight.core.image import Image
from cariesight.core.result import Finding
from cariesight.core.teeth import NUMBERS, written
from cariesight.reports import tooth_chart, wording
from cariesight.reports.image_report import draw_overlay
from cariesight.reports.model_card import card_summary
from cariesight.reports.result_text import result_text
from cariesight.reports.tags import Pen, stamp
from tests.reports.examples import analysed, card, mouth, numberer

GREY = Image(np.full((200, 400), 90, np.uint8), (400, 200))
ON_46 = Finding("caries", 0.6, (85.0, 115.0, 95.0, 125.0), "46")
BETWEEN_25_AND_26 = Finding("caries", 0.9, (295.0, 95.0, 305.0, 105.0))


def signs(result):
    """Each place that is more than just seen."""
    places = [place for arch in tooth_chart.chart(result) for place in arch.items()]
    return {number: each for number, each in places if each != ["seen"]}


def test_universal_numbers_of_the_corner_teeth():
    corners = {"18": "#1", "11": "#8", "21": "#9", "28": "#16", "38": "#17", "41": "#25"}
    assert {number: written(number, "universal") for number in corners} == corners


def test_each_place_says_what_was_found_there():
    result = analysed(
        ON_46,
        replace(ON_46, label="restoration"),
        replace(ON_46, label="crown", tooth="11"),
        replace(ON_46, label="normal", tooth="21"),
        BETWEEN_25_AND_26,
        teeth=mouth(absent=["18"]),
    )
    assert signs(result) == {
        "18": ["unseen"],
        "11": ["restoration"],
        "25": ["beside"],
        "26": ["beside"],
        "46": ["lesion", "restoration"],
    }


@pytest.mark.parametrize("mirrored", [False, True])
def test_only_the_gap_where_an_unnumbered_tooth_stands_is_uncertain(mirrored):
    teeth = mouth(absent=["15", "24", "34"], unnumbered=["25"], mirrored=mirrored)
    assert signs(analysed(teeth=teeth, mirrored=mirrored)) == {
        "15": ["unseen"],
        "24": ["uncertain"],
        "25": ["uncertain"],
        "34": ["unseen"],
    }


def test_the_last_teeth_of_an_adult_are_not_taken_for_a_childs():
    (said,) = tooth_chart.omissions(analysed(teeth=mouth(unnumbered=NUMBERS)[:2]))
    assert said == "2 teeth were seen but not numbered, because the number was uncertain."


def test_a_childs_teeth_are_not_called_unseen():
    result = analysed(replace(ON_46, tooth=None), teeth=mouth(unnumbered=NUMBERS))
    assert tooth_chart.chart(result) == []
    _, lesion, teeth = result_text(result, "fdi").split("\n  ")
    assert lesion.startswith("Patient's right, lower jaw, at x 90")
    assert teeth.startswith("32 teeth were seen but not numbered: this may be a child's")


@pytest.mark.parametrize(
    ("y", "changes", "expected"),
    [
        (100, {"teeth": mouth()}, "Patient's left, upper jaw, close to 25 and 26"),
        (190, {"teeth": mouth()}, "Patient's left, lower jaw"),
        (110, {"teeth": mouth(absent=["25", "26", "35", "36"])}, "Patient's left"),
        # One arch without numbers could be either.
        (100, {"teeth": mouth(unnumbered=NUMBERS)[:16]}, "Patient's left"),
        (100, {"mirrored": True}, "Patient's right"),
    ],
)
def test_the_place_of_a_mark_without_a_tooth(y, changes, expected):
    finding = replace(BETWEEN_25_AND_26, box=(295, y - 5, 305, y + 5))
    assert wording.place(finding, analysed(finding, **changes)) == expected


def test_the_terminal_lists_lesions_by_tooth():
    filled, other = replace(ON_46, label="restoration"), replace(ON_46, tooth="17", score=0.5)
    findings = BETWEEN_25_AND_26, ON_46, filled, other, replace(filled, tooth="21")
    result = analysed(*findings, teeth=mouth(absent=["48", "38"]))
    assert result_text(result, "universal").split("\n  ")[1:] == [
        "Tooth #2, upper right second molar: caries (mark 1, score 0.50).",
        "Tooth #30, lower right first molar: caries (mark 2, score 0.60); "
        "restoration (mark 5, score 0.60).",
        "Patient's left, upper jaw, close to #13 and #14, at x 300, y 100: "
        "caries (mark 3, score 0.90).",
        "30 of 32 teeth numbered (Universal); not seen: #17, #32. "
        "1 suspected lesion could not be given a tooth number.",
    ]


def test_numbers_and_tags_leave_the_crowns_bare():
    drawn = np.asarray(draw_overlay(analysed(ON_46, teeth=mouth()), GREY, card()))[::4, ::4]
    crowns = drawn[88:132, 40:360].copy()
    crowns[24:, 40:60] = 90  # The mark's own frame and line.
    assert (crowns == 90).all()
    for beyond_the_roots in (drawn[42:50], drawn[170:178]):
        assert (beyond_the_roots[:, 40:360] != 90).reshape(8, 16, -1).any(axis=(0, 2)).all()


@pytest.mark.parametrize(("mirrored", "letter"), [(False, "R"), (True, "L")])
def test_the_letter_on_the_pictures_left(mirrored, letter):
    expected = stamp(letter, 46, Pen("black"))
    drawn = draw_overlay(analysed(mirrored=mirrored), GREY, card())
    assert drawn.crop((0, 807, expected.width, 807 + expected.height)) == expected


def test_an_outline_is_drawn_in_place_of_its_box():
    diamond = (((200, 60), (240, 100), (200, 140), (160, 100)),)
    finding = Finding("caries", 0.6, (160, 60, 240, 140), outline=diamond)
    drawn = draw_overlay(analysed(finding), GREY, card())
    assert drawn.getpixel((4 * 220, 4 * 120)) == (0xF0, 0xE4, 0x42)
    assert drawn.getpixel((4 * 240 + 2, 4 * 135)) == (90, 90, 90)


def test_a_numberer_has_one_threshold():
    assert "Thresholds: 0.3 for every tooth (validation)" in card_summary(numberer())


def test_a_card_names_its_stage_and_members():
    stage = card().model_copy(update={"name": "region"})
    summary = card_summary(card().model_copy(update={"stage": stage, "members": (card(), card())}))
    assert "finds its region with region@1" in summary
    assert "ensemble of 2: finder@1" in summary
