"""Findings drawn on a picture."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import PIL.Image
from PIL import ImageColor, ImageDraw, ImageFont

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats, Size
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.imaging.display import viewable
from cariesight.reports.tags import place_tags
from cariesight.reports.wording import is_context

# After Okabe and Ito, whose colours stay apart under colour blindness. In grey print, lesions are
# light and solid, and the rest dark and dashed.
_LESION_COLOURS = ("#f0e442", "#e69f00", "#e8a6cb", "#5fdcb4", "#ffffff")
_CONTEXT_COLOURS = ("#0072b2", "#007a59", "#7a4fa3")
_LONGEST_TAG = 28


@dataclass(frozen=True, slots=True)
class Pen:
    colour: str
    dashed: bool = False

    @property
    def ink(self) -> str:
        """The colour of text on this one, and of the edge that sets a line off from the picture."""
        return "black" if ImageColor.getcolor(self.colour, "L") > 128 else "white"  # type: ignore[operator]


def class_pens(classes: Sequence[str]) -> dict[str, Pen]:
    """Each class's pen, the same wherever the same classes are drawn."""
    pens = {}
    for dashed, colours in ((False, _LESION_COLOURS), (True, _CONTEXT_COLOURS)):
        names = [name for name in classes if is_context(name) == dashed]
        pens |= {name: Pen(colours[i % len(colours)], dashed) for i, name in enumerate(names)}
    return pens


def draw_findings(
    image: Image,
    findings: Findings,
    *,
    width: int,
    window: Box | None = None,
    colour: str | Sequence[str] | None = None,
    caption: str | None = None,
    tags: Sequence[str] | None = None,
) -> PIL.Image.Image:
    """An RGB picture, `width` pixels wide, of the image or a window of it, with its findings.

    `colour` is one for all findings or one for each; by default each class has its own. `tags`
    has a text for each finding, which may be empty; by default it is the class and score, except
    on a thumbnail. A caption adds a strip below the picture.
    """
    canvas = Canvas(viewable(image), image.size, width, window)
    if colour is None:
        by_class = class_pens(findings.classes)
        pens = [by_class[name] for name in findings.names]
    else:
        colours = [colour] * len(findings) if isinstance(colour, str) else colour
        pens = [Pen(each) for each in colours]
    if tags is None:
        tags = findings.names
        if findings.scores is not None:
            tags = [f"{tag} {score:.2f}" for tag, score in zip(tags, findings.scores, strict=True)]
        if width < 480:
            tags = [""] * len(findings)
    canvas.mark(findings.boxes, pens, tags)
    return canvas.picture if caption is None else canvas.captioned(caption)


def enlarged(view: PIL.Image.Image, size: Size, warp: Warp) -> PIL.Image.Image:
    """What a crop shows of an image of `size`, whose view may be smaller. Outside it is black."""
    window = np.array(warp.window) * np.tile(np.divide(view.size, size), 2)
    if (window[:2] < 0).any() or (window[2:] > view.size).any():
        outer = np.concatenate([np.floor(window[:2]), np.ceil(window[2:])])
        view, window = view.crop(boxes.as_box(outer)), window - np.tile(outer[:2], 2)
    resample = PIL.Image.Resampling.BILINEAR
    return view.resize(warp.target, resample, boxes.as_box(window), reducing_gap=1.5)


class Canvas:
    """A picture to draw on, in the coordinates of the original image."""

    def __init__(
        self, view: PIL.Image.Image, size: Size, width: int, window: Box | None = None
    ) -> None:
        x0, y0, x1, y1 = window = window or (0, 0, *size)
        height = max(1, round(width * (y1 - y0) / (x1 - x0)))
        self._warp = Warp.crop(size, window, (width, height))
        self.picture = enlarged(view, size, self._warp).convert("RGB")
        self._draw = ImageDraw.Draw(self.picture)
        self._text_size = max(12, round(max(width, height) / 70))
        self._stroke = max(2, round(max(width, height) / 550))
        self._keep_clear = np.empty((0, 4))

    def mark(self, marked: Floats, pens: Sequence[Pen], tags: Sequence[str]) -> None:
        """Frame each box from outside, and tag it where that hides no box. The first is on top."""
        moved = self._warp.boxes(marked)
        shown = boxes.intersections(moved + np.array([-1, -1, 1, 1]), self._frame) > 0
        frames = boxes.clip(moved, boxes.as_box(self._frame + np.array([-9, -9, 9, 9])))
        frames = frames.round() + np.array([-1, -1, 1, 1]) * (self._stroke + 1)
        rows = np.flatnonzero(shown).tolist()
        tagged = [row for row in rows if tags[row]]
        stamps = [_stamp(_shortened(tags[row]), self._text_size, pens[row]) for row in tagged]
        extents = np.array([stamp.size for stamp in stamps], float).reshape(-1, 2)
        untagged = frames[[row for row in rows if not tags[row]]]
        keep_clear = np.concatenate([self._keep_clear, untagged])
        places = place_tags(frames[tagged], extents, self.picture.size, keep_clear)
        for row, place in zip(tagged, places, strict=True):
            start = boxes.centres(place)
            end = np.clip(start, frames[row, :2], frames[row, 2:])
            self._draw.line([*start, *end], pens[row].colour, self._stroke - 1)
        for row in reversed(rows):
            self._outline(frames[row], pens[row])
        for stamp, place in zip(stamps, places, strict=True):
            self.picture.paste(stamp, (round(place[0]), round(place[1])))

    def corner_letters(self, left: str, right: str) -> None:
        """Large letters in the lower corners. Tags that are drawn later keep clear of them."""
        width, height = self.picture.size
        for letter, at_right in ((left, False), (right, True)):
            stamp = _stamp(letter, 2 * self._text_size, Pen("black"))
            x, y = (width - stamp.width) * at_right, height - stamp.height
            self.picture.paste(stamp, (x, y))
            self._keep_clear = np.vstack([self._keep_clear, (x, y, x + stamp.width, height)])

    def captioned(self, caption: str, key: Sequence[tuple[str, Pen]] = ()) -> PIL.Image.Image:
        """The picture above a strip with the key's coloured entries and the caption, wrapped."""
        entries = [(_shortened(text), pen) for text, pen in key]
        width, height = self.picture.size
        size, gap = self._text_size, self._text_size // 3
        stamps = [_stamp(text, size, pen) for text, pen in entries]
        stamps += [_word(word, size) for word in caption.split()]
        x, y, line, places = gap, height + gap, _stamp("", size, Pen("black")).height, []
        for stamp in stamps:
            if x > gap and x + stamp.width > width:
                x, y = gap, y + line
            places.append((x, y))
            x += stamp.width + gap * (2 if len(places) <= len(key) else 1)
        sheet = self.picture.crop((0, 0, width, y + line + gap))
        for stamp, place in zip(stamps, places, strict=True):
            sheet.paste(stamp, place)
        return sheet

    def banner(self, text: str, pen: Pen) -> None:
        """Large words on a band across the top."""
        stamp = _stamp(text, max(12, self.picture.width // 22), pen, edge=False)
        self._draw.rectangle((0, 0, self.picture.width, stamp.height), pen.colour)
        self.picture.paste(stamp, ((self.picture.width - stamp.width) // 2, 0))

    @property
    def _frame(self) -> Floats:
        return np.array([0, 0, *self.picture.size], float)

    def _outline(self, frame: Floats, pen: Pen) -> None:
        x0, y0, x1, y1 = frame.tolist()
        stroke = self._stroke
        if not pen.dashed:
            self._draw.rectangle((x0 - 1, y0 - 1, x1, y1), None, pen.ink, stroke + 2)
            self._draw.rectangle((x0, y0, x1 - 1, y1 - 1), None, pen.colour, stroke)
            return
        self._draw.rectangle((x0, y0, x1 - 1, y1 - 1), None, pen.ink, stroke)
        for left, right in _dashes(x0, x1, 3 * stroke):
            for y in (y0, y1 - stroke):
                self._draw.rectangle((left, y, right, y + stroke - 1), pen.colour)
        for top, bottom in _dashes(y0, y1, 3 * stroke):
            for x in (x0, x1 - stroke):
                self._draw.rectangle((x, top, x + stroke - 1, bottom), pen.colour)


def _dashes(start: float, end: float, length: int) -> list[tuple[float, float]]:
    """Dashes of about this length, with one at each end."""
    count = 2 * round((end - start) / length / 2) + 1
    step = (end - start - 1) / count
    return [(start + i * step, start + (i + 1) * step) for i in range(0, count, 2)]


def _shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_TAG else f"{text[: _LONGEST_TAG - 3]}..."


def _word(text: str, size: int) -> PIL.Image.Image:
    return _stamp(text, size, Pen("black"), edge=False)


_font = lru_cache(ImageFont.load_default)


@lru_cache(maxsize=512)
def _stamp(text: str, size: int, pen: Pen, *, edge: bool = True) -> PIL.Image.Image:
    """Text on a patch of colour. Cached, since setting type is the slowest part of drawing."""
    # Pillow's own font has little beyond ASCII: a letter reads better without its accent.
    letters = unicodedata.normalize("NFKD", text[:200])
    text = "".join(c if " " <= c <= "~" else "?" for c in letters if not unicodedata.combining(c))
    font = _font(size)
    width, height = math.ceil(font.getlength(text)) + edge * (size * 2 // 3), round(size * 1.3)
    stamp = PIL.Image.new("RGB", (width, height), pen.colour)
    draw = ImageDraw.Draw(stamp)
    draw.text((width / 2, height / 2), text, pen.ink, font, "mm", stroke_width=size / 60)
    if edge:
        draw.rectangle((0, 0, width - 1, height - 1), None, pen.ink)
    return stamp
