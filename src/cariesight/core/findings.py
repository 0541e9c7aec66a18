"""Boxes on one image: the one type for truth, readers' marks and predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from cariesight.core.boxes import Bools, Floats, Ints, Size

Outline: TypeAlias = tuple[Floats, ...]
"""An object's polygons, each (points, 2) as x, y. Empty where the object has only a box."""


@dataclass(frozen=True, slots=True, eq=False)
class Findings:
    """N objects on one image. N may be zero: someone looked and found nothing."""

    boxes: Floats
    """(N, 4) as x0, y0, x1, y1, in pixels of the upright image."""
    labels: Ints
    """(N,) indices into `classes`."""
    classes: tuple[str, ...]
    size: Size | None = None
    """The image's width and height, where known."""
    scores: Floats | None = None
    votes: Ints | None = None
    """How many readers marked each fused box."""
    outlines: tuple[Outline, ...] | None = None
    ignored: Bools | None = None
    """COCO's crowds and VOC's difficult objects: neither a hit nor a miss."""

    def __post_init__(self) -> None:
        count = len(self.labels)
        if self.boxes.shape != (count, 4):
            raise ValueError(f"{count} labels need boxes of ({count}, 4), not {self.boxes.shape}")
        for column in (self.scores, self.votes, self.outlines, self.ignored):
            if column is not None and len(column) != count:
                raise ValueError(f"{count} boxes came with a column of {len(column)} values")

    @classmethod
    def empty(cls, classes: Sequence[str], size: Size | None = None) -> Self:
        return cls(np.empty((0, 4)), np.empty(0, np.int64), tuple(classes), size)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def names(self) -> list[str]:
        """Each object's class name."""
        return [self.classes[label] for label in self.labels.tolist()]

    def select(self, rows: Bools | Ints) -> Self:
        """The objects that a mask or an index array picks, with all their columns."""
        index = np.arange(len(self))[rows]
        return replace(
            self,
            boxes=self.boxes[index],
            labels=self.labels[index],
            scores=None if self.scores is None else self.scores[index],
            votes=None if self.votes is None else self.votes[index],
            outlines=None if self.outlines is None else tuple(self.outlines[i] for i in index),
            ignored=None if self.ignored is None else self.ignored[index],
        )

    def relabelled(self, classes: Sequence[str], new_labels: Ints) -> Self:
        """The same objects under other classes: old class i becomes `new_labels[i]`; -1 drops."""
        labels = new_labels[self.labels]
        moved = replace(self, labels=labels, classes=tuple(classes))
        return moved if (labels >= 0).all() else moved.select(labels >= 0)

    def among(self, classes: Sequence[str]) -> Self:
        """The objects whose class is one of these, with labels that index them."""
        places = [classes.index(name) if name in classes else -1 for name in self.classes]
        return self.relabelled(classes, np.array(places))

    def ranked(self, least: Floats) -> Self:
        """Best first, without those that score under `least`, which is given for each class."""
        assert self.scores is not None
        order = np.argsort(-self.scores, kind="stable")
        return self.select(order[self.scores[order] >= least[self.labels[order]]])
