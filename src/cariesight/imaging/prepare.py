"""The one way from an image to a network's input, in training and in use."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.card import Preparation
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.imaging.resampling import Levels, resampled

Planes = NDArray[np.float32]
"""(channels, rows, columns)."""


@dataclass(frozen=True, slots=True)
class Scene:
    """Where to look in an image."""

    frame: Box
    """The picture without its border."""
    region: Box
    """The teeth, or the frame again where they are not known."""

    def grown(self, min_share: tuple[float, float]) -> Floats:
        """The region, at least this share of the frame in size, and slid back inside it."""
        frame, region = np.array(self.frame), np.array(self.region)
        extent = np.maximum(boxes.sides(region), boxes.sides(frame) * min_share)
        return boxes.around_within(boxes.centres(region), extent, self.frame)

    def window(
        self, margin: float, min_share: tuple[float, float], margin_down: float | None = None
    ) -> Floats:
        """What a network sees: the grown region and its margin."""
        region = self.grown(min_share)
        down = margin if margin_down is None else margin_down
        reach = boxes.sides(region).max() * np.array([-margin, -down, margin, down])
        return boxes.clip(region + reach, self.frame)


def view_of(image: Image, scene: Scene, preparation: Preparation) -> Warp:
    """The map from the image to the network's input."""
    window = scene.window(preparation.margin, preparation.min_share, preparation.margin_down)
    extent = boxes.sides(scene.grown(preparation.min_share))
    zoom = preparation.span / (extent if preparation.square else extent.max())
    cells = np.maximum(np.rint(boxes.sides(window) * zoom / preparation.multiple), 1)
    width, height = (cells * preparation.multiple).astype(int).tolist()
    return Warp.crop(image.size, boxes.as_box(window), (width, height))


def prepare(image: Image, view: Warp, channels: int, clahe: float | None = None) -> Planes:
    """Crop, resize and standardise, so that neither bit depth nor exposure matters."""
    levels = resampled(image.pixels, image.in_pixels(view.window), view.target)
    if channels == 1 and not image.is_grey:
        levels = cv2.cvtColor(levels, cv2.COLOR_RGB2GRAY)
    if clahe:
        levels = _equalised(levels, clahe)
    mean, deviation = (one.item() for one in cv2.meanStdDev(levels.reshape(len(levels), -1)))
    planes = np.ascontiguousarray(np.atleast_3d(levels).transpose(2, 0, 1), np.float32)
    planes -= mean
    planes *= 1 / max(deviation, 1e-3)
    return planes if len(planes) == channels else planes.repeat(channels, axis=0)


def _equalised(levels: Levels, clip_limit: float) -> Levels:
    """CLAHE on the lightness, first stretched to 8 bits so that the depth does not matter."""
    equalise = cv2.createCLAHE(clip_limit).apply
    pixels = cv2.normalize(levels, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    if pixels.ndim == 2:
        pixels = equalise(pixels)
    else:
        colours = cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)
        colours[..., 0] = equalise(colours[..., 0])
        pixels = cv2.cvtColor(colours, cv2.COLOR_YCrCb2RGB)
    return np.asarray(pixels, np.float32)
