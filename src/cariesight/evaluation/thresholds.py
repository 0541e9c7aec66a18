"""Choosing score thresholds by F1."""

import math
from dataclasses import dataclass

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.evaluation.curves import Curve, Ranking
from cariesight.evaluation.matching import MatchTable

WITHOUT_EVIDENCE = 0.5
_PLATEAU_DEPTH = 1.5
"""In standard errors of the best F1. In simulations a shallower plateau lost more on new data."""


@dataclass(frozen=True, slots=True)
class Peak:
    """The operating point with the highest F1. Found on the data it describes, it flatters."""

    threshold: float
    hits: int
    false_alarms: int
    misses: int
    precision: float
    sensitivity: float
    f1: float


def best_f1_thresholds(table: MatchTable) -> dict[str, float]:
    """A threshold for each class, for use on new images. Give it validation data.

    On a small set the very top of the F1 curve is an accident, so this takes the middle of the
    plateau around it, midway between two neighbouring scores. Where hits and false alarms
    separate perfectly, that is the middle of the gap. A class with no hit gets 0.5.
    """
    return {
        name: _plateau_centre(Ranking.of(table, label).curve())
        for label, name in enumerate(table.classes)
    }


def peak(curve: Curve) -> Peak | None:
    """None where there is no truth or no prediction."""
    if not curve.truths or not len(curve.hits):
        return None
    best = curve.f1.argmax()
    return Peak(
        float(curve.thresholds[best]),
        int(curve.hits[best]),
        int(curve.false_alarms[best]),
        curve.truths - int(curve.hits[best]),
        float(curve.precision[best]),
        float(curve.sensitivity[best]),
        float(curve.f1[best]),
    )


def _plateau_centre(curve: Curve) -> float:
    if not curve.hits.any():
        return WITHOUT_EVIDENCE
    best = curve.f1.max()
    standard_error = math.sqrt(best * (1 - best) / curve.truths)
    plateau = curve.f1 >= best - _PLATEAU_DEPTH * standard_error
    # Each operating point holds from its own score down to the next.
    upper = curve.thresholds[plateau]
    lower = np.append(curve.thresholds[1:], min(curve.thresholds[-1], 0))[plateau]
    return middle_of(lower, upper)


def middle_of(lower: Floats, upper: Floats) -> float:
    """Of these stretches of score, the centre of the one that lies halfway along them all."""
    covered = np.cumsum(upper - lower)
    middle = np.searchsorted(covered, covered[-1] / 2)
    return float(upper[middle] + lower[middle]) / 2
