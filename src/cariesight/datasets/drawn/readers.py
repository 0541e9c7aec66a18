"""Simulated readers, each of whom errs in their own way."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.datasets.drawn.bitewing import CLASSES, DrawnBitewing

_ENAMEL, _DENTINE = CLASSES.index("enamel"), CLASSES.index("dentine")
_FALSE_MARK_SIDES = (28, 42)


@dataclass(frozen=True, slots=True)
class Reader:
    """The defaults describe a reader who makes no mistake."""

    name: str
    sensitivity: float = 1
    """The chance of marking a lesion. An enamel lesion, being fainter, takes this chance twice."""
    false_marks: float = 0
    """The mean number per image, placed where teeth touch."""
    jitter: float = 0
    """The standard deviation of a box's centre and sides, as a share of its sides."""
    size_bias: float = 1
    confusion: float = 0
    """The chance of calling a dentine lesion enamel, or any other lesion dentine."""
    skips: float = 0
    """The share of images not looked at."""
    rejects: float = 0
    """The share of the rest that are judged unreadable."""

    @classmethod
    def at_random(cls, name: str, rng: Generator) -> Self:
        boldness = rng.random()  # Those who miss less also see more that is not there.
        return cls(
            name,
            sensitivity=0.72 + 0.22 * boldness,
            false_marks=(0.15 + 0.6 * boldness) * rng.uniform(0.6, 1.4),
            jitter=rng.uniform(0.05, 0.12),
            size_bias=rng.uniform(0.85, 1.25),
            confusion=rng.uniform(0.04, 0.18),
            skips=rng.uniform(0.01, 0.08),
            rejects=rng.uniform(0, 0.012),
        )

    def marks(self, bitewing: DrawnBitewing, rng: Generator) -> Findings:
        truth = bitewing.findings
        chance = np.where(truth.labels == _ENAMEL, self.sensitivity**2, self.sensitivity)
        seen = truth.select(rng.random(len(truth)) < chance)

        to_lesions = bitewing.contacts[:, None] - boxes.centres(truth.boxes)
        clear = (np.abs(to_lesions) / boxes.sides(truth.boxes)).max(axis=2) > 1
        sound = bitewing.contacts[clear.all(axis=1)]
        imagined = rng.permutation(sound)[: rng.poisson(self.false_marks)]
        centres = np.concatenate([boxes.centres(seen.boxes), imagined])
        sides = np.concatenate([boxes.sides(seen.boxes), np.full_like(imagined, _FALSE_MARK_SIDES)])
        labels = np.concatenate([seen.labels, np.full(len(imagined), _ENAMEL)])

        centres += sides * rng.normal(0, self.jitter, sides.shape)
        sides *= self.size_bias * rng.lognormal(0, self.jitter, sides.shape)
        drawn = boxes.clip(boxes.around(centres, sides), (0, 0, *bitewing.image.size)).round(1)
        mistaken = np.where(labels == _DENTINE, _ENAMEL, _DENTINE)
        labels = np.where(rng.random(len(labels)) < self.confusion, mistaken, labels)
        return replace(truth, boxes=drawn, labels=labels)

    def read(self, case: Case, bitewing: DrawnBitewing, rng: Generator) -> Case:
        """The case with this reader's verdict alone: marks, a rejection, or none if skipped."""
        unread = replace(case, readings={}, rejected_by=frozenset())
        if rng.random() < self.skips:
            return unread
        if rng.random() < self.rejects:
            return replace(unread, rejected_by=frozenset({self.name}))
        return replace(unread, readings={self.name: self.marks(bitewing, rng)})
