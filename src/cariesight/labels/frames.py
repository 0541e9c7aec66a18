"""Settling the frame that boxes are in, where a declared size is not the image's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cariesight.core.boxes import Floats, Size
from cariesight.core.errors import InputError
from cariesight.core.warp import Warp


@dataclass(frozen=True, slots=True)
class Frame:
    size: Size | None
    warp: Warp | None = None
    """From the labels' frame to the upright image, where they differ."""
    problem: str | None = None
    fits: bool = True
    """False where the file cannot be the image that was labelled."""


def settle(path: Path, declared: Size | None, boxes: Floats) -> Frame:
    """Compare the declared size with the image's header."""
    from cariesight.imaging.reading import read_geometry

    try:
        stored, orientation = read_geometry(path)
    except InputError:
        return Frame(declared)  # Whoever needs the pixels will report the cause.
    actual = orientation.upright_size(stored)
    if declared is None or declared == actual:
        return Frame(actual)

    sizes = "is declared as {} x {} but is {} x {}".format(*declared, *actual)
    reach = boxes.reshape(-1, 2).max(axis=0, initial=0) - 1
    if (reach > declared).any() and (reach <= actual).all():
        return Frame(actual, None, f"{sizes}; its boxes fit only the real size, and were kept")
    if declared == stored:
        matrix = np.eye(3)[[1, 0, 2]]
        for axis, flip in enumerate((orientation.flip_across, orientation.flip_down)):
            if flip:
                matrix[axis] = -matrix[axis] + (0, 0, actual[axis])
        turn = Warp(matrix, declared, actual)
        return Frame(actual, turn, f"{sizes} once turned upright; its boxes were turned with it")
    # Resizing rounds each side to a whole pixel.
    if abs(declared[0] * actual[1] - declared[1] * actual[0]) <= max(*declared, *actual):
        resize = Warp.crop(declared, (0, 0, *declared), actual)
        return Frame(actual, resize, f"{sizes}; its boxes were scaled with it")
    advice = "so that file is not used. Correct the size, or give the right folder with --images"
    return Frame(declared, None, f"{sizes}, {advice}", fits=False)
