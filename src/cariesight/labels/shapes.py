"""The shapes that labelling tools draw, as outlines. Angles are clockwise on the screen."""

import math

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.core.findings import Outline
from cariesight.labels.builder import polygon

_ANGLES = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def rectangle(x0: float, y0: float, x1: float, y1: float) -> Outline:
    return polygon([x0, y0, x1, y0, x1, y1, x0, y1])


def ellipse(x: float, y: float, across: float, down: float) -> Outline:
    """From its centre and radii."""
    (corners,) = rectangle(x, y, across, down)  # Refuses what is no coordinate.
    return (corners[0] + corners[2] * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1),)


def turned(outline: Outline, degrees: float, x: float, y: float) -> Outline:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return tuple((part - (x, y)) @ np.array([[cos, sin], [-sin, cos]]) + (x, y) for part in outline)


def is_upright_rectangle(points: Floats) -> bool:
    if len(points) != 4:
        return False
    moves = points != np.roll(points, 1, axis=0)
    return bool((moves.sum(axis=1) == 1).all() and (moves.sum(axis=0) == 2).all())
