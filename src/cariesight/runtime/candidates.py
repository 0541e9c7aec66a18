"""A network's raw output for one image, and how its overlapping boxes become single marks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Floats, Ints

_MOST_CANDIDATES = 10_000
_NESTED = 0.8


class Candidates(NamedTuple):
    boxes: Floats
    """(N, 4) in input pixels."""
    scores: Floats
    """(N, classes)."""
    masks: Floats | None = None
    """(N, side, side), each stretched over its box."""


@dataclass(frozen=True, slots=True, eq=False)
class Mark:
    """A candidate that won, with those that it suppressed."""

    score: float
    voters: Ints
    """Indices of candidates, the winner first."""
    votes: Floats
    """Sum to 1."""

    def mean(self, values: Floats) -> Floats:
        """What the voters make of a column with a row for each candidate."""
        return self.votes @ values[self.voters]


def merge(candidates: Floats, scores: Floats, cut_off: float, nms_iou: float) -> list[Mark]:
    """Suppress overlapping candidates, and let them vote. Best first.

    Voters are those with at least half the winner's score, so a mark is the same at any cut-off.
    """
    best = np.flatnonzero(scores > cut_off / 2)
    best = best[np.argsort(-scores[best], kind="stable")[:_MOST_CANDIDATES]]
    marks, scores = [], scores[best]
    for group in boxes.nms_groups(candidates[best], scores, nms_iou):
        own = scores[group]
        if (top := float(own[0])) < cut_off:
            break
        votes = own * own * (own > top / 2)
        marks.append(Mark(top, best[group], votes / votes.sum()))
    return marks


def outermost(marks: list[Mark], candidates: Floats) -> list[Mark]:
    """A mark inside a better one is the same lesion, however little the two overlap by IoU."""
    kept = np.array([mark.mean(candidates) for mark in marks]).reshape(-1, 4)
    inside = boxes.intersections(kept[:, None], kept) > _NESTED * boxes.areas(kept)[:, None]
    return [mark for rank, mark in enumerate(marks) if not inside[rank, :rank].any()]
