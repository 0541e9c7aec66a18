"""Altered copies that show the locator what its data lacks: other framings, and near misses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.random import Generator

from cariesight.core import boxes
from cariesight.core.boxes import Floats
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


def beside_the_teeth(marked: Marked, random: Generator) -> Marked:
    """Bone without teeth stands in for radiographs of the rest of the body."""
    windows = np.tile(marked.frame, (4, 1))
    windows[range(4), [2, 3, 0, 1]] = marked.region
    roomier = max(random.permutation(windows)[:2], key=lambda window: boxes.sides(window).min())
    return Marked(marked.picture.crop(boxes.as_box(roomier)))


def cut_close(marked: Marked, random: Generator) -> Marked:
    window = np.rint(marked.region + random.uniform(0, 0.7, 4) * (marked.frame - marked.region))
    region = marked.region - np.tile(window[:2], 2)
    return Marked(marked.picture.crop(boxes.as_box(window)), marked.kind, region)


def without_corners(marked: Marked, random: Generator) -> Marked:
    """Not every sensor has round corners, and they are held any way up."""
    inset = random.uniform(0.04, 0.22, 4) * np.tile(marked.picture.size, 2) * (1, 1, -1, -1)
    inner = marked.picture.crop(boxes.as_box(marked.frame + inset))
    turned = Marked(inner.rotate(90 * int(random.integers(4)), expand=True), marked.kind)
    return turned._replace(region=turned.frame)


def amid_clutter(marked: Marked, random: Generator) -> Marked:
    """A screenshot of a viewer."""
    size = np.rint(marked.picture.size * random.uniform((1.05, 1.2), (1.6, 2))).astype(int)
    clutter = PIL.Image.fromarray(draw_non_dental(int(random.integers(2**31))).pixels)
    screen = clutter.convert("RGB").resize(tuple(size))
    corner = random.integers(size - marked.picture.size)
    screen.paste(marked.picture, corner.tolist())
    return Marked(screen, marked.kind, marked.region + np.tile(corner, 2))


def grey(marked: Marked, random: Generator) -> Marked:
    """Grey must not mean radiograph."""
    return Marked(marked.picture.convert("L"))


ALTERATIONS: dict[str | None, list[Callable[[Marked, Generator], Marked | None]]] = {
    "panoramic": [inverted, on_its_side, beside_the_teeth, cut_close, amid_clutter],
    "intraoral": [without_corners],
    "photo": [unchanged],
    None: [grey, grey, unchanged, unchanged, unchanged],
}


def altered(marked: Marked, random: Generator) -> Marked | None:
    choices = ALTERATIONS[marked.kind]
    return choices[random.integers(len(choices))](marked, random)
