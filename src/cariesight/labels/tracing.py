"""Outlines from pixels: masks, and the run lengths in which tools store them."""

import io
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cariesight.core.boxes import Bools, Floats, Ints
from cariesight.core.findings import Outline
from cariesight.imaging.limits import MAX_PIXELS
from cariesight.imaging.quiet import quietly
from cariesight.labels.mending import MAX_COORDINATE

MaskValues: TypeAlias = NDArray[np.signedinteger[Any]]

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF")
_MAX_OBJECT_PIXELS = 50_000_000  # Tracing holds each as a float.


def read_mask(content: bytes) -> tuple[MaskValues, Callable[[int], str]]:
    """A mask's values as stored, and each value's colour as `r,g,b`. Transparent pixels are 0.

    Grey levels and palette indices are their own values; a colour is 0x01rrggbb.
    """
    import PIL.Image

    try:
        with quietly(), PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise PIL.Image.DecompressionBombError
            is_indexed = picture.mode in ("1", "L", "P", "I", "I;16", "I;16B")
            pixels = np.asarray(picture if is_indexed else picture.convert("RGBA"))
            palette = picture.getpalette() or []
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError):
        raise ValueError("this is no mask, or it is damaged or too large") from None
    values = pixels.astype(np.int32) if is_indexed else _packed(pixels)

    def colour(value: int) -> str:
        channels = (value >> 16, value >> 8, value) if value >> 24 else (value,) * 3
        return ",".join(str(c & 255) for c in palette[value * 3 : value * 3 + 3] or channels)

    return values, colour


def _packed(pixels: NDArray[np.uint8]) -> MaskValues:
    red, green, blue, alpha = np.moveaxis(pixels, 2, 0)
    values: MaskValues = (pixels.view(">u4")[..., 0] >> 8 | 1 << 24).view(np.int32)
    np.copyto(values, red, where=(red == green) & (green == blue))
    values[alpha == 0] = 0
    return values


def trace(mask: Bools | Floats, left: float = 0, top: float = 0) -> Outline:
    """A polygon around each patch of the mask, halfway between its pixels and the next.

    Its hull is the patch's box in whole pixels. Holes are filled, as COCO's polygons have none.
    """
    import contourpy

    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return ()
    mask = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if mask.size > _MAX_OBJECT_PIXELS:
        raise ValueError(f"a mask's object spans over {_MAX_OBJECT_PIXELS // 10**6} megapixels")
    origin = np.array([left + columns[0], top + rows[0]]) - 0.5
    generator = contourpy.contour_generator(z=np.pad(mask, 1), fill_type="OuterOffset")
    patches, offsets = generator.filled(0.5, 2)[:2]
    return tuple(
        _corners(np.asarray(points)[: np.asarray(ends)[1] - 1]) + origin
        for points, ends in zip(patches, offsets, strict=True)
    )


def trace_runs(
    runs: Sequence[int] | Ints, line: int, *, by_column: bool, left: float = 0, top: float = 0
) -> Outline:
    """Trace alternating runs of background and object, laid along lines of `line` pixels."""
    lengths = np.array(runs, np.int64)
    total = lengths.sum(dtype=np.float64)
    if not 0 < line <= MAX_COORDINATE or (lengths < 0).any() or total > MAX_PIXELS:
        raise ValueError("the mask's run lengths are impossible")
    lengths = lengths[: len(lengths) // 2 * 2]
    if not lengths[1::2].any():
        return ()
    # Only the lines that the object touches are drawn: a lesion is a speck in a radiograph.
    skipped, lengths[0] = divmod(int(lengths[0]), line)
    pixels = np.repeat(np.arange(len(lengths)) % 2 == 1, lengths)
    lines = np.pad(pixels, (0, -len(pixels) % line)).reshape(-1, line)
    return trace(lines.T, left + skipped, top) if by_column else trace(lines, left, top + skipped)


def unpack_runs(text: str) -> list[int]:
    """COCO's compressed run lengths. pycocotools' own decoder trusts its input, and can crash.

    A character holds five bits of a signed number, lowest first, and a sixth if more follow.
    From the fourth on, a number is the difference from the last but one.
    """
    runs: list[int] = []
    value = shift = 0
    for code in text.encode():
        value |= ((code - 48) & 31) << shift
        shift += 5
        if shift > 40:
            raise ValueError("the mask's run lengths are impossible")
        if not (code - 48) & 32:
            value -= (value >> (shift - 1)) << shift
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs


def _corners(points: Floats) -> Floats:
    """The points at which a closed line changes direction."""
    steps = points - np.roll(points, 1, axis=0)
    corners: Floats = points[(steps != np.roll(steps, -1, axis=0)).any(axis=1)]
    return corners
