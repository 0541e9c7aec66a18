"""Random cuts of a stored image in another pose, which imitate other patients."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import PIL.Image
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats, Size
from cariesight.core.findings import Findings
from cariesight.core.teeth import mirrored
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import Planes
from cariesight.training.appearance import Appearance, random_factor
from cariesight.training.recipe import Recipe
from cariesight.training.store import OVERSAMPLING, StoredView

# An object with less than this share in the patch is neither learnt nor taken for background.
_LEAST_VISIBLE = 0.5
# How far a patch may stray past the picture's edge, as a share of its side.
_OVERHANG = 0.1


@dataclass(frozen=True, slots=True)
class Cut:
    """Every random choice about one piece of one image. No pixel is read until it is shown."""

    view: StoredView
    warp: Warp
    fill: int
    appearance: Appearance

    @classmethod
    def draw(
        cls,
        view: StoredView,
        size: Size | None,
        focus: Floats | None,
        recipe: Recipe,
        random: Generator,
    ) -> Self:
        """A patch of `size` that holds the point `focus` or lies anywhere; else the whole view."""
        stretch = random_factor(recipe.stretch, random)
        zoom = random_factor(recipe.zoom, random) / OVERSAMPLING * np.sqrt([stretch, 1 / stretch])
        centre = np.array(view.size) / 2
        if size is None:
            width, height = np.ceil(view.size * zoom).astype(int).tolist()
            size = width, height
        elif focus is None:
            slack = np.abs(centre - size / zoom / 2) + _OVERHANG * (size / zoom)
            centre += slack * random.uniform(-1, 1, 2)
        else:
            centre = focus + size / zoom * random.uniform(-0.35, 0.35, 2)
        flips = np.where(random.random(2) < (recipe.flip_across, recipe.flip_down), -1, 1)
        degrees = random.uniform(-recipe.degrees, recipe.degrees)
        warp = Warp.about(view.size, centre, zoom * flips, degrees, size)
        fill = int(255 * random.random() ** 2)
        return cls(view, warp, fill, Appearance.draw(view, size, recipe, random))

    def planes(self) -> Planes:
        return self.appearance.of(self._of(self.view.picture(), (self.fill,) * self.view.channels))

    def anatomy(self) -> Planes | float:
        """(rows, columns): how much of each pixel is tooth; -1 if that is unknown."""
        teeth = self.view.anatomy()
        return -1 if teeth is None else np.asarray(self._of(teeth, (0,))) / np.float32(255)

    def _of(self, picture: PIL.Image.Image, fill: tuple[int, ...]) -> PIL.Image.Image:
        return picture.transform(
            self.warp.target,
            PIL.Image.Transform.AFFINE,
            self.warp.inverse().matrix[:2].ravel().tolist(),
            PIL.Image.Resampling.BILINEAR,
            fillcolor=fill,
        )

    def findings(self) -> Findings:
        moved = self.warp.findings(self.view.outlined())
        if moved.outlines and self.warp.matrix[0, 1]:
            # A turned box is a guess; a turned outline is exact.
            for box, outline in zip(moved.boxes, moved.outlines, strict=True):
                if outline:
                    box[:] = boxes.hull(np.concatenate(outline))
        return visible(_renumbered(moved, self.warp), (0, 0, *self.warp.target))


def visible(findings: Findings, window: Box) -> Findings:
    """The objects that show in a window, clipped to it."""
    clipped = boxes.clip(findings.boxes, window)
    shown = boxes.areas(clipped)
    hidden = shown < _LEAST_VISIBLE * boxes.areas(findings.boxes)
    return _ignoring(replace(findings, boxes=clipped), hidden).select(shown > 0)


def _renumbered(findings: Findings, warp: Warp) -> Findings:
    """A flip turns a tooth into its counterpart on the other side, or in the other jaw.

    Where the classes lack that one, the tooth is ignored: it is still a tooth, and no background.
    """
    across, down = (np.diag(warp.matrix)[:2] < 0).tolist()
    places = {name: place for place, name in enumerate(findings.classes)}
    twins = [places.get(mirrored(name, across=across, down=down), -1) for name in findings.classes]
    labels = np.array(twins)[findings.labels]
    renamed = replace(findings, labels=np.where(labels < 0, findings.labels, labels))
    return _ignoring(renamed, labels < 0)


def _ignoring(findings: Findings, more: boxes.Bools) -> Findings:
    return replace(findings, ignored=more if findings.ignored is None else more | findings.ignored)
