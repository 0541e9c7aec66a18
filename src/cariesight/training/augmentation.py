"""Random changes of pose and appearance, which imitate other patients and other machines."""

from dataclasses import replace

import numpy as np
import PIL.Image
import PIL.ImageFilter
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.findings import Findings
from cariesight.core.teeth import mirrored
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import Planes
from cariesight.training.recipe import Recipe
from cariesight.training.store import OVERSAMPLING, StoredView

# An object with less than this share in the patch is neither learnt nor taken for background.
_LEAST_VISIBLE = 0.5
# How far a patch may stray past the picture's edge, as a share of its side.
_OVERHANG = 0.1


def augmented_patch(
    view: StoredView, focus: Floats | None, recipe: Recipe, random: Generator
) -> tuple[Planes, Findings]:
    """A patch that holds the point `focus`, or lies anywhere, and the objects in it."""
    picture = view.picture()
    warp = _random_pose(picture.size, focus, recipe, random)
    patch = picture.transform(
        warp.target,
        PIL.Image.Transform.AFFINE,
        warp.inverse().matrix[:2].ravel().tolist(),
        PIL.Image.Resampling.BILINEAR,
        fillcolor=(int(255 * random.random() ** 2),) * len(picture.getbands()),
    )
    planes = _random_appearance(patch, view, recipe, random)
    return planes, _visible(_renumbered(warp.findings(view.findings), warp), warp)


def _renumbered(findings: Findings, warp: Warp) -> Findings:
    """A flip turns a tooth into its counterpart on the other side, or in the other jaw."""
    across, down = (np.diag(warp.matrix)[:2] < 0).tolist()
    names = findings.classes
    twins = (mirrored(name, across=across, down=down) for name in names)
    return findings.relabelled(
        names, np.array([names.index(n) if n in names else -1 for n in twins])
    )


def _factor(limit: float, random: Generator) -> float:
    """Between 1 / limit and limit, as often below 1 as above."""
    return float(limit ** random.uniform(-1, 1))


def _random_pose(
    size: tuple[int, int], focus: Floats | None, recipe: Recipe, random: Generator
) -> Warp:
    stretch = _factor(recipe.stretch, random)
    zoom = _factor(recipe.zoom, random) / OVERSAMPLING * np.sqrt([stretch, 1 / stretch])
    extent, middle = np.array(recipe.patch_size) / zoom, np.array(size) / 2
    if focus is None:
        slack = np.abs(middle - extent / 2) + _OVERHANG * extent
        centre = middle + slack * random.uniform(-1, 1, 2)
    else:
        centre = focus + extent * random.uniform(-0.35, 0.35, 2)
    flips = np.where(random.random(2) < (recipe.flip_across, recipe.flip_down), -1, 1)
    degrees = random.uniform(-recipe.degrees, recipe.degrees)
    return Warp.about(size, centre, zoom * flips, degrees, recipe.patch_size)


def _random_appearance(
    patch: PIL.Image.Image, view: StoredView, recipe: Recipe, random: Generator
) -> Planes:
    curve = np.linspace(0, 1, 256, dtype=np.float32) ** _factor(recipe.gamma, random)
    curve -= curve @ view.histogram
    curve /= max(float(np.sqrt(curve**2 @ view.histogram)), 1e-3)
    contrast = _factor(recipe.contrast, random)
    brightness = random.uniform(-1, 1) * (recipe.contrast - 1)
    tones = (curve * contrast + brightness).astype(np.float32)

    def toned(picture: PIL.Image.Image) -> Planes:
        return tones.take(np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1))

    planes = toned(patch)
    if random.random() < recipe.sharpness:
        # Below zero this softens; above, it is the unsharp mask that vendors apply.
        blurred = toned(patch.filter(PIL.ImageFilter.BoxBlur(random.uniform(0.5, 2))))
        planes += random.uniform(-0.8, 1.5) * (planes - blurred)
    if len(planes) == 3:
        if random.random() < recipe.grey:
            planes[:] = planes.mean(axis=0)
        if random.random() < 0.5:
            planes += random.normal(0, recipe.tint, (3, 1, 1))
    if random.random() < 0.5:
        grain = random.standard_normal(planes.shape[1:], dtype=np.float32)
        planes += random.uniform(0, recipe.noise) * grain
    return planes


def _visible(findings: Findings, warp: Warp) -> Findings:
    clipped = boxes.clip(findings.boxes, (0, 0, *warp.target))
    shown = boxes.areas(clipped)
    ignored = shown < _LEAST_VISIBLE * boxes.areas(findings.boxes)
    if findings.ignored is not None:
        ignored |= findings.ignored
    return replace(findings, boxes=clipped, ignored=ignored).select(shown > 0)
