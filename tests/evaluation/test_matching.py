import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight.core.errors import InputError, UsageError
from cariesight.evaluation import matching
from cariesight.evaluation.matching import Protocol, match
from tests.evaluation.scenes import cell, crowded_scene, marks


def fates(truth, predictions, *protocol):
    """A letter for each prediction, best score first: hit, false alarm or ignored."""
    table = match([truth], [predictions], Protocol(*protocol))
    return "".join(np.where(table.hit[0], "H", np.where(table.false_alarm[0], "F", "-")))


def test_voc_gives_no_second_choice_and_coco_does():
    truth = marks((0, 0, 100, 100), (40, 0, 140, 100))
    predictions = marks((0, 0, 100, 100), (10, 0, 110, 100), scores=[0.9, 0.8])
    assert fates(truth, predictions, "voc", 0.3) == "HF"
    assert fates(truth, predictions, "coco", 0.3) == "HH"


def test_voc_counts_the_last_pixel_and_an_iou_on_the_line():
    # 10 x 3 of 10 x 10 pixels is 0.3; without the last pixel it is 18 / 81.
    truth, predictions = marks((0, 0, 9, 9)), marks((0, 0, 9, 2))
    assert fates(truth, predictions, "voc", 0.3) == "H"
    assert fates(truth, predictions, "voc", 0.301) == "F"
    assert fates(truth, predictions, "coco", 0.3) == "F"


def test_the_higher_score_chooses_first_however_it_fits():
    predictions = marks(cell(0), (0, 0, 10, 6), scores=[0.4, 0.9])
    table = match([marks(cell(0))], [predictions], Protocol())
    assert table.predictions.row[table.hit[0]].tolist() == [1]
    assert table.truths.score.tolist() == [0.9]


def test_among_equal_scores_the_better_fit_chooses_first():
    truth = marks((20, 0, 120, 100), (-40, 0, 60, 100))
    assert fates(truth, marks((0, 0, 100, 100), (20, 0, 120, 100)), "coco", 0.3) == "HH"


def test_a_difficult_object_is_neither_hit_nor_missed():
    truth = marks(cell(0), cell(1), ignored=[True, False])
    predictions = marks(cell(0), cell(0), cell(1), scores=[0.9, 0.8, 0.7])
    assert fates(truth, predictions) == "--H"
    assert len(match([truth], [predictions], Protocol()).truths) == 1


def test_classes_and_images_are_kept_apart():
    two = {"classes": ("a", "b")}
    truth = [marks(cell(0), **two), marks(**two)]
    predictions = [marks(cell(0), labels=[1], **two), marks(cell(0), **two)]
    assert match(truth, predictions, Protocol()).false_alarm.all()


def test_centre_hit_takes_the_nearest_free_centre():
    truth = marks((48, 48, 52, 52), (78, 48, 82, 52))
    wide, around_the_second, beside = (0, 0, 100, 100), (70, 40, 90, 60), (51, 40, 60, 60)
    assert fates(truth, marks(wide, wide, wide, scores=[3, 2, 1]), "centre") == "HHF"
    assert fates(truth, marks(wide, around_the_second, scores=[2, 1]), "centre") == "HH"
    assert fates(truth, marks(beside), "centre") == "F"


@given(st.integers(0, 10**6), st.sampled_from(["voc", "coco", "centre"]))
def test_the_order_of_tied_predictions_changes_nothing(seed, name):
    truth, predictions = crowded_scene(seed, images=3, classes=("a",))
    for findings in predictions:
        findings.scores[:] = findings.scores.round()
    backwards = [findings.select(np.arange(len(findings))[::-1]) for findings in predictions]
    first, second = (match(truth, listed, Protocol(name)) for listed in (predictions, backwards))
    assert np.array_equal(first.predictions.box, second.predictions.box)
    assert np.array_equal(first.hit, second.hit)


def test_batches_of_pairs_give_the_same_table(monkeypatch):
    scene = crowded_scene(3)
    whole = match(*scene, Protocol("coco"))
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 7)
    assert np.array_equal(match(*scene, Protocol("coco")).hit, whole.hit)


def test_an_absurdly_crowded_image_is_refused():
    with pytest.raises(InputError, match="limit"):
        match([marks(*map(cell, range(2001)))], [marks(cell(0))], Protocol())


@pytest.mark.parametrize(
    "arguments", [("pascal",), ("voc", 0), ("coco", 50), ("voc", np.nan), ("centre", 0.3)]
)
def test_a_senseless_protocol_is_refused(arguments):
    with pytest.raises(UsageError):
        Protocol(*arguments)
