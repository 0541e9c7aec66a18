"""The eight ways in which stored pixels can be turned or mirrored."""

from dataclasses import dataclass
from typing import Any, cast

import cv2

from cariesight.core.boxes import Size
from cariesight.core.image import Pixels

_FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}


@dataclass(frozen=True, slots=True)
class Orientation:
    """The steps from stored to upright, in this order."""

    transpose: bool = False
    flip_across: bool = False
    flip_down: bool = False

    @classmethod
    def from_exif(cls, code: object) -> "Orientation":
        return cls(code in (5, 6, 7, 8), code in (2, 3, 6, 7), code in (3, 4, 7, 8))

    def upright_size(self, stored: Size) -> Size:
        return (stored[1], stored[0]) if self.transpose else stored

    def upright(self, stored: Pixels) -> Pixels:
        if stored.ndim == 3:  # NumPy would move colours byte by byte.
            colours: Any = cv2.transpose(stored) if self.transpose else stored
            if (code := _FLIP_CODES.get((self.flip_across, self.flip_down))) is not None:
                colours = cv2.flip(colours, code, colours if self.transpose else None)
            return cast(Pixels, colours)
        pixels = stored.swapaxes(0, 1) if self.transpose else stored
        down, across = (-1 if flip else 1 for flip in (self.flip_down, self.flip_across))
        turned = pixels[::down, ::across]
        return turned if turned.flags.c_contiguous else turned.copy()
