"""An input image, decoded no larger than each stage needs."""

import math
from contextlib import suppress

import numpy as np
import PIL.Image

from cariesight.core import boxes
from cariesight.core.boxes import Box, Size
from cariesight.core.errors import InputError
from cariesight.core.image import Image
from cariesight.imaging.display import viewable
from cariesight.imaging.prepare import Scene
from cariesight.imaging.reading import ImageSource, read_image


class Picture:
    """`image` starts with a longer side of `min_side` or more, and only ever gains detail."""

    def __init__(self, source: ImageSource, min_side: int) -> None:
        self.source = source
        self.image = read_image(source, min_side=min_side)

    def showing(self, box: Box, pixels: int) -> Image:
        """The image with this many pixels along the box's longer side, if the original has them."""
        held, whole = max(self.image.pixels.shape[:2]), max(self.image.size)
        needed = math.ceil(whole * pixels / boxes.sides(np.array(box)).max())
        if held < min(needed, whole):
            # If the file has changed meanwhile, the box belongs to the pixels in hand.
            with suppress(InputError):
                self.image = _read_again(self.source, self.image.size, needed)
        return self.image


def full_crop(source: ImageSource, size: Size, box: Box, margin: float) -> PIL.Image.Image:
    """The original's own pixels in and around a box. Being made from an array, it has no EXIF."""
    window = Scene((0, 0, *size), box).window(margin, min_share=(0, 0))
    x0, y0, x1, y1 = np.rint(window).astype(int).tolist()
    return viewable(_read_again(source, size, None)).crop((x0, y0, x1, y1))


def _read_again(source: ImageSource, size: Size, min_side: int | None) -> Image:
    image = read_image(source, min_side=min_side)
    if image.size != size:
        raise InputError("the file has changed since it was checked; check it again")
    return image
