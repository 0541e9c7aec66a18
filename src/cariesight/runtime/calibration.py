"""Between a network's raw scores and those that are reported."""

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.core.card import ModelCard

LOWEST_SCORE = 0.05
"""Findings are traced down to this score for precision-recall curves."""
# Faint findings stay above that score, in their order, or calibration would cut a curve's tail.
_RAW, _AT_LEAST = (0, LOWEST_SCORE, 1), (0, LOWEST_SCORE, 2 * LOWEST_SCORE)


def lines_of(card: ModelCard) -> Floats:
    """(classes, 2): the slope and the intercept between logits, which is Platt's map."""
    return np.array([card.calibration.get(name, (1, 0)) for name in card.classes], float)


def reported(raw: Floats, lines: Floats) -> Floats:
    """Each score has its own line."""
    return np.maximum(_along(raw, *lines.T), np.interp(raw, _RAW, _AT_LEAST))


def raw_for(scores: Floats, lines: Floats) -> Floats:
    """The inverse of `reported`."""
    slopes, intercepts = lines.T
    fitted = _along(scores, 1 / slopes, -intercepts / slopes)
    return np.minimum(fitted, np.interp(scores, _AT_LEAST, _RAW))


def _along(scores: Floats, slopes: Floats, intercepts: Floats) -> Floats:
    odds_for = scores**slopes * np.exp(intercepts)
    moved: Floats = odds_for / (odds_for + (1 - scores) ** slopes)
    return moved
