"""Random changes of tone, sharpness and grain, which imitate other machines."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.random import Generator

from cariesight.core.boxes import Floats, Size
from cariesight.imaging.prepare import Planes
from cariesight.training.recipe import Recipe
from cariesight.training.store import StoredView


def random_factor(limit: float, random: Generator) -> float:
    """Between 1 / limit and limit, as often below 1 as above."""
    return float(limit ** random.uniform(-1, 1))


@dataclass(frozen=True, slots=True)
class Appearance:
    tones: Planes
    """What each stored level becomes."""
    sharpening: tuple[float, float] | None
    """A radius and an amount. Below zero it softens; above, it is the vendors' unsharp mask."""
    grey: bool
    tint: Floats | None
    grain: Planes | None

    @classmethod
    def draw(cls, view: StoredView, size: Size, recipe: Recipe, random: Generator) -> Self:
        curve = np.linspace(0, 1, 256, dtype=np.float32) ** random_factor(recipe.gamma, random)
        curve -= curve @ view.histogram
        curve /= max(float(np.sqrt(curve**2 @ view.histogram)), 1e-3)
        contrast = random_factor(recipe.contrast, random)
        shift = recipe.contrast - 1 if recipe.brightness is None else recipe.brightness
        tones = (curve * contrast + random.uniform(-1, 1) * shift).astype(np.float32)
        sharpening = tint = grain = None
        if random.random() < recipe.sharpness:
            sharpening = random.uniform(0.5, 2), random.uniform(-0.8, 1.5)
        grey = view.channels == 3 and random.random() < recipe.grey
        if view.channels == 3 and random.random() < 0.5:
            tint = random.normal(0, recipe.tint, (3, 1, 1))
        if random.random() < 0.5:
            grain = random.standard_normal(size[::-1], dtype=np.float32)
            grain *= random.uniform(0, recipe.noise)
        return cls(tones, sharpening, grey, tint, grain)

    def of(self, picture: PIL.Image.Image) -> Planes:
        planes = self._toned(picture)
        if self.sharpening:
            radius, amount = self.sharpening
            planes += amount * (
                planes - self._toned(picture.filter(PIL.ImageFilter.BoxBlur(radius)))
            )
        if self.grey:
            planes[:] = planes.mean(axis=0)
        for addition in (self.tint, self.grain):
            if addition is not None:
                planes += addition
        return planes

    def _toned(self, picture: PIL.Image.Image) -> Planes:
        return self.tones.take(np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1))
