"""The sizes of permanent teeth and their places in the jaws, in millimetres.

The origin is between the central incisors; x runs to the patient's left and y downwards.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.random import Generator

from cariesight.core.boxes import Floats

Lesion: TypeAlias = Literal["enamel", "proximal", "occlusal", "secondary"]
Filling: TypeAlias = Literal["occlusal", "proximal", "crown"]


class _Form(NamedTuple):
    width: float
    crown: float
    root: float
    neck: float
    """Width where crown meets root."""


# From the central incisor to the third molar.
_UPPER = (
    _Form(8.5, 10.0, 13.0, 6.4),
    _Form(6.4, 8.8, 12.8, 4.6),
    _Form(7.5, 9.8, 16.0, 5.5),
    _Form(7.0, 8.0, 13.5, 5.0),
    _Form(6.8, 7.6, 13.8, 4.9),
    _Form(10.5, 7.4, 12.5, 8.0),
    _Form(9.6, 7.2, 12.0, 7.4),
    _Form(8.6, 6.8, 10.5, 6.6),
)
_LOWER = (
    _Form(5.0, 8.2, 11.5, 3.5),
    _Form(5.5, 8.5, 12.5, 3.8),
    _Form(6.7, 9.8, 15.0, 5.2),
    _Form(7.0, 8.0, 14.0, 4.9),
    _Form(7.2, 7.7, 14.5, 5.1),
    _Form(11.3, 7.3, 13.8, 8.9),
    _Form(10.7, 7.1, 13.0, 8.5),
    _Form(10.2, 6.8, 11.0, 8.0),
)


@dataclass(slots=True, eq=False)
class Tooth:
    """A tooth with its own frame: u from its axis towards distal, v from its tip to its apex."""

    position: int
    """FDI's second digit."""
    upper: bool
    form: _Form
    frame: Floats
    """(3, 3), from (u, v, 1) to the jaws' (x, y, 1)."""
    missing: bool = False
    lesion: Lesion | None = None
    """A secondary lesion needs a proximal filling to lie under."""
    filling: Filling | None = None

    @property
    def is_molar(self) -> bool:
        return self.position >= 6

    def point(self, u: float, v: float) -> Floats:
        return np.asarray(self.frame[:2] @ (u, v, 1))


@dataclass(frozen=True, slots=True)
class Bite:
    """How one patient's teeth meet, as the film sees them."""

    smile: float
    """How far the occlusal plane has risen at the last molar."""
    gap: float
    lean: float
    """Degrees by which the last lower molar's roots trail behind its crown."""
    recession: float
    """From the teeth's necks to the crest of the bone."""

    def quadrant(self, rng: Generator, *, upper: bool, side: int, count: int = 8) -> list[Tooth]:
        """Teeth in contact, from the midline backwards. Side 1 is the patient's left."""
        teeth, reached, down = [], 0.0, -1 if upper else 1
        for position, usual in enumerate((_UPPER if upper else _LOWER)[:count], start=1):
            form = _Form(*(usual * rng.normal(1, [0.02, 0.03, 0.06, 0.03])).tolist())
            x = reached + form.width / 2
            rise = (x / 60) ** 2
            trail = 3 * math.sin(x / 12) - 5 * rise if upper else self.lean * (x / 60) ** 1.2
            turn = math.radians(trail + rng.normal(0, 5 if position == 8 else 1.8))
            cos, sin = math.cos(turn), math.sin(turn)
            y = down * (self.gap / 2 + rng.normal(0, 0.2)) - self.smile * rise
            # A leaning tooth touches its neighbours at its widest, some way below its tip.
            frame = [[side * cos, side * sin, side * (x - 2.5 * sin)], [-down * sin, down * cos, y]]
            teeth.append(Tooth(position, upper, form, np.array([*frame, [0, 0, 1]])))
            reached += form.width * rng.uniform(0.96, 1)
        return teeth

    def crest(self, quadrant: list[Tooth]) -> Floats:
        """Points on the edge of the bone, which sinks where a tooth was lost."""
        return np.array(
            [
                tooth.point(u, tooth.form.crown + self.recession + tooth.missing)
                for tooth in quadrant
                for u in (-tooth.form.width / 4, tooth.form.width / 4)
            ]
        )
