"""One tooth's shadow: its tissues, its socket, and what decay and dentists have done to it.

Shapes are depth fields: millimetres inside the shape's edge, negative outside it.
"""

from functools import reduce

import numpy as np
from numpy.random import Generator

from cariesight.datasets.drawn.anatomy import Tooth
from cariesight.datasets.drawn.texture import Field, ramp

# A molar's cusps as seen from the cheek: millimetres below the tip, from mesial to distal.
_TWO_CUSPS = [1.2, -0.4, 0.6, 1.3, 0.3, -0.2, 1.3]
_THREE_CUSPS = [1, -0.4, 1.2, -0.3, 1, 0, 1.2]


def _profile(along: Field, knots: list[float], values: list[float]) -> Field:
    """A curve through the knots with its corners rounded off, read at every pixel."""
    steps, start, stop = 512, knots[0] - 3, knots[-1] + 3
    table = np.interp(np.linspace(start, stop, steps), knots, values)
    window = np.hanning(int(2.5 * steps / (stop - start)) | 1)
    table = np.convolve(np.pad(table, len(window) // 2, "edge"), window / window.sum(), "valid")
    index = ((along - start) * (steps / (stop - start))).astype(np.intp)
    return table.astype(np.float32).take(index, mode="clip")


def _both(first: Field, second: Field, rounding: float) -> Field:
    """Where two shapes overlap, with rounded corners."""
    near = np.maximum(rounding - np.abs(first - second), 0)
    return np.asarray(np.minimum(first, second) - near * near / (4 * rounding))


class ToothShadow:
    """The fields of a tooth over pixels whose places in its frame are `u` and `v`."""

    def __init__(self, rng: Generator, tooth: Tooth, u: Field, v: Field, wobble: Field) -> None:
        self.rng, self.tooth, self.wobble = rng, tooth, wobble
        self.width, self.crown, self.root, self.neck = tooth.form
        self.side = float(rng.choice([-1, 1]))
        """The surface that is decayed or filled: mesial -1, distal 1."""
        bend = rng.normal(1.3 if tooth.position > 2 else 0.3, 0.7)
        curve = np.maximum(v - self.crown, 0) / self.root
        self.u, self.v = u - bend * curve * curve * curve + 0.05 * wobble, v
        self.depth, self.canals = self._outline()

    def _biting_edge(self) -> Field:
        """How far below the tip the crown begins."""
        if self.tooth.is_molar:
            is_lower_first = self.tooth.position == 6 and not self.tooth.upper
            edge = _THREE_CUSPS if is_lower_first else _TWO_CUSPS
        else:
            shoulder = (0.1, 0.4, 2.3, 1.6, 1.2)[self.tooth.position - 1]
            edge = [shoulder, shoulder * 0.55, -shoulder * 0.15, shoulder * 0.6, shoulder * 1.1]
        uneven = edge + self.rng.normal(0, 0.2 if self.tooth.position > 2 else 0.05, len(edge))
        knots = np.linspace(-self.width / 2, self.width / 2, len(edge))
        return _profile(self.u, knots.tolist(), uneven.tolist())

    def _outline(self) -> tuple[Field, Field]:
        """The depth inside the tooth, and inside its root canals."""
        half, crown, root, neck = self.width / 2, self.crown, self.root, self.neck / 2
        v, aside = self.v, np.abs(self.u)
        levels = [0, 0.36 * crown, 0.62 * crown, crown]
        levels += [crown + share * root for share in (0.3, 0.6, 0.9, 1, 1.1)]
        flare = [half * (0.92 if self.tooth.position > 2 else 1), half * 1.04, half * 0.98, neck]
        if self.tooth.is_molar:
            spread = (0.62, 0.5, 0.36)[self.tooth.position - 6] * self.rng.uniform(0.9, 1.15)
            axes = [neck * spread * share for share in (0.85, 1.15, 1, 0.85)]
            axis = _profile(v, [crown + share * root for share in (0.1, 0.55, 0.9, 1)], axes)
            girth = _profile(v, levels[3:], [neck * 0.5, neck * 0.45, neck * 0.36, 0.9, 0.1, -2])
            off_canal = np.abs(aside - axis)
            roots = np.minimum(girth - off_canal, v - crown + 1)
            fork = crown + 0.25 * root + 0.6 * aside * aside - v
            trunk = _profile(v, levels[:6], [*flare, neck * 0.95, neck * 0.6]) - aside
            walls = -_both(-roots, -_both(trunk, fork, 1), 0.4)
            if self.tooth.upper:  # The palatal root shows between the buccal two.
                palatal = _profile(v - 1, levels[4:], [2, 1.6, 0.9, 0.1, -2]) - aside
                walls = np.maximum(walls, np.minimum(palatal, v - crown))
        else:
            walls = _profile(v, levels, [*flare, neck * 0.9, neck * 0.7, 0.95, 0.15, -2]) - aside
            off_canal = aside
        self.below_edge = v - self._biting_edge()
        bore = 0.42 if self.tooth.is_molar else 0.15 * self.neck
        canal = _profile(v, [crown - 4, crown - 1, crown + root], [-0.6, bore, 0.03]) - off_canal
        return _both(walls, self.below_edge, 2.6 if self.tooth.position > 2 else 1.3), canal

    def _blob(self, u: float, v: float, across: float, down: float) -> Field:
        """1 at the centre of a ragged oval and 0 on its edge."""
        radius = np.sqrt(((self.u - u) / across) ** 2 + ((self.v - v) / down) ** 2)
        return np.asarray(1 - radius * (1 - 0.15 * self.wobble.clip(-1.5, 1.5)))

    def tissue(self) -> Field:
        """Attenuation, about 1 through the middle of a molar's dentine."""
        inside, posterior = ramp(self.depth, 0.15), self.tooth.position > 3
        bulk = _profile(self.v, [0, self.crown, self.crown + self.root], [0.95, 1, 0.5])
        if not posterior:  # Front teeth thin to a blade.
            bulk = bulk * _profile(self.v, [0, self.crown * 0.8], [0.55, 0.85])
        dentine = bulk * (1 - 0.6 * np.exp(-np.maximum(self.depth, 0) / 0.9))
        coat = 1.55 if posterior else 0.8
        cap = _profile(self.v, [1, self.crown * 0.5, self.crown], [coat * 1.25, coat * 0.85, -0.1])
        enamel = 0.46 * ramp(cap - self.depth, 0.9) * ramp(cap - 0.2, 0.4)
        enamel *= 0.55 + 0.45 * ramp(self.depth - 0.3, 0.6)
        enamel += 0.24 * ramp(self.crown * 0.65 - self.v, self.crown * 0.6)
        pulp = ramp(self.canals, 0.5)
        if self.tooth.is_molar:
            horns = np.minimum(self.u * self.u, 5) * 0.2
            height = 0.95 + horns - np.abs(self.v - self.crown)
            chamber = _both(self.neck * 0.25 - np.abs(self.u), height, 1.3)
            pulp = np.maximum(pulp * ramp(self.v - self.crown, 1), ramp(chamber, 0.7))
        return inside * (dentine * (1 - 0.42 * pulp) + enamel * (1 if posterior else 0.5))

    def socket(self) -> tuple[Field, Field]:
        """The dark periodontal space around the root, and the bright lamina dura around that."""
        space = ramp(0.16 - np.abs(self.depth + 0.13), 0.2)
        return space * (0.8 + 0.15 * self.wobble), ramp(0.18 - np.abs(self.depth + 0.52), 0.3)

    def filling(self) -> Field:
        """The share of each pixel that a restoration covers."""
        half, floor = self.width / 2, self.rng.uniform(2.7, 3.4)
        if self.tooth.filling == "crown":
            return ramp(
                np.minimum(self.depth + 0.1, self.crown - 0.3 - 0.05 * self.u**2 - self.v), 0.15
            )
        reach = half * self.rng.uniform(0.45, 0.65)
        cavity = _both(reach - np.abs(self.u), floor - self.v, 2)
        if self.tooth.filling == "proximal":
            box = _both(self.u * self.side - half * 0.42, self.crown * 0.56 - self.v, 1.2)
            cavity = -_both(-cavity, -box, 1)
        cavity = _both(cavity + 0.16 * self.wobble, self.below_edge - 0.25, 0.5)
        return ramp(np.minimum(cavity, self.depth), 0.15)

    def root_filling(self) -> Field:
        return ramp(np.minimum(self.canals + 0.12, self.v - self.crown + 1), 0.25)

    def lesion(self) -> Field:
        """The share of mineral lost at each pixel."""
        half, size = self.width / 2, self.rng.uniform(0.85, 1.15) * (self.width / 9) ** 0.4
        # Proximal decay starts just below the contact point, as a wedge that points inwards.
        level, inward = self.crown * self.rng.uniform(0.42, 0.52), half - self.u * self.side
        wedge = 1.3 * size - 0.7 * inward - np.abs(self.v - level) + 0.1 * self.wobble
        match self.tooth.lesion:
            case "enamel":
                parts = [ramp(np.minimum(wedge, 1.55 - inward), 0.7)]
            case "proximal":  # At the dentine it spreads out under the enamel.
                spread = self._blob(self.side * (half - 1.7), level + 0.4, 1.5 * size, 1.9 * size)
                parts = [ramp(wedge + 0.4, 0.7), ramp(spread, 0.8)]
            case "occlusal":
                u = self.rng.normal(0, 0.5)
                spread = self._blob(u, 3.4, 0.46 * half * size, 1.5 * size)
                parts = [ramp(spread, 0.6), 0.8 * ramp(self._blob(u, 1.6, 0.6, 1.5), 0.8)]
            case _:  # Under the floor of a proximal filling.
                u, v = self.side * (half - 1.9), self.crown * 0.56 + 0.8
                parts = [ramp(self._blob(u, v, 2 * size, 1.6 * size), 0.6)]
        return reduce(np.maximum, parts) * ramp(self.depth + 0.1, 0.15)
