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
_MOST_FLOATS = 16_000_000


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
        part = _halved(part, *factors.tolist())
        shrunk *= factors
    step, origin = step / shrunk, (corners[0] - start) / shrunk

    # A triangle as wide as the step has the variance step² / 6. Halving and sampling give some.
    lacking = np.maximum((step**2 - 1) / 6 - (1 - 1 / shrunk**2) / 12, 0)
    across, down = (np.array([share / 2, 1 - share, share / 2]) for share in lacking)
    part = cv2.sepFilter2D(part, cv2.CV_32F, across, down, borderType=cv2.BORDER_REPLICATE)
    # OpenCV counts from the middle of the first pixel.
    to_source = np.c_[np.diag(step), origin + (step - 1) / 2]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    levels: Levels = cv2.warpAffine(part, to_source, target, None, flags, cv2.BORDER_REPLICATE)
    return levels


def _halved(part: NDArray[Any], across: int, down: int) -> NDArray[Any]:
    """Each factor is 1 or 2. An odd last row or column is dropped."""
    rows, columns = part.shape[0] // down, part.shape[1] // across
    part = part[: rows * down, : columns * across]
    if part.dtype != np.float32 and part.size <= _MOST_FLOATS:
        # Joining the rows on the way to floats spares a full-size copy.
        part = cv2.addWeighted(part[::down], 0.5, part[down - 1 :: down], 0.5, 0, dtype=cv2.CV_32F)
    halved: NDArray[Any] = cv2.resize(part, (columns, rows))  # At a half, the mean of each pair.
    return halved
