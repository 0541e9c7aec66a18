"""What a panoramic radiograph shows besides the teeth.

Outlines are the patient's left half, in millimetres from where the central incisors meet.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.datasets.drawn.film import Film
from cariesight.datasets.drawn.texture import Field, ramp


class _Shadow(NamedTuple):
    density: float
    """Negative for air."""
    blur: float
    line: float
    """The width of a thin wall seen edge on; 0 fills the outline."""
    outline: str
    """Points as x,y. One on the midline joins the two halves."""


_LOWER_BORDER = "0,34 20,33 42,27.5 60,19 72,13 84,11 89,0"
_RAMUS = (
    "88.5,-12 90,-25 93,-33 96,-41 93,-48 86,-47.5 83.5,-42 84.5,-35 80,-29 74,-28 69,-35 "
    "65,-41 64,-32 66.5,-20 67.5,-10 66,-3"
)
_TUBEROSITY = "64,-19 66,-26 62,-35 40,-37 15,-37 0,-37"
_SINUS = (
    "21,-40 22,-32 30,-24 42,-20.5 54,-25 61,-33 60,-46 57,-56 46,-52 34,-54 24,-54 20,-47 21,-40"
)
_CANAL = "78,-21 76,-10 70,3 58,13 42,20.5 29,24 24,22"
_ORBIT = "23,-70 24,-61 33,-54 45,-54 53,-61 54,-70"

_SHADOWS = {
    "face": _Shadow(0.13, 3, 0, "0,-80 120,-80 120,-80 120,12 120,12 75,12 50,16 25,26 0,28"),
    "midface": _Shadow(0.07, 5, 0, "0,-90 60,-90 62,-60 58,-32 30,-32 0,-40"),
    "submandibular fossa": _Shadow(-0.085, 3.5, 0, "12,19 30,15 55,9 66,8 58,17 38,26 14,29 12,19"),
    "cheek and tongue": _Shadow(0.1, 6, 0, "28,-8 40,-34 80,-36 92,-20 92,6 60,6 40,4 28,-8"),
    "soft palate": _Shadow(0.06, 0.9, 0, "45,-35 70,-38 88,-31 99,-21 94,-17 78,-27 60,-31 45,-35"),
    "ghost of the far ramus": _Shadow(
        0.08, 1.2, 0, "45,-30 70,-42 125,-45 125,8 110,11 70,10 48,6 45,-30"
    ),
    "air between the lips": _Shadow(-0.13, 2.6, 0, "0,-6 20,-6 38,-4 20,5 0,5"),
    "air over the tongue": _Shadow(-0.06, 1.4, 3.5, "0,-27 25,-28 55,-29 76,-24 87,-10 91,10"),
    "pharynx": _Shadow(-0.12, 1.6, 0, "68,-42 80,-45 92,-38 99,-24 98,5 93,4 93,-22 82,-35 68,-42"),
    "ghost of the spine": _Shadow(0.17, 3.6, 0, "0,-34 7,-32 7,-8 8,20 11,60 0,60"),
    "spine": _Shadow(0.2, 1.6, 0, "102,-50 101,-25 103,0 101,22 104,50 130,50 130,-50"),
    "ear lobe": _Shadow(0.07, 0.6, 0, "104,-42 95,-36 92,-24 95,-16 102,-19 105,-30"),
    "skull base": _Shadow(
        0.3, 1.5, 0, "60,-75 62,-58 74,-53 80,-46 84,-51 93,-53 98,-45 104,-36 125,-40 125,-80"
    ),
    "articular fossa": _Shadow(0.11, 0.55, 1, "62,-54 72,-51 80,-44.5 84,-49 90,-52 96,-48 98,-42"),
    "zygomatic arch": _Shadow(
        0.11, 0.7, 0, "47,-54 46,-38 54,-35 64,-42 74,-46 81,-45 80,-52 66,-53 58,-62 47,-54"
    ),
    "zygomatic process": _Shadow(0.16, 0.4, 0.9, "50,-66 50,-52 49.5,-40 46,-34 41,-35"),
    "pterygoid plate": _Shadow(0.07, 0.6, 0, "62,-52 66,-46 71,-34 73,-27 66,-27 61,-34 62,-52"),
    "pterygomaxillary fissure": _Shadow(0.11, 0.35, 0.6, "66,-64 65,-54 62,-44 61.5,-35"),
    "sinus": _Shadow(-0.075, 1.3, 0, _SINUS),
    "sinus wall": _Shadow(0.05, 0.35, 0.5, _SINUS),
    "sinus floor": _Shadow(0.07, 0.28, 0.5, "21,-40 22,-32 30,-24 42,-20.5 54,-25 61,-33"),
    "orbit": _Shadow(-0.09, 2, 0, _ORBIT),
    "orbital rim": _Shadow(0.13, 0.7, 1.4, _ORBIT),
    "nasal cavity": _Shadow(-0.12, 1.4, 0, "2,-70 1.5,-50 2,-38 9,-35.5 17,-38 18,-50 13,-70"),
    "inferior concha": _Shadow(0.13, 1, 0, "30,-47 18,-51 8,-51 4.5,-44 8,-39.5 20,-41 30,-47"),
    "nasal wall": _Shadow(0.09, 0.4, 0.7, "14,-68 18,-54 19,-42 15,-35 6,-34.5 1,-37"),
    "nasal septum": _Shadow(0.17, 0.8, 0, "0,-75 1.8,-62 1,-48 2,-38 5,-34 0,-30"),
    "nose": _Shadow(0.07, 1, 0, "0,-44 9,-42 15,-33 12,-26 0,-25"),
    "hard palate": _Shadow(0.13, 0.55, 1.4, "0,-34 14,-33 30,-35.5 48,-36 64,-35"),
    "ghost of the palate": _Shadow(0.1, 0.9, 2, "12,-38 30,-40 50,-40.5 70,-39"),
    "oblique ridge": _Shadow(0.07, 0.8, 1.8, "66,-30 68,-16 68.5,-6 63,2 52,8"),
    "canal walls": _Shadow(0.04, 0.3, 3.6, _CANAL),
    "canal": _Shadow(-0.055, 0.3, 2.4, _CANAL),
    "mental foramen": _Shadow(-0.05, 0.5, 0, "23,22 23,20 26.5,20 26.5,23.5 23,23.5 23,22"),
    "hyoid": _Shadow(0.06, 0.9, 0, "56,30 62,25 76,24 94,19 95,21 78,27.5 66,29 60,36 56,30"),
}


def _points(outline: str) -> Floats:
    return np.array([point.split(",") for point in outline.split()], float)


def _whole(right: Floats, left: Floats) -> Floats:
    return np.concatenate([right[::-1], left])


def draw_skull(
    film: Film, upper_crests: Sequence[Floats], lower_crests: Sequence[Floats]
) -> tuple[Field, Field]:
    """The backdrop and the jaws' spongy bone, both coarse. Crests are right, then left."""
    rng, mottle = film.rng, film.mottle
    phases = rng.uniform(0, 2 * np.pi, (2, 2))

    def halves(outline: str) -> list[Floats]:
        """Right and left, bent by this patient's build, so that no two skulls or sides agree."""
        points = _points(outline)
        mirrored = [points * (side, 1) for side in (-1, 1)]
        return [
            half + 0.9 * np.sin(half[..., None] / (17, 23) + phases).sum(1) for half in mirrored
        ]

    def jaw(outline: str, crests: Sequence[Floats], backwards: bool) -> Floats:
        rims = [half[::-1] if backwards else half for half in halves(outline)]
        right, left = (
            np.concatenate([rim, crest[::-1]]) for rim, crest in zip(rims, crests, strict=True)
        )
        return np.concatenate([left[::-1], right])

    backdrop = np.full(film.coarse_size[::-1], 0.025, np.float32)
    walls = 1 + 0.3 * mottle(7, 5)
    for density, blur, line, outline in _SHADOWS.values():
        parts = halves(outline)
        shape = film.shape([_whole(*parts)] if outline.startswith("0,") else parts, blur, line)
        backdrop += density * rng.uniform(0.75, 1.25) * (shape * walls if line else shape)

    lower = jaw(f"{_LOWER_BORDER} {_RAMUS}", lower_crests, backwards=False)
    mandible = film.shape([lower], 0.25)
    maxilla = film.shape([jaw(_TUBEROSITY, upper_crests, backwards=True)], 0.5)
    maxilla *= 1 - 0.45 * film.shape(halves(_SINUS), 0.6)
    # Bone thins towards the crests, and in the coronoid process.
    thin = film.shape([*upper_crests, *lower_crests], 1.3, 3.5) * 0.7
    thin += film.shape(halves("62,-48 84,-36 76,-24 62,-12 58,-30"), 2.5) * 0.65
    mandible *= 1 - thin
    cortex = film.shape([_whole(*halves(_LOWER_BORDER))], 0.5, 6.5)
    backdrop += mandible * (0.11 * cortex + 0.1 * (1 - film.shape([lower], 1)) * (1 - thin))
    # The turning beam smears whatever lies outside its focal trough into level streaks.
    midface = film.shape([_whole(*halves("0,-90 200,-90 200,-28 100,-28 0,-28"))], 4)
    backdrop += midface * (0.016 * mottle(22, 1.3) + 0.02 * mottle(5, 4) + 0.007 * mottle(1.8, 2.2))
    backdrop += midface * 0.03 * ramp(0.15 - np.abs(mottle(11, 9)), 0.5) * walls
    backdrop *= 1 + 0.07 * mottle(16, 14) + 0.035 * mottle(4, 90)
    return backdrop, (0.14 * mandible + 0.12 * maxilla * (1 - thin)) * (1 + 0.12 * mottle(6, 5))
