"""Scaling a window of a picture without aliasing."""

from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from cariesight.core import boxes
from cariesight.core.boxes import Box, Size
from cariesight.core.image import Pixels

Levels: TypeAlias = NDArray[np.float32]

# A larger picture is halved in its own depth first, to spare memory.
_MOST_FLOATS = 8_000_000


def resampled(pixels: Pixels, window: Box, target: Size) -> Levels:
    """About as smooth as Pillow's bilinear resize, and several times as quick.

    The picture is halved until the rest of the way is short, blurred by what is still needed, and
    then sampled. The window's edges may lie between pixels. Nothing is rounded on the way, so
    one picture in 8 and in 16 bits gives the same findings.
    """
    corners = np.array(window).reshape(2, 2)
    step = boxes.sides(np.array(window)) / target
    start = np.maximum(corners[0] - step - 1, 0).astype(int)
    stop = np.ceil(corners[1] + step + 1).astype(int)
    part: NDArray[Any] = pixels[start[1] : stop[1], start[0] : stop[0]]

    shrunk = np.ones(2, int)
    while (factors := np.where(step / shrunk >= 2, 2, 1)).max() > 1:
        columns, rows = (part.shape[1::-1] // factors).tolist()
        even = part[: rows * factors[1], : columns * factors[0]]
        if even.size <= _MOST_FLOATS:
            even = even.astype(np.float32, copy=False)
        part = cv2.resize(even, (columns, rows))  # At exactly a half, the mean of each pair.
        shrunk *= factors
    part = part.astype(np.float32, copy=False)
    step, origin = step / shrunk, (corners[0] - start) / shrunk

    # A triangle as wide as the step has the variance step² / 6. Halving and sampling give some.
    lacking = np.maximum((step**2 - 1) / 6 - (1 - 1 / shrunk**2) / 12, 0)
    if lacking.any():
        across, down = (np.array([share / 2, 1 - share, share / 2]) for share in lacking)
        part = cv2.sepFilter2D(part, -1, across, down, borderType=cv2.BORDER_REPLICATE)
    # OpenCV counts from the middle of the first pixel.
    to_source = np.c_[np.diag(step), origin + (step - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    levels: Levels = cv2.warpAffine(part, to_source, target, None, flags, cv2.BORDER_REPLICATE)
    return levels
