import numpy as np
import pytest

from cariesight.evaluation.curves import Ranking
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.thresholds import Peak, best_f1_thresholds, peak
from tests.evaluation.scenes import ranked


def chosen(scene):
    return best_f1_thresholds(match(*scene, Protocol()))["caries"]


def top(scene):
    return peak(Ranking.of(match(*scene, Protocol()), 0).curve())


def test_perfect_separation_gives_the_middle_of_the_gap():
    assert chosen(ranked("HHHFF", [0.99, 0.9, 0.8, 0.2, 0.1])) == pytest.approx(0.5)
    assert chosen(ranked("HH", [0.99, 0.9])) == pytest.approx(0.45)


@pytest.mark.parametrize("scene", [ranked("FF"), ranked("", truths=3), ranked("FF", truths=3)])
def test_a_class_without_hits_gets_one_half(scene):
    assert chosen(scene) == 0.5


def test_the_threshold_moves_less_between_small_samples_than_the_peak_does():
    random = np.random.default_rng(0)
    centres, peaks = [], []
    for _ in range(60):
        scores = np.r_[random.beta(3, 2, 25), random.beta(1, 4, 80)]
        scene = ranked("H" * 25 + "F" * 80, scores, truths=30)
        centres.append(chosen(scene))
        peaks.append(top(scene).threshold)
    assert np.std(centres) < 0.8 * np.std(peaks)


def test_the_peak_by_hand():
    scene = ranked("HFHHFF", [0.9, 0.8, 0.7, 0.6, 0.5, 0.4], truths=4)
    assert top(scene) == Peak(0.6, 3, 1, 1, 0.75, 0.75, 0.75)
    assert top(ranked("FF")) is None
