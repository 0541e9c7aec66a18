"""Where something without a tooth number lies, judged by the teeth that were seen."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box
from cariesight.core.result import Tooth
from cariesight.core.teeth import NUMBERS, UPPER_ARCH

Jaw: TypeAlias = Literal["upper", "lower"]

_FEWEST_NUMBERED = 5
_DOUBT = 0.15
"""Of a tooth's height, on each side of the bite."""


def teeth_near(box: Box, teeth: Sequence[Tooth]) -> list[str]:
    """The numbers of up to two teeth that reach the middle of a box, as at a contact point."""
    corners = np.array(box, float)
    middle = boxes.around(boxes.centres(corners), boxes.sides(corners) / 2)
    shared = boxes.intersections(middle, np.array([tooth.box for tooth in teeth]).reshape(-1, 4))
    nearest = (teeth[row].number for row in np.argsort(-shared)[:2] if shared[row] > 0)
    return sorted(filter(None, nearest))


def jaw_of(box: Box, teeth: Sequence[Tooth]) -> Jaw | None:
    """None where the teeth do not show where the bite is, or the box lies too near it."""
    seen = np.array([tooth.box for tooth in teeth], float).reshape(-1, 4)
    centres = boxes.centres(seen)
    bite = np.array(
        [
            (x, tooth.box[3 if tooth.number in UPPER_ARCH else 1])
            for tooth, (x, _) in zip(teeth, centres, strict=True)
            if tooth.number in NUMBERS
        ]
    )
    if len(bite) < _FEWEST_NUMBERED:
        if len(teeth) <= len(UPPER_ARCH):
            return None
        bite = centres  # These are too many for one arch, so the bite runs through their midst.
    centre = boxes.centres(np.array(box, float))
    # Crowns meet at the bite, so the middle of the tooth is a surer guide than a mark on it.
    holders = centres[boxes.hold(seen, centre)]
    x, y = (holders if len(holders) else centre[None]).T
    width, height = np.median(boxes.sides(seen), axis=0)
    if np.abs(bite[:, 0] - centre[0]).min() > 2 * width:
        return None
    below = y - np.polynomial.Polynomial.fit(bite[:, 0], bite[:, 1], 2)(x)
    if np.abs(below).min() < _DOUBT * height or below.min() * below.max() < 0:
        return None
    return "lower" if below[0] > 0 else "upper"
