"""Batches of patches. Each depends on its step alone, so a resumed run sees the same data."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.random import Generator
from torch.utils.data import Dataset

from cariesight.core import boxes
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Planes
from cariesight.nets.contract import Batch
from cariesight.training.augmentation import augmented_patch
from cariesight.training.recipe import Recipe
from cariesight.training.store import StoredView


class PatchBatches(Dataset[Batch]):
    def __init__(self, views: Sequence[StoredView], recipe: Recipe) -> None:
        self.views, self.recipe = views, recipe
        owners = np.repeat(np.arange(len(views)), [len(view.findings) for view in views])
        sites = np.concatenate([boxes.centres(view.findings.boxes) / view.size for view in views])
        labels = np.concatenate([view.findings.labels for view in views])
        self.objects = [(owners[labels == c], sites[labels == c]) for c in np.unique(labels)]
        # A class with fewer objects is visited more, lest fillings crowd out the lesions.
        rarity = np.array([len(owners) for owners, _ in self.objects]) ** -0.5
        self.class_odds = rarity / rarity.sum()

    def __getitem__(self, step: int) -> Batch:
        random = np.random.default_rng([self.recipe.seed, step])
        return collate([self._patch(random) for _ in range(self.recipe.batch)])

    def _patch(self, random: Generator) -> tuple[Planes, Findings]:
        view, draw = self.views[int(random.integers(len(self.views)))], random.random()
        if draw >= self.recipe.on_object + self.recipe.on_site:
            return augmented_patch(view, None, self.recipe, random)
        owners, sites = self.objects[random.choice(len(self.objects), p=self.class_odds)]
        chosen = random.integers(len(owners))
        # The same site in another image shows sound crowns, which teach more than bone does.
        if draw < self.recipe.on_object:
            view = self.views[owners[chosen]]
        return augmented_patch(view, sites[chosen] * view.size, self.recipe, random)


def collate(patches: Sequence[tuple[Planes, Findings]]) -> Batch:
    shape = len(patches), max(1, *(len(findings) for _, findings in patches))
    padded = np.zeros((*shape, 4), np.float32)
    labels, ignored = np.full(shape, -1, np.int64), np.zeros(shape, bool)
    for row, (_, findings) in enumerate(patches):
        padded[row, : len(findings)] = findings.boxes
        labels[row, : len(findings)] = findings.labels
        ignored[row, : len(findings)] = False if findings.ignored is None else findings.ignored
    images = np.stack([planes for planes, _ in patches])
    return Batch(*map(torch.from_numpy, (images, padded, labels, ignored)), masks=None)
