"""Bitewing phantoms with enamel, dentine and secondary lesions."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cariesight.core.boxes import Floats
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.datasets.drawn.anatomy import Bite, Lesion, Tooth
from cariesight.datasets.drawn.film import Film
from cariesight.datasets.drawn.texture import Field

CLASSES = ("enamel", "dentine", "secondary")
_GRADES: dict[Lesion | None, str] = {
    "enamel": "enamel",
    "proximal": "dentine",
    "occlusal": "dentine",
    "secondary": "secondary",
}
_SIZE = (640, 448)
_HEALTHY_SHARE = 0.15


@dataclass(frozen=True, slots=True)
class DrawnBitewing:
    image: Image
    findings: Findings
    contacts: Floats
    """(N, 2) points where neighbouring crowns touch: the places that invite a false mark."""


def _give_history(rng: Generator, tooth: Tooth, risk: float) -> None:
    lesions: list[Lesion] = ["enamel", "proximal", "secondary"]
    if rng.random() < risk:
        tooth.lesion = lesions[rng.integers(3)]
    chance = rng.random()
    if tooth.lesion == "proximal" and tooth.is_molar and chance < 0.25:
        tooth.lesion = "occlusal"
    elif tooth.lesion == "secondary":
        tooth.filling = "proximal"
    elif tooth.lesion is None and chance < 0.3:
        tooth.filling = "crown" if chance < 0.04 else "occlusal" if chance < 0.14 else "proximal"


def _jaw(film: Film, crest: Floats) -> Field:
    """The bone beyond a crest, out past the film's edges."""
    (x, y), far = crest[-1], np.sign(crest[0, 1]) * 90
    return film.shape([[*crest, (2 * x, y), (2 * x, far), (0, far)]], 0.3)


def draw_bitewing(seed: int, *, left: bool = True) -> DrawnBitewing:
    """An 8-bit phantom of 640 x 448 of the patient's left or right side, marked as synthetic."""
    rng, side = np.random.default_rng(seed), 1 if left else -1
    bite = Bite(*rng.uniform([2, 0, 6, 0.6], [8, 2, 20, 2.2]).tolist())
    centre = rng.uniform([32, -4.5], [44, 0]) * (side, 1)
    zoom = rng.uniform(13.5, 17.5) * rng.uniform(0.95, 1.05, 2)
    pose = Warp.about(_SIZE, centre, zoom, rng.normal(2 * side, 4), _SIZE)
    film = Film(rng, pose)
    risk = 0 if rng.random() < _HEALTHY_SHARE else rng.uniform(0.35, 0.75)

    marked, contacts, jaws = [], [], []
    for upper in (True, False):
        quadrant = bite.quadrant(rng, upper=upper, side=side)
        for tooth in quadrant:
            tooth.missing = rng.random() < (0.5 if tooth.position == 8 else 0.04)
            width, crown, *_ = tooth.form
            ends = pose.points(
                np.array([tooth.point(u, crown / 2) for u in (-width / 2, width / 2)])
            )
            # Only a crown in full view decays, so that no lesion is cut by the film's edge.
            if not tooth.missing and ((ends > 12) & (ends < np.array(_SIZE) - 12)).all():
                contacts += list(ends)
                if tooth.position > 3:
                    _give_history(rng, tooth, risk)
            if lesion := film.add(tooth, decay=rng.uniform(0.55, 0.72)).lesion:
                marked.append((_GRADES[tooth.lesion], lesion))
        jaws.append(_jaw(film, bite.crest(quadrant)))

    bone = (jaws[0] + jaws[1]) * rng.uniform(0.2, 0.36)
    soft_tissue = rng.uniform(0.04, 0.16) + 0.025 * film.mottle(14, 14)
    attenuation = film.attenuation(soft_tissue, bone, teeth=rng.uniform(0.42, 0.56))
    return DrawnBitewing(
        film.developed(attenuation, blur=0.06, grain=rng.uniform(0.008, 0.018), sided=False),
        film.findings(marked, CLASSES, margin=0.35),
        np.array(contacts).reshape(-1, 2),
    )
