"""Tooth numbers that fit one mouth: each used once, in arch order, and only where it is sure."""

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.card import ModelCard
from cariesight.core.findings import Findings
from cariesight.core.teeth import NUMBERS, UNNUMBERED, UPPER_ARCH
from cariesight.runtime.candidates import Candidates, merge

_CLASSES = (*NUMBERS, UNNUMBERED)
_PLACES = len(UPPER_ARCH)
# Above one half, any two numbers that are given hold together in some numbering of the whole arch.
# So they differ, and are in order.
_SURE = 0.7
# The odds that a certain tooth has no place in the arch: an extra one, or one out of line.
_STRAY = 0.02
# A milk tooth shifts the count of those behind it, so in a child no tooth gets a number.
# On validation images this share is under 0.03 in adults, and over 0.9 in children.
_MOST_UNNUMBERED = 0.5
# A broken-down tooth scores low. It counts from this share of the threshold if its place is sure.
_FAINT = 0.6


def number_teeth(raw: Candidates, card: ModelCard, least: float) -> Findings:
    """The upper arch from the image's left, then the lower. A score says that it is a tooth."""
    presence = np.minimum(raw.scores.sum(axis=1), 1)
    marks = merge(raw.boxes, presence, _FAINT * least, card.nms_iou)
    places = np.array([mark.mean(raw.boxes) for mark in marks]).reshape(-1, 4)
    scores = np.array([mark.score for mark in marks])
    chances = np.zeros((len(marks), len(_CLASSES)))
    voted = np.array([mark.mean(raw.scores) for mark in marks]).reshape(-1, len(card.classes))
    chances[:, [*map(_CLASSES.index, card.classes)]] = voted
    chances /= chances.sum(axis=1, keepdims=True)

    by_arch = chances[:, :-1].reshape(len(marks), 2, _PLACES)
    labels = np.full(len(marks), len(NUMBERS))
    across, down = boxes.centres(places).T
    if scores @ chances[:, -1] < _MOST_UNNUMBERED * scores.sum():
        arches = by_arch.sum(axis=2).argmax(axis=1)
        # A mark takes no place if it is out of line, or no tooth, or a milk tooth.
        strays = _STRAY + (1 - scores) / _PLACES + scores * chances[:, -1]
        for arch in (0, 1):
            row = np.flatnonzero(arches == arch)
            row = row[np.argsort(across[row])]
            beliefs = place_beliefs(by_arch[row, arch] * scores[row, None], strays[row])
            sure, place = np.nonzero(beliefs >= _SURE)
            labels[row[sure]] = arch * _PLACES + place
    else:
        arches = (down > down.sum() / max(len(down), 1)).astype(np.int64)
    order = np.lexsort((across, arches))
    seen = (scores >= least) | (labels < len(NUMBERS))
    return Findings(places, labels, _CLASSES, scores=scores).select(order[seen[order]])


def place_beliefs(fits: Floats, strays: Floats) -> Floats:
    """The chance that each tooth has each place, over all numberings that keep the teeth's order.

    `fits` (teeth, places) weighs a tooth in a place, and `strays` (teeth,) in none.
    """
    before = _numberings(fits, strays)
    after = _numberings(fits[::-1, ::-1], strays[::-1])[::-1, ::-1]
    beliefs: Floats = before[:-1, :-1] * fits * after[1:, 1:] / max(before[-1, -1], 1e-300)
    return beliefs


def _numberings(fits: Floats, strays: Floats) -> Floats:
    """At [i, j], the summed weight of all ways to put the first i teeth in the first j places."""
    totals = np.ones((len(fits) + 1, fits.shape[1] + 1))
    for tooth, (fit, stray) in enumerate(zip(fits, strays, strict=True)):
        totals[tooth + 1] = stray * totals[tooth]
        totals[tooth + 1, 1:] += np.cumsum(fit * totals[tooth, :-1])
    return totals
