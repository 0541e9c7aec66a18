"""Tags: short texts on a patch of colour, and where there is room for them."""

import math
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont

from cariesight.core import boxes
from cariesight.core.boxes import Floats, Size

# Where a tag's centre may lie from its box's centre, best first: 1 puts it just outside the box.
_DIRECTIONS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)])
_RINGS = np.arange(8)[:, None, None]
_LONGEST_TEXT = 48
_font = lru_cache(ImageFont.load_default)


@dataclass(frozen=True, slots=True)
class Pen:
    colour: str
    dashed: bool = False

    @property
    def ink(self) -> str:
        """The colour of text on this one, and of the edge that sets a line off from the picture."""
        red, green, blue = ImageColor.getrgb(self.colour)[:3]
        return "black" if 0.3 * red + 0.59 * green + 0.11 * blue > 128 else "white"


@lru_cache(maxsize=512)
def stamp(text: str, size: int, pen: Pen, *, framed: bool = True) -> PIL.Image.Image:
    """Text on the pen's colour. Setting type is slow, so the picture is shared: only paste it."""
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]}...{text[-_LONGEST_TEXT // 3 :]}"
    # Pillow's own font has little beyond ASCII: a letter reads better without its accent.
    letters = unicodedata.normalize("NFKD", text)
    text = "".join(c if " " <= c <= "~" else "?" for c in letters if not unicodedata.combining(c))
    font = _font(size)
    width, height = math.ceil(font.getlength(text)) + framed * (size * 2 // 3), round(size * 1.3)
    patch = PIL.Image.new("RGB", (width, height), pen.colour)
    draw = ImageDraw.Draw(patch)
    draw.text((width / 2, height / 2), text, pen.ink, font, "mm", stroke_width=size / 60)
    if framed:
        draw.rectangle((0, 0, width - 1, height - 1), None, pen.ink)
    return patch


def place_tags(
    marked: Floats, extents: Floats, frame: Size, untagged: Floats, keep_clear: Floats
) -> Floats:
    """A box of each extent (N, 2) inside the frame, near its marked box (N, 4).

    Tags cover no box, be it marked, `untagged` or in `keep_clear`, and no other tag; where that
    cannot be, they cover as little as they can. Earlier boxes choose first.
    """
    taken = np.concatenate([untagged, marked])
    for row, (box, extent) in enumerate(zip(marked, extents, strict=True)):
        reach = (boxes.sides(box) + extent) / 2 + _RINGS * extent[1] * 0.8
        centres = (boxes.centres(box) + _DIRECTIONS * reach).reshape(-1, 2)
        places = boxes.around_within(centres, extent, (0, 0, *frame))
        covered = boxes.intersections(places[:, None], np.vstack([taken, keep_clear])).sum(axis=1)
        # A tag that is nearer a second box, or nearly touches one, would seem to belong to it.
        centres = boxes.centres(places)[:, None]
        gaps = np.square(centres - boxes.centres(marked)).sum(axis=2)
        astray = gaps[:, row] > gaps.min(axis=1)
        roomy = boxes.around(centres, extent + extent[1] * 0.6)
        neighbours = taken[(taken != box).any(axis=1)]
        crowded = boxes.intersections(roomy, neighbours).any(axis=1)
        best = np.lexsort((crowded, astray, covered.round()))[0]
        taken = np.concatenate([taken, places[best, None]])
    return taken[len(untagged) + len(marked) :]
