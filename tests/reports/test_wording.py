from dataclasses import replace

import pytest

from cariesight.core.estimate import Estimate
from cariesight.core.result import Finding
from cariesight.reports import wording
from tests.reports.examples import CARIES, MEASURED, RESTORATION, analysed, card, not_analysed


def test_summary_counts_caries_first():
    result = analysed(RESTORATION, RESTORATION, CARIES)
    assert result.summary == "1 caries mark, 2 restoration marks."


@pytest.mark.parametrize("findings", [(), (RESTORATION,)])
def test_no_caries_mark_does_not_read_as_healthy(findings):
    assert "does not rule out caries" in analysed(*findings).summary


def test_an_unknown_class_may_be_a_lesion():
    assert analysed(replace(CARIES, label="dentine")).summary == "1 dentine mark."


def test_an_image_that_was_not_analysed_says_so():
    assert not_analysed("rejected").summary == "Not analysed. Export it again."


@pytest.mark.parametrize(
    ("x", "tooth", "changes", "expected"),
    [
        (70, None, {}, "Patient's right"),
        (330, None, {}, "Patient's left"),
        (205, None, {}, "Near the midline"),
        # Teeth on one side only: the middle of the region is not the midline.
        (170, None, {"region": (40, 50, 210, 170)}, "Middle of the picture"),
        (70, None, {"kind": "photo"}, "Top left of the picture"),
        (70, "36", {}, "Tooth 36, lower left first molar"),
        (70, "14", {}, "Tooth 14, upper right first premolar"),
        (70, "85", {}, "Tooth 85, lower right primary second molar"),
        (70, "99", {}, "Tooth 99"),
    ],
)
def test_place(x, tooth, changes, expected):
    finding = Finding("caries", 0.5, (x - 5, 50, x + 5, 60), tooth)
    assert wording.place(finding, analysed(finding, **changes)) == expected


def test_accuracy_gives_figures_ranges_and_the_number_of_images():
    figures, method = wording.accuracy(card())
    assert figures == (
        "Caries: the model found 48% (range 35% to 60%) of the 71 labelled ones, and missed 52%. "
        "It made 0.92 false marks per image (range 0.60 to 1.30)."
    )
    assert "39 test images" in method


def test_undefined_figures_are_not_invented():
    unknown = {"sensitivity": Estimate(None), "false_positives_per_image": Estimate(0.5)}
    figures, _ = wording.accuracy(card(measured=MEASURED.model_copy(update=unknown)))
    assert figures.endswith("was not measured. It made 0.50 false marks per image.")


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (card(split="validation"), {}, "flatter"),
        (card(split=None), {}, "not been measured"),
        (card(), {"threshold": 0.0}, "does not apply"),
        (card(), {"assumed": True}, "was assumed"),
        (card(classes=("crown",)), {}, "does not look for caries"),
    ],
)
def test_each_caution(model, options, words):
    (caution,) = wording.cautions(model, **options)
    assert words in caution


def test_a_tested_model_at_its_own_threshold_needs_no_caution():
    assert wording.cautions(card(), threshold=0.3) == []


def test_a_patient_is_not_told_of_decay_by_a_model_that_marks_something_else():
    plaque = replace(CARIES, label="plaque")
    summary = analysed(plaque, plaque, RESTORATION, kind="photo").summary
    assert "2 spots that may need care" in summary


def test_scores_are_read_as_chances_only_where_every_class_is_calibrated():
    def said(*calibrated):
        lines = dict.fromkeys(calibrated, (2, -1))
        return wording.scores(card().model_copy(update={"calibration": lines}))

    assert said() == said("restoration") == wording.SCORES
    assert "1 in 4" in said("restoration", "caries")
