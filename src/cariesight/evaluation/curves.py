"""One class's predictions in order of score: its curves, and the areas under them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cariesight.core.boxes import Bools, Floats, Ints
from cariesight.evaluation.bootstrap import Weights
from cariesight.evaluation.matching import MatchTable

# Made as pycocotools makes them, so that a recall on the line falls on the same side.
_COCO_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True, slots=True, eq=False)
class Curve:
    """Counts at each distinct score, best first: tied scores are one operating point."""

    thresholds: Floats
    hits: Ints
    false_alarms: Ints
    truths: int

    @property
    def precision(self) -> Floats:
        precision: Floats = self.hits / np.maximum(self.hits + self.false_alarms, 1)
        return precision

    @property
    def sensitivity(self) -> Floats:
        return self.hits / max(self.truths, 1)

    @property
    def f1(self) -> Floats:
        return 2 * self.hits / np.maximum(self.hits + self.false_alarms + self.truths, 1)


@dataclass(frozen=True, slots=True, eq=False)
class Ranking:
    """A class's rows of a match table. Methods that take weights give a value for each sample."""

    image: Ints
    score: Floats
    hit: Bools
    false_alarm: Bools
    last_tied: Ints
    """For each prediction, the last row that has its score."""
    true_image: Ints

    @classmethod
    def of(cls, table: MatchTable, label: int) -> Self:
        rows = table.predictions.label == label
        score = table.predictions.score[rows]
        return cls(
            table.predictions.image[rows],
            score,
            table.hit[:, rows],
            table.false_alarm[:, rows],
            np.searchsorted(-score, -score, side="right") - 1,
            table.truths.image[table.truths.label == label],
        )

    def curve(self) -> Curve:
        """At the protocol's first level."""
        points = np.unique(self.last_tied)
        hits, false_alarms = self.hit[0].cumsum(), self.false_alarm[0].cumsum()
        return Curve(self.score[points], hits[points], false_alarms[points], len(self.true_image))

    def average_precisions(self, weights: Weights, truths: Ints, *, sampled: bool) -> Floats:
        """(samples, levels): the area under the precision envelope, or its 101-point mean."""
        areas = np.zeros((len(weights), len(self.hit)))
        seen = _running(weights, self.image)
        needed = _hits_needed(truths) if sampled else None
        for level, (hit, false_alarm) in enumerate(zip(self.hit, self.false_alarm, strict=True)):
            # Precision only rises at a hit, so the other rows cannot shape the envelope.
            rows, ignored = np.flatnonzero(hit), np.flatnonzero(~(hit | false_alarm))
            ends = self.last_tied[rows] + 1
            counted = seen.take(ends, 1)
            if len(ignored):
                counted -= _running(weights, self.image[ignored])[:, np.searchsorted(ignored, ends)]
            found = _running(weights, self.image[rows])
            precision = np.zeros(found.shape)
            np.divide(found[:, 1:], np.maximum(counted, 1), out=precision[:, :-1])
            if needed is None:
                area = np.einsum("ij,ij->i", _envelope(precision)[:, :-1], np.diff(found))
                areas[:, level] = area / np.maximum(truths, 1)
            else:
                areas[:, level] = _envelope_at(precision, found, needed).mean(axis=1)
        return areas

    def hits_within(self, weights: Weights, allowed: Ints) -> Ints:
        """Hits at the lowest threshold that raises no more than the allowed false alarms."""
        rows, false_rows = np.flatnonzero(self.hit[0]), np.flatnonzero(self.false_alarm[0])
        raised = np.searchsorted(false_rows, self.last_tied[rows], side="right")
        affordable = _running(weights, self.image[false_rows]).take(raised, 1) <= allowed[:, None]
        hits: Ints = (weights.take(self.image[rows], 1) * affordable).sum(axis=1)
        return hits


def _running(weights: Weights, image: Ints) -> Weights:
    """(samples, rows + 1): the weight of the rows before each place."""
    sums = np.zeros((len(weights), len(image) + 1), np.int32)
    np.cumsum(weights.take(image, 1), axis=1, dtype=np.int32, out=sums[:, 1:])
    return sums


def _envelope(precision: Floats) -> Floats:
    return np.maximum.accumulate(precision[:, ::-1], axis=1)[:, ::-1]


def _hits_needed(truths: Ints) -> Ints:
    """(samples, 101): the fewest hits, at least one, that reach each of COCO's recalls."""
    total = np.maximum(truths, 1)[:, None]
    nearest = np.rint(_COCO_RECALLS * total).astype(np.int64)
    needed: Ints = np.maximum(nearest + (nearest / total < _COCO_RECALLS), 1)
    return needed


def _envelope_at(precision: Floats, found: Weights, needed: Ints) -> Floats:
    """The best precision from each needed hit on; 0, the last column, where it is not reached."""
    reached = np.array([row[1:].searchsorted(at) for row, at in zip(found, needed, strict=True)])
    starts = reached + np.arange(len(found))[:, None] * found.shape[1]
    # Each sample's own start ends the last stretch of the sample before it.
    starts = np.c_[np.arange(len(found)) * found.shape[1], starts]
    stretches = np.maximum.reduceat(precision.ravel(), starts.ravel()).reshape(starts.shape)
    return _envelope(stretches[:, 1:])
