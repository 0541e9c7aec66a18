"""Altered copies that show the locator what its data lacks: other framings, and near misses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.warp import Warp
from cariesight.datasets.drawn.clutter import draw_non_dental


class Marked(NamedTuple):
    picture: PIL.Image.Image
    kind: str | None = None
    """None for what must be refused."""
    region: Floats | None = None

    @property
    def frame(self) -> Floats:
        return np.array([0, 0, *self.picture.size], float)


def unchanged(marked: Marked, random: Generator) -> None:
    return None


def inverted(marked: Marked, random: Generator) -> Marked:
    """Findings on a negative would be wrong."""
    return Marked(PIL.ImageOps.invert(marked.picture))


def on_its_side(marked: Marked, random: Generator) -> Marked:
    return Marked(marked.picture.rotate(90 * int(random.integers(1, 4)), expand=True))


def turned(marked: Marked, random: Generator) -> Marked:
    """Phones and intraoral sensors are held any way up."""
    degrees = 90 * int(random.integers(1, 4))
    picture = marked.picture.rotate(-degrees, expand=True)
    middle = boxes.centres(marked.frame)
    turn = Warp.about(marked.picture.size, middle, np.ones(2), degrees, picture.size)
    return Marked(picture, marked.kind, turn.boxes(marked.region))


def beside_the_teeth(marked: Marked, random: Generator) -> Marked | None:
    """Bone stands in for other radiographs, and skin and lips for a closed mouth."""
    side = random.integers(4)
    window = marked.frame
    window[(side + 2) % 4] = marked.region[side]
    if marked.kind == "photo":  # Its box may leave out teeth at the edge.
        window[(side + 2) % 4] += 0.3 * boxes.sides(marked.region).min() * (-1 if side < 2 else 1)
    roomy = boxes.sides(window).min() >= 0.2 * min(marked.picture.size)
    return Marked(marked.picture.crop(boxes.as_box(window))) if roomy else None


def cut_close(marked: Marked, random: Generator) -> Marked:
    window = np.rint(marked.region + random.uniform(0, 0.7, 4) * (marked.frame - marked.region))
    region = marked.region - np.tile(window[:2], 2)
    return Marked(marked.picture.crop(boxes.as_box(window)), marked.kind, region)


def without_corners(marked: Marked, random: Generator) -> Marked:
    """Not every sensor has round corners."""
    inset = random.uniform(0.04, 0.22, 4) * np.tile(marked.picture.size, 2) * (1, 1, -1, -1)
    inner = Marked(marked.picture.crop(boxes.as_box(marked.frame + inset)), marked.kind)
    inner = inner._replace(region=inner.frame)
    return turned(inner, random) if random.random() < 0.75 else inner


def amid_clutter(marked: Marked, random: Generator) -> Marked:
    """A screenshot, or a mouth further from the camera."""
    size = np.rint(marked.picture.size * random.uniform((1.05, 1.2), (1.8, 2.2))).astype(int)
    clutter = PIL.Image.fromarray(draw_non_dental(int(random.integers(2**31))).pixels)
    screen = clutter.convert("RGB").resize(tuple(size))
    corner = random.integers(size - marked.picture.size)
    screen.paste(marked.picture, corner.tolist())
    return Marked(screen, marked.kind, marked.region + np.tile(corner, 2))


def grey(marked: Marked, random: Generator) -> Marked:
    """Grey must not mean radiograph."""
    return Marked(marked.picture.convert("L"))


def detail(marked: Marked, random: Generator) -> Marked:
    """Close-ups must not mean mouth."""
    extent = np.array(marked.picture.size) * random.uniform(0.4, 0.7)
    corner = random.uniform(0, marked.picture.size - extent)
    return Marked(marked.picture.crop((*corner, *(corner + extent))))


ALTERATIONS: dict[str | None, list[Callable[[Marked, Generator], Marked | None]]] = {
    "panoramic": [inverted, on_its_side, beside_the_teeth, cut_close, amid_clutter],
    "intraoral": [without_corners],
    "photo": [turned, cut_close, amid_clutter, beside_the_teeth, beside_the_teeth, unchanged],
    None: [grey, detail, detail, unchanged],
}


def altered(marked: Marked, random: Generator) -> Marked | None:
    choices = ALTERATIONS[marked.kind]
    return choices[random.integers(len(choices))](marked, random)
