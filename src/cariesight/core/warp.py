"""The one way in which coordinates move between frames."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats, Size
from cariesight.core.findings import Findings


@dataclass(frozen=True, slots=True, eq=False)
class Warp:
    """An invertible affine map from a frame of size `source` to one of size `target`."""

    matrix: Floats
    """(3, 3), acting on columns (x, y, 1)."""
    source: Size
    target: Size

    @staticmethod
    def crop(source: Size, window: Box, target: Size) -> "Warp":
        """Stretch a window of the source over the whole target."""
        x0, y0, x1, y1 = window
        across, down = target[0] / (x1 - x0), target[1] / (y1 - y0)
        matrix = np.array([[across, 0, -x0 * across], [0, down, -y0 * down], [0, 0, 1]])
        return Warp(matrix, source, target)

    @staticmethod
    def about(source: Size, centre: Floats, zoom: Floats, degrees: float, target: Size) -> "Warp":
        """Zoom and turn about a point, which lands in the target's middle. Zoom below 0 flips."""
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        matrix = np.eye(3)
        matrix[:2, :2] = np.array([[cos, -sin], [sin, cos]]) * zoom
        matrix[:2, 2] = np.array(target) / 2 - matrix[:2, :2] @ centre
        return Warp(matrix, source, target)

    def then(self, other: "Warp") -> "Warp":
        return Warp(other.matrix @ self.matrix, self.source, other.target)

    def inverse(self) -> "Warp":
        (a, b, x), (c, d, y), _ = self.matrix.tolist()
        adjugate = np.array([[d, -b, b * y - d * x], [-c, a, c * x - a * y], [0, 0, a * d - b * c]])
        return Warp(adjugate / adjugate[2, 2], self.target, self.source)

    @property
    def window(self) -> Box:
        """The part of the source that a crop shows."""
        return boxes.as_box(self.inverse().boxes(np.array([0.0, 0.0, *self.target])))

    def points(self, points: Floats) -> Floats:
        return points @ self.matrix[:2, :2].T + self.matrix[:2, 2]

    def boxes(self, source_boxes: Floats) -> Floats:
        """Exact for crops, resizes and flips.

        Under a turn each box follows its inscribed ellipse: the hull of its turned corners would
        be too large for anything as round as a lesion.
        """
        extent = np.sqrt(boxes.sides(source_boxes) ** 2 @ (self.matrix[:2, :2] ** 2).T)
        return boxes.around(self.points(boxes.centres(source_boxes)), extent)

    def findings(self, findings: Findings) -> Findings:
        outlines = findings.outlines and tuple(
            tuple(self.points(polygon) for polygon in outline) for outline in findings.outlines
        )
        moved = self.boxes(findings.boxes)
        return replace(findings, boxes=moved, outlines=outlines, size=self.target)
