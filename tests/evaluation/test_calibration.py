import numpy as np
import pytest

from cariesight.evaluation.calibration import calibrate


def test_the_threshold_lies_midway_in_the_gap_of_the_papers_table_6():
    chosen = calibrate([0.9628, 0.99, 0.995], [0.01, 0.4396, 0.02])
    assert chosen.threshold == pytest.approx((0.9628 + 0.4396) / 2)
    assert chosen.separable


def test_overlapping_scores_get_the_widest_stretch_of_fewest_errors():
    chosen = calibrate([0.3, 0.8, 0.9], [0.1, 0.2, 0.4])
    assert chosen.threshold == pytest.approx(0.6)
    assert not chosen.separable
    assert "overlap" in chosen.rule


def test_one_outlier_on_either_side_does_not_drag_the_threshold():
    mouths, anomalies = np.linspace(0.9, 0.99, 85), np.r_[np.linspace(0, 0.05, 997), 0.1, 0.2, 0.3]
    # The very fewest balanced errors would be at 0.055, and then at 0.945.
    assert calibrate([*mouths, 0.06], anomalies).threshold == pytest.approx(0.6)
    assert calibrate(1 - anomalies, [*(1 - mouths), 0.94]).threshold == pytest.approx(0.4)


def test_a_tie_is_an_overlap():
    assert not calibrate([0.5, 0.9], [0.1, 0.5]).separable


@pytest.mark.parametrize(
    ("mouths", "anomalies", "threshold"),
    [([0.01, 0.8, 0.9], [], 0.4), ([], [0.1, 0.4], 0.7), ([], [], 0.5), ([0, 0], [0], 0.5)],
)
def test_scant_evidence_gives_a_moderate_threshold(mouths, anomalies, threshold):
    chosen = calibrate(mouths, anomalies)
    assert chosen.threshold == pytest.approx(threshold)
    assert not chosen.separable
