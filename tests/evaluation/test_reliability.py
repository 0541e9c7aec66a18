import numpy as np
import pytest
from scipy.special import expit, logit

from cariesight.core.findings import Findings
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.reliability import fit_calibration, reliability


def table_of(scores, right):
    """Findings in a row, of which the right ones lie on a true lesion."""
    boxes = 20.0 * np.arange(len(scores))[:, None] + [0, 0, 9, 9]
    labels = np.zeros(len(scores), np.int64)
    found = Findings(boxes, labels, ("caries",), scores=np.array(scores, float))
    return match([found.select(np.array(right, bool))], [found], Protocol())


def calibrated(scores, right, at):
    slope, intercept = fit_calibration(table_of(scores, right))["caries"]
    return expit(slope * logit(at) + intercept)


def test_bands_and_error_by_hand():
    one = reliability(table_of([0.05, 0.3, 0.34, 0.9, 1], [1, 0, 0, 1, 0]))["caries"]
    counts = [(band.low, band.findings, band.right) for band in one.bands]
    assert counts == [(0, 1, 1), (0.3, 2, 0), (0.9, 2, 1)]
    assert one.ece == pytest.approx((0.32 + 0.45) / 2)


def test_scores_that_are_no_probabilities_have_no_table():
    assert reliability(table_of([0.5, 80], [1, 0])) == {}


def test_the_fit_recovers_a_known_distortion_despite_faint_noise():
    random = np.random.default_rng(0)
    scores = random.uniform(0.1, 0.9, 1500)
    right = random.random(1500) < expit(2 * logit(scores) + 1)
    scores, right = np.r_[scores, np.full(500, 0.01)], np.r_[right, random.random(500) < 0.3]
    assert fit_calibration(table_of(scores, right))["caries"] == pytest.approx((2, 1), abs=0.2)


def test_the_fit_is_safe_with_little_or_contrary_evidence():
    at = np.array([0.1, 0.5, 0.9])
    assert calibrated([], [], at) == pytest.approx(at)
    assert calibrated(np.linspace(0.05, 0.3, 200), [0] * 200, at) == pytest.approx(at)
    assert (calibrated(np.linspace(0.05, 0.3, 200), [1] + [0] * 199, at) < at).all()
    assert calibrated([0.6], [1], 0.6) < 0.8
    assert (np.diff(calibrated([0.2, 0.8] * 200, [1, 0] * 200, at)) > 0).all()
