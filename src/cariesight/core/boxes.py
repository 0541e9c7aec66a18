"""Arithmetic on boxes: rows of (x0, y0, x1, y1) in pixels, origin at the top-left corner."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
Box: TypeAlias = tuple[float, float, float, float]
Size: TypeAlias = tuple[int, int]
"""Width, then height."""


def as_box(values: Floats) -> Box:
    x0, y0, x1, y1 = values.tolist()
    return x0, y0, x1, y1


def rounded(box: Box | Floats) -> Box:
    """To a tenth of a pixel. Adding zero turns -0.0 into 0.0."""
    x0, y0, x1, y1 = (round(float(edge), 1) + 0.0 for edge in box)
    return x0, y0, x1, y1


def sides(boxes: Floats) -> Floats:
    """Width and height, (..., 2)."""
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def around(centre: Floats, extent: Floats) -> Floats:
    """The boxes with these centres and these widths and heights."""
    return np.concatenate([centre - extent / 2, centre + extent / 2], axis=-1)


def around_within(centre: Floats, extent: Floats, frame: Box) -> Floats:
    """Like `around`, but slid as far as it takes to lie inside the frame."""
    return around(np.clip(centre, frame[:2] + extent / 2, frame[2:] - extent / 2), extent)


def areas(boxes: Floats) -> Floats:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def intersections(first: Floats, second: Floats) -> Floats:
    """Shared area, element by element with broadcasting."""
    low = np.maximum(first[..., :2], second[..., :2])
    high = np.minimum(first[..., 2:], second[..., 2:])
    extent = np.maximum(high - low, 0)
    shared: Floats = extent[..., 0] * extent[..., 1]
    return shared


def iou(first: Floats, second: Floats) -> Floats:
    """IoU element by element; pass `a[:, None]` and `b` for every pair. Empty boxes give 0."""
    shared = intersections(first, second)
    union = areas(first) + areas(second) - shared
    return shared / np.where(union > 0, union, 1)


def giou(first: Floats, second: Floats) -> Floats:
    """Generalised IoU, from -1 to 1: less the share of the enclosing box that neither covers."""
    low = np.minimum(first[..., :2], second[..., :2])
    enclosing = (np.maximum(first[..., 2:], second[..., 2:]) - low).prod(axis=-1)
    uncovered = enclosing - areas(first) - areas(second) + intersections(first, second)
    generalised: Floats = iou(first, second) - uncovered / np.where(enclosing > 0, enclosing, 1)
    return generalised


def hold(boxes: Floats, points: Floats) -> Bools:
    """Whether each point lies in its box or on its edge, with broadcasting."""
    return np.asarray(((boxes[..., :2] <= points) & (points <= boxes[..., 2:])).all(axis=-1))


def hull(boxes: Floats) -> Box:
    """The smallest box around one or more boxes, or points."""
    return as_box(np.concatenate([boxes[:, :2].min(axis=0), boxes[:, -2:].max(axis=0)]))


def clip(boxes: Floats, frame: Box) -> Floats:
    return np.clip(boxes, frame[:2] * 2, frame[2:] * 2)


def nms_groups(boxes: Floats, scores: Floats, threshold: float) -> Iterator[Ints]:
    """Greedy non-maximum suppression, best first.

    Each group holds the index of a kept box, then those of the boxes that it suppressed.
    """
    waiting = np.argsort(-scores, kind="stable")
    # Rows of one coordinate, as this loop is all call overhead and runs once for every tooth.
    table = np.vstack([-boxes.T[:2], boxes.T[2:], areas(boxes)])[:, waiting]
    while len(waiting):
        edges = np.minimum(table[:4], table[:4, :1])
        width, height = np.maximum(edges[:2] + edges[2:], 0)
        shared = width * height
        taken = shared >= threshold * np.maximum(table[4] + table[4, 0] - shared, 1e-12)
        taken[0] = True
        yield waiting[taken]
        waiting, table = waiting[~taken], table[:, ~taken]
