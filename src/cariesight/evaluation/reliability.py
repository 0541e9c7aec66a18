"""Whether a finding with the score 0.7 is right 7 times in 10, and a fit that makes it so."""

from dataclasses import dataclass

import numpy as np

from cariesight.core.boxes import Bools, Floats
from cariesight.core.estimate import Estimate
from cariesight.evaluation.matching import MatchTable
from cariesight.evaluation.proportions import proportion

MATTERS_FROM = 0.1
"""Fainter findings are never shown, and their number depends on where a file was cut off."""
_EDGES = np.arange(11) / 10
_LEAST_SLOPE = 0.2
_PRIOR_DEVIATIONS = np.array([0.75, 1.5])
"""How far the slope is expected to be from 1, and the shift of a usual logit from 0."""


@dataclass(frozen=True, slots=True)
class Band:
    """The findings with a score from `low` up to `high`."""

    low: float
    high: float
    findings: int
    right: int
    mean_score: float
    share_right: Estimate
    """The interval is exact, and takes findings as independent."""


@dataclass(frozen=True, slots=True)
class Reliability:
    bands: list[Band]
    """Those that hold a finding."""
    ece: float | None
    """Expected calibration error: the mean gap between a band's score and its share right, over
    the findings from `MATTERS_FROM` up.
    """


def reliability(table: MatchTable) -> dict[str, Reliability]:
    """For each class that has findings, unless some score is not from 0 to 1."""
    if ((table.predictions.score < 0) | (table.predictions.score > 1)).any():
        return {}
    judged = {name: _judged(table, label) for label, name in enumerate(table.classes)}
    return {name: _banded(*pair) for name, pair in judged.items() if len(pair[0])}


def fit_calibration(table: MatchTable) -> dict[str, tuple[float, float]]:
    """For each class, the slope and intercept of `sigmoid(slope * logit(score) + intercept)`.

    This is Platt's fit, with a prior that holds it near (1, 0) where the findings are few. The
    slope is positive, so findings keep their order. A class without a hit is left as it is: its
    false alarms alone would push every score under any threshold. Give it validation data.
    """
    return {name: _fitted(*_judged(table, label)) for label, name in enumerate(table.classes)}


def _judged(table: MatchTable, label: int) -> tuple[Floats, Bools]:
    """The scores of a class's findings, less those on ignored objects, and which are right."""
    rows = (table.predictions.label == label) & (table.hit[0] | table.false_alarm[0])
    return table.predictions.score[rows], table.hit[0, rows]


def _banded(scores: Floats, right: Bools) -> Reliability:
    place = np.searchsorted(_EDGES[1:-1], scores, side="right")
    bands = []
    for band in np.unique(place):
        count, hits = int((place == band).sum()), int(right[place == band].sum())
        low, high = _EDGES[band : band + 2].tolist()
        mean = float(scores[place == band].mean())
        bands.append(Band(low, high, count, hits, mean, proportion(hits, count)))
    counted = [band for band in bands if band.low >= MATTERS_FROM]
    gaps = sum(abs(band.right - band.findings * band.mean_score) for band in counted)
    return Reliability(bands, gaps / sum(band.findings for band in counted) if counted else None)


def _fitted(scores: Floats, right: Bools) -> tuple[float, float]:
    from scipy.optimize import minimize
    from scipy.special import expit, logit

    if not right.any():
        return 1.0, 0.0
    scores = np.clip(scores, 1e-4, 1 - 1e-4)
    logits, weights = logit(scores), np.minimum(scores / MATTERS_FROM, 1) ** 4
    # The line turns about the mean logit. About 0, faint false alarms alone would steepen it, and
    # so raise the high scores that nothing has vouched for.
    pivot = np.average(logits, weights=weights)
    effects = np.stack([logits - pivot, np.ones_like(logits)])

    def loss(change: Floats) -> tuple[float, Floats]:
        fitted, prior = logits + change @ effects, change / _PRIOR_DEVIATIONS**2
        value = weights @ (np.logaddexp(0, fitted) - right * fitted) + change @ prior / 2
        return value, effects @ (weights * (expit(fitted) - right)) + prior

    bounds = [(_LEAST_SLOPE - 1, None), (None, None)]
    turn, shift = minimize(loss, np.zeros(2), jac=True, bounds=bounds).x
    return float(1 + turn), float(shift - turn * pivot)
