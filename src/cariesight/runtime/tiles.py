"""Patch-wise inference: a large input in overlapping squares, so that memory stays small."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from cariesight.core import boxes
from cariesight.imaging.prepare import Planes
from cariesight.runtime.candidates import Candidates

_LEAST_OVERLAP = 0.25


def tiled(run: Callable[[Planes], Candidates], planes: Planes, side: int, grid: int) -> Candidates:
    """Each place is answered for by the tile whose middle is nearest, which cuts least off it."""
    pieces, side = [], max(side // grid, 1) * grid  # A network takes only whole cells.
    columns, rows = (_spans(length, side, grid) for length in planes.shape[:0:-1])
    for (x, left, right), (y, top, bottom) in itertools.product(columns, rows):
        found = run(np.ascontiguousarray(planes[:, y : y + side, x : x + side]))
        found = found._replace(boxes=found.boxes + np.array([x, y, x, y]))
        own = boxes.hold(np.array([left, top, right, bottom]), boxes.centres(found.boxes))
        pieces.append([column[own] for column in found if column is not None])
    return Candidates(*map(np.concatenate, zip(*pieces, strict=True)))


def _spans(length: int, side: int, grid: int) -> list[tuple[int, float, float]]:
    """Along one axis: where each tile starts, and from where to where it answers."""
    slack = max(length - side, 0)
    count = 1 + math.ceil(slack / (side * (1 - _LEAST_OVERLAP)))
    starts = np.unique(np.rint(np.linspace(0, slack, count) / grid).astype(int) * grid)
    borders = [-math.inf, *(starts[1:] + starts[:-1] + side) / 2, math.inf]
    return list(zip(starts.tolist(), borders[:-1], borders[1:], strict=True))
