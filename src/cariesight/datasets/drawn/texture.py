"""Random fields and resampling, from which every drawn picture is made."""

from typing import Any, TypeAlias

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from cariesight.core.boxes import Size

Field: TypeAlias = NDArray[np.floating[Any]]
"""One value per pixel, (rows, columns); single precision wherever speed matters."""


def resized(field: Field, size: Size) -> Field:
    picture = PIL.Image.fromarray(field.astype(np.float32, copy=False))
    return np.array(picture.resize(size, PIL.Image.Resampling.BICUBIC))


def clouds(rng: np.random.Generator, size: Size, across: float, down: float | None = None) -> Field:
    """Smooth noise of about unit spread, whose blotches are so many pixels across and down."""
    shape = int(size[1] / (down or across)) + 2, int(size[0] / across) + 2
    return resized(rng.standard_normal(shape, np.float32), size)


def ramp(values: Field, width: float) -> Field:
    """A soft step, from 0 to 1 over `width`, where the values pass zero."""
    return np.clip(values / float(width) + 0.5, 0, 1)


def as_bytes(brightness: Field) -> NDArray[np.uint8]:
    """Brightness from 0 to 1 as 8-bit pixels."""
    return np.asarray(np.clip(brightness, 0, 1) * 255 + 0.5, np.uint8)
