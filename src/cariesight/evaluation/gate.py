"""Scoring a gate: does it accept the mouths, refuse the rest, and box the right place?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Self, TypeAlias

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.case import Case
from cariesight.core.errors import UsageError
from cariesight.core.estimate import Estimate
from cariesight.core.findings import Findings
from cariesight.evaluation.bootstrap import Weights, replicate, unseen_share
from cariesight.evaluation.calibration import Calibration, calibrate
from cariesight.evaluation.pooled import PooledEvaluation
from cariesight.evaluation.proportions import Confusion
from cariesight.evaluation.scores import ByMetric, ratio

Groups: TypeAlias = Mapping[str, Sequence[str]]
"""For each group's name, patterns such as `piano-*.jpg` that the ends of image names may fit."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """What a gate made of one image."""

    accepted: bool
    score: float
    box: Box | None

    @classmethod
    def of(cls, found: Findings, threshold: float) -> Self:
        """By the best box, of whatever class. An image without one scores 0."""
        if not len(found):
            return cls(False, 0, None)
        scores = np.ones(len(found)) if found.scores is None else found.scores
        best = scores.argmax()
        score = float(scores[best])
        return cls(score >= threshold, score, boxes.as_box(found.boxes[best]))


Judged: TypeAlias = Sequence[tuple[Case, Verdict]]
"""A case with a box is a mouth, and one without is an anomaly."""


@dataclass(frozen=True, slots=True)
class Spread:
    count: int
    mean: Estimate
    deviation: Estimate
    lowest: float | None
    highest: float | None


@dataclass(frozen=True, slots=True)
class GateScores:
    threshold: float | None
    """None where the gate's own verdicts count, or several models' thresholds."""
    confusion: Confusion
    metrics: ByMetric
    """error_rate, accuracy, precision, recall, f1 and auc."""
    spreads: dict[str, Spread]
    """mouth_score, anomaly_score, and, on the mouths that were given a box, giou and iou."""
    calibration: Calibration
    """What these images would give. The other figures do not use it."""
    roc: list[tuple[float, float]]
    """The shares of anomalies and of mouths that are accepted as the threshold falls."""
    errors: list[str]
    """The names of the images that were judged wrongly."""
    groups: dict[str, "GateScores"]


class GateEvaluation(PooledEvaluation[GateScores]):
    protocol = "gate"


def score_gate(
    judged: Judged, threshold: float | None, groups: Groups, resamples: int, seed: int
) -> GateScores:
    """A group without images here is left out."""
    members = {
        name: [pair for pair in judged if _fits(pair[0].name, patterns)]
        for name, patterns in groups.items()
    }
    by_group = {
        name: _score(part, threshold, resamples, seed) for name, part in members.items() if part
    }
    return replace(_score(judged, threshold, resamples, seed), groups=by_group)


def require_members(groups: Groups, cases: Sequence[Case]) -> None:
    for name, patterns in groups.items():
        if not any(_fits(case.name, patterns) for case in cases):
            raise UsageError(f"No image's name fits the group {name} ({', '.join(patterns)}).")


def _fits(name: str, patterns: Sequence[str]) -> bool:
    ending = (f"*/{pattern}".replace("\\", "/").casefold() for pattern in patterns)
    return any(fnmatchcase(f"/{name}".casefold(), pattern) for pattern in ending)


def _score(judged: Judged, threshold: float | None, resamples: int, seed: int) -> GateScores:
    mouth = np.array([len(case.findings) > 0 for case, _ in judged], bool)
    accepted = np.array([verdict.accepted for _, verdict in judged], bool)
    scores = np.array([verdict.score for _, verdict in judged], float)
    units = np.array([case.patient or case.name for case, _ in judged])
    boxed = mouth & np.array([verdict.box is not None for _, verdict in judged], bool)
    fits = [_fit(case.findings, one.box) for case, one in judged if case.findings and one.box]
    giou, iou = np.reshape(fits, (-1, 2)).T

    anomalies = np.flatnonzero(~mouth)[np.argsort(scores[~mouth])]
    below = np.searchsorted(scores[anomalies], scores[mouth], "left")
    up_to = np.searchsorted(scores[anomalies], scores[mouth], "right")

    def auc(weights: Weights) -> Floats:
        """The share of pairs in which the mouth outscores the anomaly. A tie counts half."""
        lower = np.pad(weights[:, anomalies].cumsum(axis=1, dtype=np.int64), ((0, 0), (1, 0)))
        wins = (weights[:, mouth] * (lower[:, below] + lower[:, up_to])).sum(axis=1) / 2
        return ratio(wins, weights[:, mouth].sum(axis=1) * lower[:, -1])

    margin = unseen_share(np.array([mouth, ~mouth]), units.tolist()).max()
    area = replicate(auc, units.tolist(), resamples, seed, margin).estimate()
    confusion = Confusion.of(mouth, accepted)
    columns = {
        "mouth_score": (scores[mouth], units[mouth]),
        "anomaly_score": (scores[~mouth], units[~mouth]),
        "giou": (giou, units[boxed]),
        "iou": (iou, units[boxed]),
    }
    return GateScores(
        threshold,
        confusion,
        confusion.metrics() | {"auc": area},
        {name: _spread(x, of.tolist(), resamples, seed) for name, (x, of) in columns.items()},
        calibrate(scores[mouth], scores[~mouth]),
        _roc(scores[mouth], scores[~mouth]),
        [judged[row][0].name for row in np.flatnonzero(mouth != accepted).tolist()],
        {},
    )


def _fit(truth: Findings, box: Box) -> tuple[float, float]:
    """GIoU and IoU with the true box that fits best."""
    giou = boxes.giou(truth.boxes, np.array(box))
    return float(giou.max()), float(boxes.iou(truth.boxes[giou.argmax()], np.array(box)))


def _spread(values: Floats, units: Sequence[str], resamples: int, seed: int) -> Spread:
    if not len(values):
        return Spread(0, Estimate(None), Estimate(None), None, None)
    centred = values - values.mean()

    def moments(weights: Weights) -> Floats:
        count = weights.sum(axis=1)
        shift = ratio(weights @ centred, count)
        variance = ratio(np.maximum(weights @ centred**2 - count * shift**2, 0), count - 1)
        return np.stack([values.mean() + shift, np.sqrt(variance)], axis=1)[:, None]

    replicates = replicate(moments, units, resamples, seed)
    mean, deviation = replicates[0, 0].estimate(), replicates[0, 1].estimate()
    return Spread(len(values), mean, deviation, float(values.min()), float(values.max()))


def _roc(mouths: Floats, anomalies: Floats) -> list[tuple[float, float]]:
    """The corners of the curve. It has none unless there are both kinds of image."""
    if not len(mouths) or not len(anomalies):
        return []
    cuts = np.r_[np.inf, np.union1d(mouths, anomalies)[::-1]]
    x, y = np.array([len(side) - np.sort(side).searchsorted(cuts) for side in (anomalies, mouths)])
    corner = np.r_[True, (x[2:] != x[:-2]) & (y[2:] != y[:-2]), True]
    shares = (x[corner] / len(anomalies)).tolist(), (y[corner] / len(mouths)).tolist()
    return list(zip(*shares, strict=True))
