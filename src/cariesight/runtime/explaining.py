"""Which parts of an image a finding rests on: cover each in turn, and see how its score falls.

Only the network's input and output are used, so any bundle can be explained.
"""

from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats, Size
from cariesight.core.image import Image
from cariesight.core.result import Finding
from cariesight.imaging.prepare import Planes, Scene
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.model import Model

_STEPS = 11
_COVER = 1.4
"""A cover's radius, in steps. Covers overlap, so that no speck slips between them."""
_CONTEXT = 48
"""Input pixels that the network is first shown beyond the window."""
_FAITHFUL = 0.1
"""A crop will do if it moves the score by no more than this share."""
_SAME_FINDING = 0.3


@dataclass(frozen=True, slots=True, eq=False)
class HeatMap:
    window: Box
    """A square of the original image around the finding."""
    falls: Floats
    """(rows, columns) over the window: the score lost by covering each spot. Below 0 it rose."""


def surroundings(box: Box, size: Size) -> Box:
    """A square around the box, with enough of the tooth to know it by."""
    corners = np.array(box, float)
    side = max(1.7 * boxes.sides(corners).max(), max(size) / 12)
    centre = boxes.centres(corners)
    if side <= min(size):
        centre = np.clip(centre, side / 2, np.subtract(size, side / 2))
    return boxes.as_box(boxes.around(centre, np.full(2, side)))


def heat_map(detector: Model | Ensemble, image: Image, scene: Scene, finding: Finding) -> HeatMap:
    """An ensemble's is the mean of its members'."""
    window = surroundings(finding.box, image.size)
    maps = []
    for model in detector.members:
        view, planes = model.view(image, scene)
        box, probed = view.boxes(np.array([finding.box, window]))
        probe = _Probe(model, model.card.classes.index(finding.label), planes, box)
        maps.append(probe.around(probed).falls(probed))
    return HeatMap(window, np.mean(maps, axis=0))


@dataclass(frozen=True, slots=True, eq=False)
class _Probe:
    """A finding in a crop of the network's input. Boxes are pixels of the whole input."""

    model: Model
    label: int
    planes: Planes
    box: Floats
    origin: tuple[int, int] = (0, 0)

    def score(self, planes: Planes) -> float:
        candidates, scores, *_ = self.model.candidates(planes)
        same = boxes.iou(self.box - self.origin * 2, candidates) >= _SAME_FINDING
        return float(scores[same, self.label].max(initial=0))

    def around(self, window: Floats) -> "_Probe":
        """The smallest crop that gives the whole input's score, since each cover costs a run."""
        multiple, whole = self.model.card.preparation.multiple, self.score(self.planes)
        (_, height, width), context = self.planes.shape, _CONTEXT
        while context < max(width, height):
            # On whole cells, so that the network's grid falls on the same pixels.
            low = np.floor((window[:2] - context) / multiple) * multiple
            high = np.ceil((window[2:] + context) / multiple) * multiple
            x0, y0, x1, y1 = map(int, boxes.clip(np.r_[low, high], (0, 0, width, height)))
            planes = self.planes[:, y0:y1, x0:x1].copy()
            crop = _Probe(self.model, self.label, planes, self.box, (x0, y0))
            if planes.size and abs(crop.score(planes) - whole) <= _FAITHFUL * whole:
                return crop
            context *= 2
        return self

    def falls(self, window: Floats) -> Floats:
        """Covers have the window's mean tone and a soft rim: a hard one would itself be a sign."""
        window = window - self.origin * 2
        step = boxes.sides(window) / _STEPS
        # For each axis: from each cover's centre to each pixel, squared and in covers' radii.
        across, down = (
            (
                ((np.arange(pixels) + 0.5 - start) / stride - np.arange(0.5, _STEPS)[:, None])
                / _COVER
            )
            ** 2
            for pixels, start, stride in zip(self.planes.shape[:0:-1], window, step, strict=False)
        )
        inside = self.planes[:, down.min(axis=0) < 1][:, :, across.min(axis=0) < 1]
        if not inside.size:
            return np.zeros((_STEPS, _STEPS))
        to_plain = inside.mean(axis=(1, 2), keepdims=True) - self.planes
        covers = (
            np.clip(1.5 - y[:, None] - x, 0, 1, dtype=np.float32) for y in down for x in across
        )
        scores = [self.score(self.planes + cover * to_plain) for cover in covers]
        return np.subtract(self.score(self.planes), scores).reshape(_STEPS, _STEPS)
