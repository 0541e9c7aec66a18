"""Trained models whose mean opinion a new one learns, to be as steady as all at the cost of one."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import torch
from numpy.random import Generator

from cariesight.core.errors import UsageError
from cariesight.labels.names import class_key
from cariesight.nets.contract import Candidates
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Array, Model
from cariesight.runtime.registry import find_bundle
from cariesight.training.recipe import Recipe
from cariesight.training.survey import sees_alike

_SHARED = {"channels", "span", "min_share", "clahe"}
_PROBE = 128


@dataclass(frozen=True)
class Teachers:
    bundles: tuple[Bundle, ...]
    classes: tuple[str, ...]
    recipe: Recipe

    @classmethod
    def of(cls, settled: Recipe, classes: Sequence[str]) -> Self:
        bundles = tuple(map(find_bundle, settled.teachers))
        for source, bundle in zip(settled.teachers, bundles, strict=True):
            if misfit := _misfit(bundle, settled, classes):
                raise UsageError(f"The teacher {source} {misfit}.")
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
        own = [[*map(class_key, model.card.classes)].index(class_key(n)) for n in self.classes]
        return np.where([across, down] * 2, mirrored, boxes), scores[..., own]


def _misfit(teacher: Bundle, settled: Recipe, classes: Sequence[str]) -> str | None:
    """Why it would see a patch at another scale, or answer on another grid, if it would."""
    card, view = teacher.card, teacher.card.preparation
    if not sees_alike(card, settled):
        return "is for another kind of image, another job or another crop"
    if other := [
        f"no {key}" if value is None else f"{key}={json.dumps(value)}"
        for key, value in view.model_dump(include=_SHARED).items()
        if value != getattr(settled, key)
    ]:
        return f"needs a pupil with {', '.join(other)}"
    if unknown := [n for n in classes if class_key(n) not in map(class_key, card.classes)]:
        return f"does not know {', '.join(unknown)}"
    boxes = teacher.load(1).forward(np.zeros((1, view.channels, _PROBE, _PROBE), np.float32))[0]
    if settled.multiple % view.multiple or boxes.shape[1] != (_PROBE // settled.strides[0]) ** 2:
        return "has another network or other strides"
    return None
