"""A panoramic phantom with lesions and restorations."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.boxes import Box
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.datasets.drawn.anatomy import Bite, Tooth
from cariesight.datasets.drawn.film import Film
from cariesight.datasets.drawn.skull import draw_skull

CLASSES = ("caries", "restoration")
_SIZE = (2000, 1000)


@dataclass(frozen=True, slots=True)
class DrawnPanoramic:
    image: Image
    findings: Findings
    region: Box
    """The hull of the teeth."""


def _give_history(rng: Generator, teeth: list[Tooth]) -> None:
    """Decay, fill and extract some back teeth, leaving at least 28."""
    back = [teeth[i] for i in rng.permutation(len(teeth)) if 4 <= teeth[i].position <= 7]
    for _ in range(rng.integers(2, 5)):
        tooth, chance = back.pop(), rng.random()
        if chance < 0.25:
            tooth.lesion, tooth.filling = "secondary", "proximal"
        else:
            tooth.lesion = "occlusal" if tooth.is_molar and chance < 0.6 else "proximal"
    for _ in range(rng.integers(2, 5)):
        tooth, chance = back.pop(), rng.random()
        occlusal = tooth.is_molar and chance < 0.7
        tooth.filling = "crown" if chance < 0.15 else "occlusal" if occlusal else "proximal"
    back.pop().missing = len(teeth) > 28 and rng.random() < 0.35


def draw_panoramic(seed: int) -> DrawnPanoramic:
    """An 8-bit phantom of 2000 x 1000 with two to four lesions, marked as synthetic."""
    rng = np.random.default_rng(seed)
    centre, zoom = rng.normal([0, -10.5], 1.2), rng.uniform(9.2, 9.9, 2)
    film = Film(rng, Warp.about(_SIZE, centre, zoom, rng.normal(0, 0.7), _SIZE))
    bite = Bite(*rng.uniform([5.5, 1.5, 18, 0.8], [9.5, 3, 27, 2]).tolist())
    wisdom = rng.choice([0.1, 0.8, 1])
    quadrants = [
        bite.quadrant(rng, upper=upper, side=side) for upper in (True, False) for side in (-1, 1)
    ]
    for quadrant in quadrants:
        quadrant[-1].missing = rng.random() > wisdom
    teeth = [tooth for quadrant in quadrants for tooth in quadrant if not tooth.missing]
    _give_history(rng, teeth)

    extents = [film.add(tooth, decay=rng.uniform(0.68, 0.85)) for tooth in teeth]
    crests = [bite.crest(quadrant) for quadrant in quadrants]
    attenuation = film.attenuation(*draw_skull(film, crests[:2], crests[2:]), teeth=0.3)
    marked = [("caries", each.lesion) for each in extents if each.lesion]
    marked += [("restoration", each.filling) for each in extents if each.filling]
    return DrawnPanoramic(
        film.developed(attenuation, blur=0.14, grain=0.013, sided=True),
        film.findings(marked, CLASSES, margin=0.65),
        boxes.hull(np.array([each.tooth for each in extents if each.tooth])),
    )
