"""Any array of samples as the pixels of an Image: 8- or 16-bit grey, or 8-bit RGB."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray

from cariesight.core.errors import InputError
from cariesight.core.image import Pixels
from cariesight.imaging.limits import check_size

Samples: TypeAlias = NDArray[Any]

# Lossy codecs leave the channels of a grey picture this many of 255 levels apart.
_GREY_TOLERANCE = 3
_PROBES_PER_SIDE = 128
_FEWEST_PROBES = 1000
_DEEP_WHITE = 0xFF00
_PIXELS_PER_BAND = 1 << 17


def as_pixels(samples: Samples) -> Pixels:
    """From (rows, columns) or (rows, columns, channels), with grey or RGB and optional alpha."""
    check_samples(samples)
    planes = np.atleast_3d(samples)
    if planes.shape[2] in (2, 4):
        planes = _over_black(planes[..., :-1], planes[..., -1:])
    if planes.shape[2] == 1:
        return _grey_levels(np.ascontiguousarray(planes[..., 0]))
    colour = _colour_levels(planes)
    if _is_grey(colour):
        # OpenCV picks a channel ten times as fast, but takes few types.
        green = cv2.extractChannel(planes, 1) if planes.dtype == np.uint8 else planes[..., 1].copy()
        return _grey_levels(green)
    return colour if colour.flags.c_contiguous else colour.copy()


def stretched(samples: Samples, low: float, high: float, top: int) -> Pixels:
    """Map low..high to 0..top, which is 255 or 65535, and clip what lies outside."""

    def band(rows: slice) -> Samples:
        levels = np.subtract(samples[rows], low, dtype=np.result_type(samples, np.float32))
        levels *= top / (high - low) if high > low else 0
        np.rint(levels.clip(0, top, out=levels), out=levels)
        pixels: Pixels = levels.astype(np.min_scalar_type(top))
        return pixels

    return by_bands(band, samples.shape)


def by_bands(band: Callable[[slice], Samples], shape: tuple[int, ...]) -> Samples:
    """An array made a few rows at a time, so that the steps on the way take little memory.

    `band` gives the rows that are asked for; `shape` starts with the rows and columns of all.
    """
    height, step = shape[0], max(1, _PIXELS_PER_BAND // math.prod(shape[1:2]))
    first = band(slice(0, min(step, height)))
    whole = np.empty((height, *first.shape[1:]), first.dtype)
    whole[:step] = first
    for top in range(step, height, step):
        rows = slice(top, min(top + step, height))
        whole[rows] = band(rows)
    return whole


def without_glare(pixels: Pixels) -> Pixels:
    """Dim a border or label drawn in 16-bit white on 10- to 14-bit data, which it would drown."""
    if pixels.dtype == np.uint8 or pixels.max() < _DEEP_WHITE:
        return pixels
    probes = _probes(pixels)
    probes = probes[probes < _DEEP_WHITE]
    # Not the maximum, since the label's smoothed edges take every level up to white.
    if probes.size < _FEWEST_PROBES or not 255 < (top := int(np.percentile(probes, 99))) < 2**14:
        return pixels
    return np.minimum(pixels, np.uint16(2 ** top.bit_length() - 1))


def check_samples(samples: Samples) -> None:
    if samples.dtype.kind not in "buif":
        raise InputError(f"the array holds {samples.dtype} values; give integers or floats")
    if samples.ndim != 2 and (samples.ndim != 3 or not 1 <= samples.shape[2] <= 4):
        raise InputError(
            f"the array has shape {samples.shape}; give one image as (rows, columns) or "
            "(rows, columns, channels), with RGB channels last"
        )
    check_size((samples.shape[1], samples.shape[0]))
    if samples.dtype.kind == "f" and not np.isfinite(samples).all():
        raise InputError("some pixels are NaN or infinite; replace them with numbers")


def _over_black(planes: Samples, alpha: Samples) -> Samples:
    """What a viewer shows. Uniform alpha is ignored: some programs leave it all zero."""
    opaque = alpha.max()
    if alpha.min() == opaque:
        return planes

    def band(rows: slice) -> Samples:
        if alpha[rows].min() == opaque:
            return planes[rows]
        blended: Samples = planes[rows] * (alpha[rows].astype(np.float32) / np.float32(opaque))
        return (blended if planes.dtype.kind == "f" else np.rint(blended)).astype(planes.dtype)

    return by_bands(band, planes.shape)


def _grey_levels(samples: Samples) -> Pixels:
    if samples.dtype in (np.uint8, np.uint16):
        return samples
    if samples.dtype.kind == "b":
        return stretched(samples, 0, 1, 255)
    low, high = float(samples.min()), float(samples.max())
    if samples.dtype.kind != "f" and low >= 0 and high <= 65535:
        return samples.astype(np.uint16)
    return stretched(samples, low, high, 65535)


def _colour_levels(samples: Samples) -> Pixels:
    """White is 1 for fractions, else the top of the fewest bits (8 or more) that hold the data."""
    if samples.dtype == np.uint8:
        return samples
    low, high = float(samples.min()), float(samples.max())
    if low < 0:
        return stretched(samples, low, high, 255)
    # Resampling can leave fractions a little over 1.
    are_fractions = samples.dtype.kind in "bf" and high < 2
    white = 1 if are_fractions else 2 ** max(8, int(high).bit_length()) - 1
    return stretched(samples, 0, white, 255)


def _is_grey(colour: Pixels) -> bool:
    channels = _probes(colour).transpose(2, 0, 1).copy()
    return bool(np.ptp(channels, axis=0).max() <= _GREY_TOLERANCE)


def _probes(pixels: Pixels) -> Pixels:
    """A grid of pixels, so that the cost of a judgement does not grow with the picture."""
    down, across = (max(1, side // _PROBES_PER_SIDE) for side in pixels.shape[:2])
    return pixels[::down, ::across]
