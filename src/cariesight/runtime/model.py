"""A card and a network: from a region of an image to findings on the original."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.card import ModelCard
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.imaging.prepare import Scene, prepare, view_of

Array: TypeAlias = NDArray[np.float32]
Forward: TypeAlias = Callable[[Array], tuple[Array, Array]]
"""Images (B, channels, H, W) to boxes (B, N, 4) and scores (B, N, classes)."""

LOWEST_SCORE = 0.05
"""Findings are traced down to this score for precision-recall curves."""
_MOST_CANDIDATES = 10_000
_NESTED = 0.8


@dataclass(frozen=True, eq=False)
class Model:
    card: ModelCard
    forward: Forward

    def find(self, image: Image, scene: Scene, threshold: float | None = None) -> Findings:
        """Findings, best first, that reach `threshold` or else the card's thresholds."""
        own = [self.card.thresholds[name] for name in self.card.classes]
        cut_offs = np.array(own if threshold is None else [threshold] * len(own))
        return self._findings(image, scene, lambda scores: cut_offs, most=None)

    def best(self, image: Image, scene: Scene) -> Findings:
        """The best box of each class, however low its score, best first."""
        return self._findings(image, scene, lambda scores: scores.max(axis=0, initial=0), most=1)

    def _findings(
        self, image: Image, scene: Scene, cut_offs: Callable[[Floats], Floats], most: int | None
    ) -> Findings:
        view = view_of(image, scene, self.card.preparation)
        planes = prepare(image, view, self.card.preparation.channels)
        candidates, scores = (part[0].astype(np.float64) for part in self.forward(planes[None]))
        candidates = boxes.clip(candidates, (0, 0, *view.target))
        scores[boxes.areas(candidates) <= 0] = 0
        rows = [
            (*box, score, label)
            for label, cut_off in enumerate(cut_offs(scores))
            for box, score in _merge(candidates, scores[:, label], cut_off, self.card.nms_iou)[
                :most
            ]
        ]
        table = np.array(sorted(rows, key=lambda row: -row[4])).reshape(-1, 6)
        labels = table[:, 5].astype(np.int64)
        found = Findings(table[:, :4], labels, self.card.classes, view.target, table[:, 4])
        return view.inverse().findings(found)


def _merge(
    candidates: Floats, scores: Floats, cut_off: float, nms_iou: float
) -> list[tuple[Floats, float]]:
    """Suppress overlapping candidates, and let them vote on the box that is kept.

    Voters are those with at least half the winner's score, so a box is the same at any cut-off.
    """
    best = np.flatnonzero(scores > cut_off / 2)
    best = best[np.argsort(-scores[best], kind="stable")[:_MOST_CANDIDATES]]
    candidates, scores = candidates[best], scores[best]
    merged = []
    for group in boxes.nms_groups(candidates, scores, nms_iou):
        if scores[group[0]] < cut_off:
            break
        votes = np.where(scores[group] > scores[group[0]] / 2, scores[group] ** 2, 0)
        merged.append((votes @ candidates[group] / votes.sum(), float(scores[group[0]])))
    # A mark inside a better one is the same lesion, however little the two overlap by IoU.
    kept = np.array([box for box, _ in merged]).reshape(-1, 4)
    inside = boxes.intersections(kept[:, None], kept) > _NESTED * boxes.areas(kept)[:, None]
    return [mark for rank, mark in enumerate(merged) if not inside[rank, :rank].any()]
