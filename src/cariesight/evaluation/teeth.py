"""From lesions to the teeth that hold them."""

from collections.abc import Sequence

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Bools
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings


def is_tooth(name: str) -> bool:
    return name.casefold() in ("tooth", "teeth")


def by_tooth(lesions: Sequence[Findings], truth: Sequence[Findings]) -> list[Findings]:
    """For each image and class, the true teeth whose box holds the centre of such a lesion.

    A tooth takes its lesions' best score. It is ignored if it, or each of them, is.
    """
    classes = truth[0].classes if truth else ()
    teeth = np.array([is_tooth(name) for name in classes], bool)
    if not any(teeth[true.labels].any() for true in truth):
        raise InputError(
            'Scoring by tooth needs boxes of the class "tooth" in the truth. If the teeth have '
            'another name, give --classes "NAME=tooth".'
        )
    return [
        _holding(found.select(~teeth[found.labels]), true.select(teeth[true.labels]))
        for found, true in zip(lesions, truth, strict=True)
    ]


def holds(teeth: Findings, lesions: Findings) -> Bools:
    """(teeth, lesions): whether the tooth's box holds the lesion's centre."""
    return boxes.hold(teeth.boxes[:, None], boxes.centres(lesions.boxes))


def _holding(lesions: Findings, teeth: Findings) -> Findings:
    tooth, lesion = np.nonzero(holds(teeth, lesions))
    pairs, pair = np.unique(np.c_[tooth, lesions.labels[lesion]], axis=0, return_inverse=True)
    scores, ignored = np.full(len(pairs), -np.inf), np.ones(len(pairs), bool)
    np.maximum.at(scores, pair.ravel(), 1 if lesions.scores is None else lesions.scores[lesion])
    np.logical_and.at(
        ignored, pair.ravel(), lesions.ignored is not None and lesions.ignored[lesion]
    )
    if teeth.ignored is not None:
        ignored |= teeth.ignored[pairs[:, 0]]
    return Findings(
        teeth.boxes[pairs[:, 0]], pairs[:, 1], teeth.classes, teeth.size, scores, ignored=ignored
    )
