"""Batches of patches or whole views. Each depends on its step alone, so a run resumes exactly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional
from torch.utils.data import Dataset

from cariesight.core import boxes
from cariesight.core.boxes import Floats, Size
from cariesight.core.findings import Findings
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import Planes
from cariesight.nets.contract import ANATOMY_STRIDE, MASK_SIDE, Batch
from cariesight.training.augmentation import Cut
from cariesight.training.masks import mask_of
from cariesight.training.recipe import Recipe
from cariesight.training.store import StoredView
from cariesight.training.teachers import Teachers


@dataclass(frozen=True, slots=True)
class _Sample:
    size: Size
    cuts: dict[tuple[int, int], Cut]
    """By their top-left corners: one, or a mosaic's four."""

    def shown_on(self, size: Size) -> tuple[Planes, Findings]:
        """In the top-left corner of a canvas. The rest is 0, the mean of a prepared image."""
        canvas = np.zeros((self.cuts[0, 0].view.channels, size[1], size[0]), np.float32)
        parts = []
        for (x, y), cut in self.cuts.items():
            width, height = cut.warp.target
            canvas[:, y : y + height, x : x + width] = cut.planes()
            shift = Warp.crop(cut.warp.target, (-x, -y, size[0] - x, size[1] - y), size)
            parts.append(shift.findings(cut.findings()) if x or y else cut.findings())
        return canvas, _joined(parts)

    def anatomy_on(self, size: Size) -> Planes:
        canvas = np.zeros(size[::-1], np.float32)
        for (x, y), cut in self.cuts.items():
            width, height = cut.warp.target
            canvas[y : y + height, x : x + width] = cut.anatomy()
        return canvas


class Batches(Dataset[Batch]):
    def __init__(
        self,
        views: Sequence[StoredView],
        recipe: Recipe,
        part: slice = slice(None),
        teachers: Teachers | None = None,
    ) -> None:
        """`part` is this process's rows of every batch."""
        self.views, self.recipe, self.part, self.teachers = views, recipe, part, teachers
        owners = np.repeat(np.arange(len(views)), [len(view.findings) for view in views])
        sites = np.concatenate([boxes.centres(view.findings.boxes) / view.size for view in views])
        labels = np.concatenate([view.findings.labels for view in views])
        self.objects = [(owners[labels == c], sites[labels == c]) for c in np.unique(labels)]
        # A class with fewer objects is visited more, lest fillings crowd out the lesions.
        rarity = np.array([len(owners) for owners, _ in self.objects]) ** -0.5
        self.class_odds = rarity / rarity.sum()

    def __getitem__(self, step: int) -> Batch:
        recipe, random = self.recipe, np.random.default_rng([self.recipe.seed, step])
        # Every process draws all the rows, so that a batch is the same however it is divided.
        rows = range(step * recipe.batch, (step + 1) * recipe.batch)
        samples = [self._sample(row, random) for row in rows]
        largest = np.max([sample.size for sample in samples], axis=0)
        width, height = (math.ceil(side / recipe.multiple) * recipe.multiple for side in largest)
        batch = collate([sample.shown_on((width, height)) for sample in samples[self.part]])
        if recipe.anatomy:
            teeth = np.stack([sample.anatomy_on((width, height)) for sample in samples[self.part]])
            batch.anatomy = functional.avg_pool2d(torch.from_numpy(teeth), ANATOMY_STRIDE)
        if self.teachers:
            batch.taught = self.teachers.opinion(batch.images.numpy(), random)
        return batch

    def _sample(self, row: int, random: Generator) -> _Sample:
        recipe, size = self.recipe, self.recipe.patch_size
        mosaic = recipe.mosaic > 0 and random.random() < recipe.mosaic
        if size is None:
            whole = Cut.draw(self._in_turn(row), None, None, recipe, random)
            size = whole.warp.target
            if not mosaic:
                return _Sample(size, {(0, 0): whole})
        if not mosaic:
            return _Sample(size, {(0, 0): self._patch(size, random)})
        x, y = np.ceil(size * random.uniform(0.25, 0.75, 2)).astype(int).tolist()
        columns, rows = ((0, x), (x, size[0] - x)), ((0, y), (y, size[1] - y))
        quarters = {
            (left, top): self._patch((width, height), random)
            for left, width in columns
            for top, height in rows
        }
        return _Sample(size, quarters)

    def _in_turn(self, row: int) -> StoredView:
        """Every view once an epoch, in a new order each time."""
        epoch, place = divmod(row, len(self.views))
        order = np.random.default_rng([self.recipe.seed, epoch, 1]).permutation(len(self.views))
        return self.views[int(order[place])]

    def _patch(self, size: Size, random: Generator) -> Cut:
        view, draw = self.views[int(random.integers(len(self.views)))], random.random()
        focus: Floats | None = None
        if draw < self.recipe.on_object + self.recipe.on_site and self.objects:
            owners, sites = self.objects[random.choice(len(self.objects), p=self.class_odds)]
            chosen = random.integers(len(owners))
            # The same site in another image shows sound crowns, which teach more than bone does.
            if draw < self.recipe.on_object:
                view = self.views[owners[chosen]]
            focus = sites[chosen] * view.size
        return Cut.draw(view, size, focus, self.recipe, random)


def collate(patches: Sequence[tuple[Planes, Findings]]) -> Batch:
    """Of patches of one size. There are masks if any findings have a column of outlines."""
    shape = len(patches), max(1, *(len(findings) for _, findings in patches))
    padded = np.zeros((*shape, 4), np.float32)
    labels, ignored = np.full(shape, -1, np.int64), np.zeros(shape, bool)
    outlined = any(findings.outlines is not None for _, findings in patches)
    masks = np.zeros((*shape, MASK_SIDE, MASK_SIDE) if outlined else 0, bool)
    for row, (_, findings) in enumerate(patches):
        padded[row, : len(findings)] = findings.boxes
        labels[row, : len(findings)] = findings.labels
        ignored[row, : len(findings)] = False if findings.ignored is None else findings.ignored
        for column, outline in enumerate(findings.outlines or ()):
            masks[row, column] = mask_of(outline, findings.boxes[column])
    images = np.stack([planes for planes, _ in patches])
    tensor = torch.from_numpy
    shapes = tensor(masks) if outlined else None
    return Batch(tensor(images), tensor(padded), tensor(labels), tensor(ignored), shapes)


def _joined(parts: Sequence[Findings]) -> Findings:
    first = parts[0]
    places, labels, ignored = (
        np.concatenate([getattr(part, column) for part in parts])
        for column in ("boxes", "labels", "ignored")
    )
    outlines = tuple(outline for part in parts for outline in part.outlines or ())
    return Findings(
        places,
        labels,
        first.classes,
        outlines=None if first.outlines is None else outlines,
        ignored=ignored,
    )
