"""Scoring the region that a locator proposes against the hull of an image's boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box
from cariesight.core.case import Case
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.evaluation.bootstrap import Replicates
from cariesight.evaluation.pooled import PooledEvaluation, shares
from cariesight.evaluation.scores import ByMetric
from cariesight.imaging.prepare import Scene

_LEVELS = {"iou70": 0.7, "iou80": 0.8, "iou90": 0.9}
_ROUNDING = 1e-6


def extent_of(case: Case) -> Box | None:
    """The hull of all its boxes, with those that a class map has dropped. None without any."""
    marked = [found.boxes for found in case.readings.values() if len(found)]
    return case.extent or (boxes.hull(np.concatenate(marked)) if marked else None)


@dataclass(frozen=True, slots=True)
class Proposal:
    """The true region of an image, and the one that was proposed, if any."""

    case: Case
    true: Box
    proposed: Box | None

    @classmethod
    def for_each(cls, cases: Sequence[Case], found: Sequence[Findings | None]) -> list[Self]:
        """Less the images without a true box, which have no true region."""
        return [
            cls(case, true, _proposed(findings) if findings else None)
            for case, findings in zip(cases, found, strict=True)
            if (true := extent_of(case))
        ]

    @property
    def iou(self) -> float:
        return float(boxes.iou(*np.array([self.true, self.proposed]))) if self.proposed else 0

    def holds_truth(self, margin: float) -> bool:
        if not self.proposed:
            return False
        # The picture's edge cuts off no true box, so any frame around both will do.
        frame = boxes.hull(np.array([self.true, self.proposed]))
        window = Scene(frame, self.proposed).window(margin, min_share=(0, 0))
        return bool(((window - self.true) * [-1, -1, 1, 1] >= -_ROUNDING).all())


@dataclass(frozen=True, slots=True)
class RegionScores:
    images: int
    without_region: int
    """They count as IoU 0."""
    margin: float | None
    metrics: ByMetric
    """The mean `iou`; the shares of images that reach it, `iou70`, `iou80` and `iou90`; the share
    whose region holds the truth, `larger`; and with a margin, the share that does then, `held`.
    """
    best: float
    worst: float


@dataclass(frozen=True)
class RegionEvaluation(PooledEvaluation[RegionScores]):
    protocol = "region"

    proposals: Sequence[Proposal]


def score_regions(
    proposals: Sequence[Proposal], margin: float | None, resamples: int, seed: int
) -> RegionScores:
    """An image may come once for each of several models: it is resampled in all at once."""
    names, replicates = _replicates(proposals, margin, resamples, seed)
    ious = [one.iou for one in proposals]
    metrics = {name: replicates[0, column].estimate() for column, name in enumerate(names)}
    absent = sum(one.proposed is None for one in proposals)
    return RegionScores(len(ious), absent, margin, metrics, max(ious), min(ious))


def region_differences(
    first: Sequence[Proposal],
    second: Sequence[Proposal],
    margin: float | None,
    resamples: int,
    seed: int,
) -> ByMetric:
    """First minus second, on the same images, paired by resample."""
    (names, own), (_, other) = (_replicates(x, margin, resamples, seed) for x in (first, second))
    return {name: (own - other)[0, column].estimate(-1) for column, name in enumerate(names)}


def _proposed(found: Findings) -> Box:
    """The best box. Without scores none is best, and they mark a region as the truth's do."""
    best = found.scores == found.scores.max() if found.scores is not None else slice(None)
    return boxes.hull(found.boxes[best])


def _replicates(
    proposals: Sequence[Proposal], margin: float | None, resamples: int, seed: int
) -> tuple[list[str], Replicates]:
    if not proposals:
        raise InputError("No image has a true box, so there is no region to compare with.")
    ious = np.array([one.iou for one in proposals])
    columns = {"iou": ious} | {name: ious >= level - _ROUNDING for name, level in _LEVELS.items()}
    for name, reach in (("larger", 0), ("held", margin)):
        if reach is not None:
            columns[name] = np.array([one.holds_truth(reach) for one in proposals])
    values = np.stack([*columns.values()], axis=1, dtype=float)
    units = [one.case.patient or one.case.name for one in proposals]
    return [*columns], shares(values, np.ones_like(values), units, resamples, seed)
