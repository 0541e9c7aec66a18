"""Decoded pixels as a picture for people to look at."""

import numpy as np
import PIL.Image

from cariesight.core.image import Image
from cariesight.imaging.samples import stretched

_IGNORED_PERCENT = 0.1


def viewable(image: Image) -> PIL.Image.Image:
    """8-bit L or RGB, at the size of `image.pixels`.

    8-bit pixels are shown as they are. 16-bit pixels are stretched over the range that they use,
    leaving out the extremes, so that a few hot pixels do not darken a 12-bit radiograph.
    """
    pixels = image.pixels
    if pixels.dtype == np.uint8:
        return PIL.Image.fromarray(pixels)
    low, high = np.percentile(pixels[::3, ::3], (_IGNORED_PERCENT, 100 - _IGNORED_PERCENT))
    if low == high:
        low, high = pixels.min(), pixels.max()
    return PIL.Image.fromarray(stretched(pixels, float(low), float(high), 255))
