"""Scoring tooth numbers: right, withheld, wrong, or the tooth not found at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cariesight.core.boxes import Ints
from cariesight.core.findings import Findings
from cariesight.evaluation.matching import Objects, Protocol, match
from cariesight.evaluation.pooled import PooledEvaluation, shares
from cariesight.evaluation.scores import ByMetric

USUAL_IOU = 0.5


def is_number(name: str) -> bool:
    """Whether a class is a permanent or a milk tooth's FDI number."""
    return re.fullmatch("[1-4][1-8]|[5-8][1-5]", name) is not None


@dataclass(frozen=True, slots=True)
class NumberingScores:
    iou: float
    images: int
    teeth: int
    """True teeth with a number."""
    given: int
    """Numbers that were given, rightly or not."""
    metrics: ByMetric
    """`precision`, `recall` and `f1`; and the shares of the true teeth that were found and left
    `unnumbered`, found and numbered `wrongly`, or `missed`. With recall, those add up to 1.
    """


class NumberingEvaluation(PooledEvaluation[NumberingScores]):
    protocol = "numbering"


def score_numbering(
    truth: Sequence[Findings],
    found: Sequence[Findings],
    units: Sequence[str],
    *,
    iou: float = USUAL_IOU,
    resamples: int = 0,
    seed: int = 0,
) -> NumberingScores:
    """Both sides have the same classes, of which any that is no FDI number means no number.

    Right numbers are matched first, and then the rest by place alone. A true tooth without a
    number makes neither a hit nor a miss.
    """
    protocol, images = Protocol("coco", iou), len(truth)
    numbered = np.array([is_number(name) for name in truth[0].classes], bool)
    truth = [_ignoring_unnumbered(one) for one in truth]
    by_number = match(truth, found, protocol)
    hits, true_hits = by_number.predictions[by_number.hit[0]], np.isfinite(by_number.truths.score)

    def rest(sides: Sequence[Findings], taken: Objects) -> list[Findings]:
        kept = [np.ones(len(one), bool) for one in sides]
        for image, row in zip(taken.image.tolist(), taken.row.tolist(), strict=True):
            kept[image][row] = False
        return [one.select(rows) for one, rows in zip(sides, kept, strict=True)]

    def as_teeth(sides: Sequence[Findings]) -> list[Findings]:
        return [one.relabelled(["tooth"], np.zeros(len(numbered), np.int64)) for one in sides]

    def count(image: Ints) -> Ints:
        return np.bincount(image, minlength=images)

    others = rest(found, hits)
    by_place = match(as_teeth(rest(truth, by_number.truths[true_hits])), as_teeth(others), protocol)
    image, rows = by_place.predictions.image, by_place.predictions.row
    has_number = numbered[[others[i].labels[row] for i, row in zip(image, rows, strict=True)]]

    teeth, right = count(by_number.truths.image), count(hits.image)
    wrong, blank = (count(image[by_place.hit[0] & kind]) for kind in (has_number, ~has_number))
    given = right + wrong + count(image[by_place.false_alarm[0] & has_number])
    figures = {
        "precision": (right, given),
        "recall": (right, teeth),
        "f1": (2 * right, teeth + given),
        "unnumbered": (blank, teeth),
        "wrongly": (wrong, teeth),
        "missed": (teeth - right - blank - wrong, teeth),
    }
    parts, wholes = np.array([*figures.values()], float).transpose(1, 2, 0)
    replicates = shares(parts, wholes, units, resamples, seed)
    metrics = {name: replicates[0, column].estimate() for column, name in enumerate(figures)}
    return NumberingScores(iou, images, int(teeth.sum()), int(given.sum()), metrics)


def _ignoring_unnumbered(true: Findings) -> Findings:
    ignored = np.array([not is_number(name) for name in true.names], bool)
    return replace(true, ignored=ignored if true.ignored is None else ignored | true.ignored)
