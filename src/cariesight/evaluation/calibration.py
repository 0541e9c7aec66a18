"""A gate's threshold, from its scores on images that it should accept and should refuse."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cariesight.evaluation.thresholds import WITHOUT_EVIDENCE, middle_of

_ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Calibration:
    threshold: float
    """A score at or above it is accepted."""
    separable: bool
    """There were both kinds of image, and the threshold makes no error on them."""
    rule: str


def calibrate(validation_scores: ArrayLike, anomaly_scores: ArrayLike) -> Calibration:
    """Midway between the highest anomaly and the lowest validation score, all from 0 to 1.

    Where they overlap, it is the middle of the plateau of fewest balanced errors: the share of
    validation images refused plus the share of anomalies accepted. The plateau is as deep as one
    error on the smaller side, so no single image can drag the threshold to its own score.
    """
    wanted, anomalies = (np.sort(np.asarray(s, float)) for s in (validation_scores, anomaly_scores))
    if not len(wanted):
        highest = float(anomalies.max(initial=0))
        return Calibration((highest + 1) / 2, False, "midway from the highest anomaly to 1")
    if not len(anomalies):
        rule = "half the median score, for want of anomalies"
        return Calibration(float(np.median(wanted)) / 2, False, rule)
    if anomalies[-1] < wanted[0]:
        rule = "midway between the highest anomaly and the lowest validation score"
        return Calibration(float(anomalies[-1] + wanted[0]) / 2, True, rule)

    scores = np.union1d(wanted, anomalies)
    if len(scores) == 1:
        return Calibration(WITHOUT_EVIDENCE, False, "the default, as all scores are equal")
    lower, upper = scores[:-1], scores[1:]
    refused, stopped = (np.searchsorted(side, upper) / len(side) for side in (wanted, anomalies))
    errors = refused + 1 - stopped
    plateau = errors <= errors.min() + 1 / min(len(wanted), len(anomalies)) + _ROUNDING
    rule = "the middle of the fewest balanced errors, as the scores overlap"
    return Calibration(middle_of(lower[plateau], upper[plateau]), False, rule)
