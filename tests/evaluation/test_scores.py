import numpy as np
import pytest

from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.scores import Counts, Metrics, score
from tests.evaluation.scenes import cell, crowded_scene, marks, ranked


def values(scene, name="voc", **options):
    scores = score(match(*scene, Protocol(name)), **options)
    return {metric: estimate.value for metric, estimate in scores.mean.items()}


def test_voc_by_hand():
    # Precision at the hits is 1, 2/4 and 3/5; the envelope lifts the second to 3/5.
    assert values(ranked("HFFHHF", truths=4)) == pytest.approx(
        {
            "ap": (1 + 3 / 5 + 3 / 5) / 4,
            "f1": 6 / 10,
            "fnr": 1 / 4,
            "sensitivity": 3 / 4,
            "precision": 3 / 6,
            "fp_per_image": 3,
        }
    )


def test_a_threshold_keeps_its_own_score_and_leaves_ap_alone():
    table = match(*ranked("HFHF", [0.9, 0.7, 0.5, 0.3]), Protocol())
    scores = score(table, thresholds={"caries": 0.7})
    assert scores.counts == {"caries": Counts(truths=2, hits=1, false_alarms=1)}
    assert scores.mean["ap"].value == pytest.approx((1 + 2 / 3) / 2)


@pytest.mark.parametrize("order", ["HHFF", "FFHH", "HFHF"])
def test_tied_scores_are_one_operating_point(order):
    scene = ranked(order, [1, 1, 1, 1], truths=4)
    assert values(scene)["ap"] == 0.25
    assert values(scene, "coco")["ap"] == pytest.approx(0.5 * 51 / 101)


@pytest.mark.parametrize("name", ["voc", "coco", "centre"])
def test_truth_against_itself_is_perfect(name):
    truth, _ = crowded_scene(0)
    assert [values((truth, truth), name)[metric] for metric in ("ap", "f1", "fnr")] == [1, 1, 0]


@pytest.mark.parametrize("name", ["voc", "coco", "centre"])
def test_no_predictions(name):
    result = values(ranked("", truths=2), name)
    assert [result[metric] for metric in ("ap", "f1", "fnr", "precision")] == [0, 0, 1, None]


def test_false_alarms_on_healthy_images_count():
    result = values(([marks(cell(0)), marks()], [marks(cell(0)), marks(cell(0))]))
    assert (result["precision"], result["fp_per_image"]) == (0.5, 0.5)


def test_a_class_without_truth_is_undefined_and_an_unused_one_changes_no_mean():
    three = {"classes": ("found", "imagined", "unused")}
    scene = [marks(cell(0), **three)], [marks(cell(0), cell(1), labels=[0, 1], **three)]
    imagined = score(match(*scene, Protocol())).classes["imagined"]
    assert [imagined[metric].value for metric in ("ap", "f1", "fnr")] == [None] * 3
    assert [values(scene)[metric] for metric in ("ap", "f1", "fp_per_image")] == [1, 1, 0.5]


@pytest.mark.parametrize("name", ["voc", "coco", "centre"])
def test_weighting_the_table_equals_matching_the_resample_afresh(name):
    truth, predictions = crowded_scene(5)
    thresholds = {"a": 0.4, "b": 0.6}
    draws = np.random.default_rng(0).integers(len(truth), size=(8, len(truth)))
    weights = np.array([np.bincount(draw, minlength=len(truth)) for draw in draws], np.int32)
    weighted = Metrics(match(truth, predictions, Protocol(name)), thresholds)(weights)
    for draw, means in zip(draws, weighted[:, -1], strict=True):
        resample = [truth[i] for i in draw], [predictions[i] for i in draw]
        assert means == pytest.approx(list(values(resample, name, thresholds=thresholds).values()))
