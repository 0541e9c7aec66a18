"""How large, bright, sharp and colourful a part of a picture is."""

from dataclasses import replace

import cv2
import numpy as np
import PIL.Image

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.gate import Quality
from cariesight.core.image import Image
from cariesight.imaging.display import viewable
from cariesight.imaging.resampling import Levels

# Every box is measured at this size, so that the camera's resolution does not matter.
MEASURED_SIDE = 96
_AMPLE_SIDE = 8 * MEASURED_SIDE
_NARROWEST = 16
_LONG_STEP = 4
# Teeth are the brightest twentieth of their box, however dark the open mouth between them.
_TEETH_PERCENTILE = 95
# In a quarter of the box, the channels must lie this share of the teeth's brightness apart.
_COLOURED_PERCENTILE = 75
_LEAST_COLOUR = 0.04


def measure(image: Image, box: Box) -> Quality:
    image = _reduced(image, box)
    grey = np.asarray(_scaled(viewable(image).convert("L"), image, box)) / 255
    return Quality(
        size=round(float((boxes.sides(np.array(box)) / image.size).max()), 3),
        brightness=round(float(np.percentile(grey, _TEETH_PERCENTILE)), 3),
        sharpness=round(sharpness(grey), 3),
    )


def has_colour(image: Image, box: Box) -> bool:
    """Only the box counts, since a grey picture may have a coloured frame or caption."""
    if image.is_grey:
        return False
    image = _reduced(image, box)
    colours = np.asarray(_scaled(viewable(image), image, box))
    spread = np.percentile(np.ptp(colours, axis=2), _COLOURED_PERCENTILE)
    return bool(spread > _LEAST_COLOUR * np.percentile(colours, _TEETH_PERCENTILE))


def sharpness(grey: Floats | Levels) -> float:
    """A shaking hand blurs only the edges across its path, so the worse direction counts."""
    noise = _noise(grey)
    return min(_sharpness_of_rows(grey, noise), _sharpness_of_rows(grey.T, noise))


def _reduced(image: Image, box: Box) -> Image:
    """Only JPEG can be decoded small, and Pillow would copy any other large picture whole."""
    while boxes.sides(np.array(image.in_pixels(box))).min() >= 2 * _AMPLE_SIDE:
        image = replace(image, pixels=cv2.resize(image.pixels, None, fx=0.5, fy=0.5))
    return image


def _scaled(picture: PIL.Image.Image, image: Image, box: Box) -> PIL.Image.Image:
    extent = boxes.sides(np.array(box))
    target = np.maximum(np.rint(extent * MEASURED_SIDE / extent.max()), _NARROWEST).astype(int)
    return picture.resize(target.tolist(), PIL.Image.Resampling.BILINEAR, image.in_pixels(box))


def _sharpness_of_rows(grey: Floats | Levels, noise: float) -> float:
    """The change along the rows over one pixel, as a share of that over four.

    That is 0.25 on a smooth slope and about 0.7 at a clean edge, whatever the contrast.
    """
    rows = (grey[:-2] + grey[1:-1] + grey[2:]) / 3
    # Grain would pass for detail, so two standard deviations of it come off each difference.
    grain = 2 * noise * (2 / 3) ** 0.5

    def change(step: int) -> float:
        squares = np.maximum(np.abs(rows[:, step:] - rows[:, :-step]) - grain, 0) ** 2
        # Fourth powers let the strong edges speak, not the smooth enamel between them.
        return float(np.mean(squares**2) ** 0.25)

    coarse = change(_LONG_STEP)
    return min(change(1) / coarse, 1) if coarse else 0


def _noise(grey: Floats | Levels) -> float:
    """The grain's standard deviation, from a filter that is blind to slopes and straight edges."""
    residue = np.diff(np.diff(grey, 2, axis=0), 2, axis=1)
    # The filter's gain is 6, and the median of a normal variable's size is 0.6745 deviations.
    return float(np.median(np.abs(residue))) / 6 / 0.6745
