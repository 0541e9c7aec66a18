"""How well each two readers agree, on the images that both read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from cariesight.core.boxes import Ints
from cariesight.core.findings import Findings
from cariesight.evaluation.matching import Objects, Protocol, match

PROTOCOL = Protocol("voc", 0.3)


@dataclass(frozen=True, slots=True)
class Agreement:
    """F1 is the share of the two readers' boxes that have a partner. None if they drew none."""

    first: str
    second: str
    images: int
    f1: float | None
    """Whatever class each gave the lesion."""
    f1_same_class: float | None


def _f1(first: Objects, second: Objects, classes: int) -> float | None:
    """With `classes` of 1, any two boxes may match.

    The matcher gets all images as one, in which each image has classes of its own. That spares it
    gathering every reading again for every pair of readers.
    """
    names = ("",) * classes * int(np.r_[first.image, second.image].max(initial=0) + 1)
    truth, marks = (
        [Findings(own.box, own.image * classes + own.label % classes, names)]
        for own in (first, second)
    )
    boxes = len(first) + len(second)
    return 2 * int(match(truth, marks, PROTOCOL).hit.sum()) / boxes if boxes else None


def agreements(images: Sequence[Mapping[str, Findings]], classes: int) -> list[Agreement]:
    """One for each pair of readers with an image in common, in order of name."""
    read = defaultdict(list)
    for index, readings in enumerate(images):
        for reader in readings:
            read[reader].append(index)
    seen = {reader: np.array(indices) for reader, indices in sorted(read.items())}
    drawn = {reader: Objects.of([images[i][reader] for i in read[reader]]) for reader in read}

    def on(shared: Ints, reader: str) -> Objects:
        own = replace(drawn[reader], image=seen[reader][drawn[reader].image])
        return own[np.isin(own.image, shared)]

    results = []
    for first, second in combinations(seen, 2):
        if len(shared := np.intersect1d(seen[first], seen[second], assume_unique=True)):
            pair = on(shared, first), on(shared, second)
            f1 = _f1(*pair, classes=1)
            same_class = _f1(*pair, classes) if classes > 1 else f1
            results.append(Agreement(first, second, len(shared), f1, same_class))
    return results
