"""Radiolucencies put into the sound teeth of real panoramics, of about 2,000 pixels across.

A lesion takes mineral away, so it moves the tooth's grey towards that of the tissue around it.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from cariesight.core import boxes
from cariesight.core.boxes import Bools, Floats

SURROUNDINGS = 25
LEAST_PIXELS = 40
# In grey levels of 255.
LEAST_CONTRAST, LEAST_DARKENING = 12, 6


class Tooth(NamedTuple):
    polygon: Floats
    is_upper: bool


class Anatomy(NamedTuple):
    """Maps of the pixels in and around one tooth."""

    inside: Bools
    filled: Bools
    along: Floats
    """Pixels from the crown's tip towards the root."""
    across: Floats
    """Pixels from the crown's middle."""
    length: float
    width: float
    """Of the crown."""


class Site(NamedTuple):
    """An ellipse in a tooth's own axes."""

    along: float
    across: float
    half_length: float
    half_width: float
    loss: float
    """The share of the mineral that is gone at its middle."""


def add_lesion(
    picture: NDArray[np.float32], tooth: Tooth, fillings: Floats, random: Generator
) -> Floats | None:
    """Darkens the picture, and gives a box as loose as the real ones. None if it would not show."""
    corner = np.maximum(tooth.polygon.min(axis=0) - SURROUNDINGS, 0).astype(int)
    right, bottom = (tooth.polygon.max(axis=0) + SURROUNDINGS).astype(int)
    levels = picture[corner[1] : bottom, corner[0] : right]
    smooth = blurred(levels)
    own = tooth._replace(polygon=tooth.polygon - corner)
    if not (anatomy := anatomy_of(own, smooth, fillings - np.tile(corner, 2))):
        return None

    near, mineral = anatomy.along < anatomy.length / 2, anatomy.inside & ~anatomy.filled
    dentine = smooth[mineral & near & (anatomy.along > 0.15 * anatomy.length)]
    around = smooth[near & ~anatomy.inside]
    if min(len(dentine), len(around)) < LEAST_PIXELS:
        return None
    tissue = np.quantile(around, 0.12)
    if (contrast := np.median(dentine) - tissue) < LEAST_CONTRAST:
        return None

    site = choose_site(anatomy, random)
    shape = shape_at(site, anatomy, random)
    lost = blurred(site.loss * shape) * (1 + 0.07 * mottle(shape.shape, 11, random))
    lost *= blurred(grown(anatomy.inside, 2) & ~anatomy.filled)
    darkening = lost.clip(0, 1) * (smooth - tissue).clip(0, 1.5 * contrast)
    seen = (shape > 0.35) & mineral
    if seen.sum() < LEAST_PIXELS or darkening[seen].mean() < LEAST_DARKENING:
        return None
    levels -= darkening
    points = np.argwhere(seen)[:, ::-1] + corner
    tight = np.r_[points.min(axis=0), points.max(axis=0) + 1]
    return boxes.around(boxes.centres(tight), 1.08 * boxes.sides(tight) + 6)


def anatomy_of(tooth: Tooth, smooth: NDArray[np.float32], fillings: Floats) -> Anatomy | None:
    """None for what is too small to be a whole tooth."""
    canvas = np.zeros(smooth.shape, np.uint8)
    inside = cv2.fillPoly(canvas, [np.rint(tooth.polygon).astype(np.int32)], 1) > 0
    if inside.sum() < 10 * LEAST_PIXELS:
        return None
    places = np.moveaxis(np.indices(smooth.shape)[::-1], 0, -1)
    # A molar is nearly as wide as long, so the axis is drawn towards the vertical.
    axis = np.linalg.eigh(np.cov(places[inside].T) * [[1, 1], [1, 1.3]]).eigenvectors[:, 1]
    axis *= 1 if (axis[1] < 0) == tooth.is_upper else -1
    along, across = places @ axis, places @ (-axis[1], axis[0])
    along -= along[inside].min()
    length = along[inside].max()
    crown = across[inside & (along < 0.35 * length)]
    if length < 60 or np.ptp(crown) < 18:
        return None

    filled = np.zeros_like(inside)
    for x0, y0, x1, y1 in (fillings + np.array([-3, -3, 3, 3])).clip(0).astype(int):
        if (part := smooth[y0:y1, x0:x1].astype(np.uint8)).size:
            filled[y0:y1, x0:x1] |= cv2.threshold(part, 0, 1, cv2.THRESH_OTSU)[1] > 0
    across -= (crown.min() + crown.max()) / 2
    return Anatomy(inside, filled, along, across, length, np.ptp(crown))


def choose_site(anatomy: Anatomy, random: Generator) -> Site:
    inside, filled, along, across, length, width = anatomy
    between, kind = random.uniform, random.random()
    # Lesions differ less in size than teeth do.
    size, loss = np.sqrt(45 * width), between(0.3, 0.85)
    rim = grown(filled, 1) & inside & ~filled & (along > 0.12 * length) & (along < 0.55 * length)
    is_filled = rim.sum() > 10
    if is_filled and kind < 0.8:  # Under a filling.
        place = tuple(random.choice(np.argwhere(rim)))
        sides = size * between(0.15, 0.4), size * between(0.15, 0.45)
        return Site(along[place] + 2, across[place], *sides, loss)
    if is_filled or kind < 0.65:  # From the contact point to the neck.
        depth, side = length * between(0.13, 0.4), random.choice([-1, 1])
        surface = (side * across[inside & (np.abs(along - depth) < 3)]).max()
        reach = 0.15 * size * 3 ** random.random()
        height = min(reach * between(0.9, 1.7), 0.2 * length)
        return Site(depth, side * (surface - reach * between(0.1, 0.8)), height, reach, loss)
    if kind < 0.82:  # Under the biting surface.
        reach = width * between(0.15, 0.38)
        place = length * between(0.1, 0.2), width * between(-0.2, 0.2)
        return Site(*place, reach * between(0.6, 1.1), reach, 0.8 * loss)
    place = length * between(0.04, 0.22), width * between(-0.45, 0.45)  # Much of the crown.
    sides = length * between(0.14, 0.26), width * between(0.35, 0.7)
    return Site(*place, *sides, between(0.6, 1.05))


def shape_at(site: Site, anatomy: Anatomy, random: Generator) -> Floats:
    """1 in the middle, fading out over an uneven edge."""
    distance = np.hypot(
        (anatomy.along - site.along) / site.half_length,
        (anatomy.across - site.across) / site.half_width,
    )
    grain = max(site.half_length, site.half_width) * random.uniform(0.65, 1.3)
    distance *= (1 + 0.12 * mottle(distance.shape, grain, random)).clip(0.6)
    ramp = ((1 - distance) / random.uniform(0.6, 1.5) + 0.5).clip(0, 1)
    return ramp**2 * (3 - 2 * ramp)


def mottle(shape: tuple[int, ...], grain: float, random: Generator) -> Floats:
    coarse = random.standard_normal([int(side / grain) + 2 for side in shape])
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def blurred(values: NDArray[np.generic]) -> NDArray[np.float32]:
    return cv2.GaussianBlur(values.astype(np.float32), (0, 0), 1.5)


def grown(mask: Bools, pixels: int) -> Bools:
    return cv2.dilate(mask.view(np.uint8), None, iterations=pixels) > 0
