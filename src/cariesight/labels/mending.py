"""Mending a whole file's boxes at once, and saying what was done to each."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cariesight.core.boxes import Bools, Floats, sides
from cariesight.core.case import Note
from cariesight.core.findings import Outline

MAX_COORDINATE = 1_000_000
_ROUNDING = 1.0  # Pixels by which a box may pass the edge and be cut without a word.
_THINNEST = 1e-5  # Pixels. Files hold six decimals, so a thinner box would be written flat.


def void_impossible(boxes: Floats, outlines: Sequence[Outline] = ()) -> None:
    """An object with a number out of range gets a box of NaN, which `fit_frames` reports."""
    boxes[~(np.abs(boxes) <= MAX_COORDINATE).all(axis=1)] = np.nan
    for row, outline in enumerate(outlines):
        if outline and not all(np.abs(part).max() <= MAX_COORDINATE for part in outline):
            boxes[row] = np.nan


def order_corners(boxes: Floats, places: Sequence[str]) -> list[Note]:
    """Swap corners in place."""
    swapped = (sides(boxes) < 0).any(axis=1)
    boxes[swapped] = np.sort(boxes[swapped].reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    return _notes(swapped, places, "the box's corners were swapped", mended=True)


def fit_frames(
    boxes: Floats, sizes: Floats, scored: Bools, places: Sequence[str]
) -> tuple[Bools, list[Note]]:
    """Cut boxes to their images' sizes (infinite if unknown) in place, and say which to keep.

    A scored box is a model's claim and stays as it is: if it is flat or off the image, it should
    count as the false positive that it is.
    """
    broken = np.isnan(boxes).any(axis=1)
    drawn = ~scored & ~broken
    inside = np.clip(boxes, 0, np.tile(sizes, 2))
    flat = drawn & (sides(boxes) < _THINNEST).any(axis=1)
    outside = drawn & ~flat & (sides(inside) < _THINNEST).any(axis=1)
    keep = ~(broken | flat | outside)
    cut = drawn & keep & (np.abs(inside - boxes) > _ROUNDING).any(axis=1)
    boxes[drawn] = inside[drawn]
    return keep, [
        *_notes(broken, places, "left out a box with an impossible number", mended=False),
        *_notes(flat, places, "left out a box with zero area", mended=False),
        *_notes(outside, places, "left out a box that lies outside the image", mended=False),
        *_notes(cut, places, "the box was partly outside the image, and was cut", mended=True),
    ]


def _notes(rows: ArrayLike, places: Sequence[str], problem: str, *, mended: bool) -> list[Note]:
    return [Note(places[row], problem, mended) for row in np.flatnonzero(rows).tolist()]
