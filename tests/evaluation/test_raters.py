import numpy as np
import pytest
from scipy import stats

from benchmarks.simulated_raters import CLASSES, random_findings, rate
from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import UsageError
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.mistakes import false_alarms, misses
from cariesight.evaluation.raters import Examiner, Method, Rater
from cariesight.evaluation.scores import score
from tests.evaluation.scenes import cell, marks, ranked


def examiner(images, classes=("caries",), resamples=0):
    cases = tuple(Case(f"{number:03}", {}) for number in range(images))
    return Examiner(LabelSet(classes, cases), Method(Protocol(), resamples, seed=1))


def test_a_paired_difference_equals_scipys_on_the_images_that_both_read():
    random = np.random.default_rng(0)
    truth = tuple(random_findings(random, 3) for _ in range(30))
    model, reader = (
        tuple(rate(random, one, sensitivity=0.7, false_alarms=1, scored=scored) for one in truth)
        for scored in (True, False)
    )

    def gap(images):
        first, second = (
            score(match([truth[i] for i in images], [side[i] for i in images], Protocol()))
            for side in (model, reader)
        )
        return first.mean["f1"].value - second.mean["f1"].value

    expected = stats.bootstrap(
        (np.arange(2, 30),), gap, n_resamples=99, rng=np.random.default_rng(1)
    )
    pair = examiner(30, CLASSES, resamples=99).difference(
        Rater("model", False, model, truth), Rater("reader", True, (None, None, *reader[2:]), truth)
    )
    difference = pair.mean["f1"]
    assert pair.images == 28
    assert (difference.low, difference.high) == pytest.approx(expected.confidence_interval)


@pytest.mark.parametrize(
    ("reader_marks", "scores", "model_sensitivity"),
    [
        ("HH", [6, 5, 4, 3, 2, 1], 1 / 5),
        ("HHF", [6, 5, 4, 3, 2, 1], 3 / 5),
        ("HHF", [6, 5, 4, 3, 3, 1], 2 / 5),
        ("HHFFF", [6, 5, 4, 3, 2, 1], 4 / 5),
    ],
)
def test_sensitivity_at_the_readers_rate_by_hand(reader_marks, scores, model_sensitivity):
    truth, model = map(tuple, ranked("HFHHFH", scores, truths=5))
    reader = tuple(ranked(reader_marks, truths=5)[1])
    pair = examiner(1).at_reader_rate(
        Rater("model", False, model, truth, {"caries": 5}), Rater("reader", True, reader, truth)
    )
    assert [figure.value for figure in pair.mean.values()] == pytest.approx(
        [reader_marks.count("F"), 2 / 5, model_sensitivity, model_sensitivity - 2 / 5]
    )


def test_beside_a_reader_a_model_faces_that_readers_reference():
    first, both = (marks(cell(0)),), (marks(cell(0), cell(1)),)
    pair = examiner(1).difference(Rater("model", False, first, both), Rater("r", True, both, first))
    assert pair.mean["f1"].value == pytest.approx(1 - 2 / 3)


def test_an_unread_image_is_left_out_for_a_human_and_missed_by_a_model():
    truth = marks(cell(0)), marks(cell(0)), marks()
    findings = marks(cell(0), cell(1)), None, None
    human, model = (examiner(3).assess(Rater("r", kind, findings, truth)) for kind in (True, False))
    assert human.unread == model.unread == ("001", "002")
    assert [one.scores.mean["fnr"].value for one in (human, model)] == [0, 0.5]
    assert [one.scores.mean["fp_per_image"].value for one in (human, model)] == [1, 1]


def test_mistakes_come_worst_first():
    large = (100, 100, 150, 150)
    truth = None, marks(cell(0), cell(1), cell(2), large)
    found = marks(cell(0), cell(1), cell(5), cell(6), cell(7), scores=[0.9, 0.2, 0.6, 0.8, 0.1])
    assessment = examiner(2).assess(Rater("m", False, (marks(), found), truth, {"caries": 0.5}))
    assert [(one.image, one.box, one.score) for one in misses(assessment)] == [
        (1, large, None),
        (1, cell(2), None),
        (1, cell(1), 0.2),
    ]
    assert [one.score for one in false_alarms(assessment)] == [0.8, 0.6]


@pytest.mark.parametrize(("resamples", "seed"), [(-1, 0), (3, 0), (10**9, 0), (100, -1)])
def test_a_senseless_bootstrap_is_refused(resamples, seed):
    with pytest.raises(UsageError):
        Method(Protocol(), resamples, seed)
