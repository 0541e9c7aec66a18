"""Trained models whose mean opinion a new one learns, to be as steady as all at the cost of one."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.random import Generator

from cariesight.core.errors import UsageError
from cariesight.nets.contract import Candidates
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Array, Model
from cariesight.runtime.registry import find_bundle
from cariesight.training.recipe import Recipe

_SHARED = ("channels", "span", "square", "clahe")


@dataclass(frozen=True)
class Teachers:
    bundles: tuple[Bundle, ...]
    classes: tuple[str, ...]
    recipe: Recipe

    @classmethod
    def of(cls, settled: Recipe, classes: Sequence[str]) -> Self:
        """Refuses one that would see a patch at another scale, or answer on another grid."""
        bundles = tuple(map(find_bundle, settled.teachers))
        blank = np.zeros((1, settled.channels or 1, 128, 128), np.float32)
        for source, bundle in zip(settled.teachers, bundles, strict=True):
            needs = {key: getattr(bundle.card.preparation, key) for key in _SHARED}
            if other := [f"{k}={v}" for k, v in needs.items() if v != getattr(settled, k)]:
                raise UsageError(f"The teacher {source} needs a pupil with {', '.join(other)}.")
            if unknown := [name for name in classes if name not in bundle.card.classes]:
                raise UsageError(f"The teacher {source} does not know {', '.join(unknown)}.")
            if bundle.load(1).forward(blank)[0].shape[1] != (128 // settled.strides[0]) ** 2:
                raise UsageError(f"The teacher {source} has another network or other strides.")
        return cls(bundles, tuple(classes), settled)

    @cached_property
    def _models(self) -> list[Model]:
        """Loaded on first use, since a session cannot be handed to a loader's worker."""
        return [bundle.load(torch.get_num_threads()) for bundle in self.bundles]

    def opinion(self, images: Array, random: Generator) -> Candidates:
        """Each teacher sees the batch under flips of its own, which in time average out too."""
        chances = self.recipe.flip_across, self.recipe.flip_down
        answers = [self._asked(one, images, *(random.random(2) < chances)) for one in self._models]
        boxes, scores = (np.stack(column) for column in zip(*answers, strict=True))
        votes = scores.max(axis=-1, keepdims=True) + 1e-6
        agreed = (boxes * votes).sum(axis=0) / votes.sum(axis=0)
        return Candidates(torch.from_numpy(agreed), torch.from_numpy(scores.mean(axis=0)))

    def _asked(self, model: Model, images: Array, across: bool, down: bool) -> tuple[Array, Array]:
        """Boxes and scores on the grid of the images as they were given."""
        count, _, height, width = images.shape
        rows, columns = (slice(None, None, -1 if flip else 1) for flip in (down, across))
        grid = count, height // self.recipe.strides[0], width // self.recipe.strides[0], -1
        boxes, scores = (
            part.reshape(grid)[:, rows, columns].reshape(part.shape)
            for part in model.forward(np.ascontiguousarray(images[..., rows, columns]))[:2]
        )
        mirrored = np.array([width, height] * 2, np.float32) - boxes[..., [2, 3, 0, 1]]
        own = [model.card.classes.index(name) for name in self.classes]
        return np.where([across, down] * 2, mirrored, boxes), scores[..., own]
