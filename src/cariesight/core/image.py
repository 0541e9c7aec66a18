"""A decoded picture."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cariesight.core.boxes import Box, Size, as_box, clip

Pixels: TypeAlias = NDArray[np.uint8] | NDArray[np.uint16]
Kind: TypeAlias = Literal["panoramic", "intraoral", "photo", "other"]


@dataclass(frozen=True, slots=True, eq=False)
class Image:
    """Upright pixels, with dense tissue bright.

    Grey pictures are (rows, columns), in 8 or 16 bits; 16 bits need not span their range.
    Colour pictures are (rows, columns, 3), 8-bit RGB.
    """

    pixels: Pixels
    size: Size
    """The original's upright size, in which all coordinates are given.

    It exceeds the size of `pixels` where a large JPEG was decoded at a fraction of its size.
    """

    @property
    def is_grey(self) -> bool:
        return self.pixels.ndim == 2

    @property
    def pixel_scale(self) -> tuple[float, float]:
        """Decoded pixels per original pixel, across and down."""
        return self.pixels.shape[1] / self.size[0], self.pixels.shape[0] / self.size[1]

    def in_pixels(self, box: Box) -> Box:
        """A box on the original, as a window that lies within `pixels`."""
        rows, columns = self.pixels.shape[:2]
        return as_box(clip(np.array(box) * np.tile(self.pixel_scale, 2), (0, 0, columns, rows)))
