"""Putting each finding on its tooth."""

from collections.abc import Sequence

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Bools, Box, Floats
from cariesight.core.findings import Findings, Outline
from cariesight.core.request import Request
from cariesight.core.result import Finding, Polygon, Tooth
from cariesight.core.summary import is_decay
from cariesight.core.teeth import LOWER_ARCH, UNNUMBERED, UPPER_ARCH, mirrored

_LEAST_HELD = 0.2
_CLEAR_LEAD = 0.6
_MOST_LEAN = 0.4
# In widths of a tooth. Further off, its root says nothing of where a stump may lie.
_REACH = 3


def by_tooth(
    found: Findings, teeth: Findings, request: Request
) -> tuple[tuple[Finding, ...], tuple[Tooth, ...]]:
    """Both as a result holds them. Caries is dropped where it cannot be, as on the hyoid."""
    decay = np.array([is_decay(name) for name in found.names], bool)
    found = found.select(~(decay & _beyond_the_roots(found.boxes, teeth)))
    numbers = [
        None if name == UNNUMBERED else mirrored(name, across=request.mirrored, down=False)
        for name in teeth.names
    ]
    holders = [
        None if tooth is None else numbers[tooth] for tooth in holding(found.boxes, teeth.boxes)
    ]
    outlines = map(_polygons, found.outlines or ((),) * len(found))
    findings = map(
        Finding, found.names, _scores(found), map(boxes.rounded, found.boxes), holders, outlines
    )
    return tuple(findings), tuple(
        map(Tooth, numbers, _scores(teeth), map(boxes.rounded, teeth.boxes))
    )


def tooth_at(box: Box, teeth: Sequence[Tooth]) -> str | None:
    """The number of the tooth that clearly holds a box, as in `by_tooth`."""
    (holder,) = holding(np.array([box]), np.array([tooth.box for tooth in teeth]))
    return None if holder is None else teeth[holder].number


def holding(marks: Floats, teeth: Floats) -> list[int | None]:
    """For each mark, the tooth that clearly holds its middle. One on a contact point has none."""
    if not len(teeth):
        return [None] * len(marks)
    middles = boxes.around(boxes.centres(marks), boxes.sides(marks) / 2)
    shares = boxes.intersections(middles[:, None], _crown_columns(teeth))
    shares /= np.maximum(boxes.areas(middles), 1e-9)[:, None]
    clear = shares.max(axis=1) >= np.maximum(_LEAST_HELD, _CLEAR_LEAD * shares.sum(axis=1))
    return [
        int(best) if ok else None for best, ok in zip(shares.argmax(axis=1), clear, strict=True)
    ]


def _beyond_the_roots(marks: Floats, teeth: Findings) -> Bools:
    """In no tooth, and above the nearest upper tooth or below the nearest lower one."""
    centres = boxes.centres(marks)
    beyond = np.zeros(len(marks), bool)
    for arch, apex, is_past in ((UPPER_ARCH, 1, np.less), (LOWER_ARCH, 3, np.greater)):
        if len(own := teeth.boxes[[name in arch for name in teeth.names]]):
            apart = np.abs(centres[:, :1] - boxes.centres(own)[:, 0])
            nearest = own[apart.argmin(axis=1)]
            is_near = apart.min(axis=1) < _REACH * boxes.sides(nearest)[:, 0]
            beyond |= is_near & is_past(centres[:, 1], nearest[:, apex])
    return beyond & np.logical_not(boxes.hold(teeth.boxes, centres[:, None]).any(axis=1))


def _crown_columns(teeth: Floats) -> Floats:
    """Boxes no wider than the crowns.

    Roots lean away from the midline, so a box's mesial side touches its crown, while its distal
    side reaches under the next tooth. It is cut back to that tooth's mesial side.
    """
    left, top, right, bottom = teeth.T
    middle, width = (left + right) / 2, right - left
    is_on_left = middle < middle.mean()
    level = (top + bottom) / 2
    in_arch = (top[:, None] < level) & (level < bottom[:, None])
    next_right = np.where(in_arch & (middle > middle[:, None]), left, np.inf).min(axis=1)
    next_left = np.where(in_arch & (middle < middle[:, None]), right, -np.inf).max(axis=1)
    cut_left = np.clip(next_left, left, left + _MOST_LEAN * width)
    cut_right = np.clip(next_right, right - _MOST_LEAN * width, right)
    left, right = np.where(is_on_left, cut_left, left), np.where(is_on_left, right, cut_right)
    return np.stack([left, top, right, bottom], axis=1)


def _scores(found: Findings) -> list[float]:
    return [] if found.scores is None else [round(score, 4) for score in found.scores.tolist()]


def _polygons(outline: Outline) -> tuple[Polygon, ...] | None:
    return tuple(tuple(map(tuple, np.round(points, 1).tolist())) for points in outline) or None
