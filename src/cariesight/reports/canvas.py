"""Drawing boxes and words on a picture without hiding what they point at."""

from collections.abc import Sequence

import numpy as np
import PIL.Image
from PIL import ImageDraw

from cariesight.core import boxes
from cariesight.core.boxes import Bools, Box, Floats, Size
from cariesight.core.findings import Outline
from cariesight.core.warp import Warp
from cariesight.reports.tags import Pen, place_tags, stamp

OUTWARDS = np.array([-1.0, -1.0, 1.0, 1.0])
"""Added to a box, grows it by one on each side."""
_BLACK = Pen("black")
_NUMBER = Pen("#202020")
_CROWN_SHARE = 0.4


def shown_by(crop: Warp, view: PIL.Image.Image) -> PIL.Image.Image:
    """What a crop shows of an image, given a view of it at any size. Beyond its edge is black."""
    target = (0, 0, *crop.target)
    filled = boxes.clip(crop.boxes(np.array([0.0, 0.0, *crop.source])), target).round()
    x0, y0, x1, y1 = map(int, filled)
    picture = PIL.Image.new(view.mode, crop.target)
    if x0 < x1 and y0 < y1:
        to_view = crop.inverse().then(Warp.crop(crop.source, (0, 0, *crop.source), view.size))
        window = boxes.as_box(boxes.clip(to_view.boxes(filled), (0, 0, *view.size)))
        part = view.resize((x1 - x0, y1 - y0), PIL.Image.Resampling.BILINEAR, window, 1.5)
        picture.paste(part, (x0, y0))
    return picture


class Canvas:
    """A picture of an image, or of a window of it, that is drawn on in the image's coordinates."""

    def __init__(
        self, view: PIL.Image.Image, size: Size, width: int, window: Box | None = None
    ) -> None:
        x0, y0, x1, y1 = window = window or (0, 0, *size)
        height = max(1, round(width * (y1 - y0) / (x1 - x0)))
        self._warp = Warp.crop(size, window, (width, height))
        self.picture = shown_by(self._warp, view).convert("RGB")
        self._draw = ImageDraw.Draw(self.picture)
        self._text_size = max(12, round(max(width, height) / 70))
        self._stroke = max(2, round(max(width, height) / 450))
        self._kept_clear = np.empty((0, 4))
        self._words: list[tuple[PIL.Image.Image, Floats]] = []

    def number(self, teeth: Floats, upper: Bools, texts: Sequence[str]) -> None:
        """Have `mark` write each text past its tooth's root, and keep tags off it and the crown."""
        words = [stamp(text, self._text_size * 3 // 4, _NUMBER, framed=False) for text in texts]
        extents = np.array([word.size for word in words], float).reshape(-1, 2)
        x0, y0, x1, y1 = self._warp.boxes(teeth).T
        rootwards, tips = np.where(upper, -1, 1), np.where(upper, y0, y1)
        centres = np.c_[(x0 + x1) / 2, tips + rootwards * extents[:, 1] * 0.7]
        for row in range(1, len(words)):
            if (np.abs(centres[:row] - centres[row]) < extents[row] + 2).all(axis=1).any():
                centres[row, 1] += rootwards[row] * extents[row, 1] * 1.5
        places = boxes.around_within(centres, extents, (0, 0, *self.picture.size))
        self._words = list(zip(words, places, strict=True))
        roots = (y1 - y0) * (1 - _CROWN_SHARE)
        crowns = np.c_[x0, y0 + roots * upper, x1, y1 - roots * ~upper]
        self._kept_clear = np.vstack([places, crowns])

    def mark(
        self,
        marked: Floats,
        pens: Sequence[Pen],
        tags: Sequence[str],
        outlines: Sequence[Outline] = (),
    ) -> None:
        """Frame each box from outside, and tag it where that hides no box. The first is on top.

        An outline that is not empty is drawn in place of its box.
        """
        whole = np.array([0.0, 0.0, *self.picture.size])
        moved = self._warp.boxes(marked)
        rows = np.flatnonzero(boxes.intersections(moved + OUTWARDS, whole)).tolist()
        frames = boxes.clip(moved, boxes.as_box(whole + OUTWARDS)).round()
        frames += OUTWARDS * (self._stroke + 1)
        tagged = [row for row in rows if tags[row]]
        stamps = [stamp(tags[row], self._text_size, pens[row]) for row in tagged]
        extents = np.array([each.size for each in stamps], float).reshape(-1, 2)
        untagged = frames[[row for row in rows if not tags[row]]]
        places = place_tags(frames[tagged], extents, self.picture.size, untagged, self._kept_clear)
        polygons = {row: list(map(self._warp.points, each)) for row, each in enumerate(outlines)}
        for row, place in zip(tagged, places, strict=True):
            start = boxes.centres(place)
            end = np.clip(start, frames[row, :2], frames[row, 2:])
            if polygons.get(row):
                corners = np.concatenate(polygons[row])
                end = corners[np.hypot(*(corners - start).T).argmin()]
            self._draw.line([*start, *end], pens[row].colour, self._stroke // 2)
        for row in reversed(rows):
            for polygon in polygons.get(row, ()):
                self._trace(polygon, pens[row])
            if not polygons.get(row):
                self._frame(frames[row], pens[row])
        for each, place in [*self._words, *zip(stamps, places, strict=True)]:
            self.picture.paste(each, (round(place[0]), round(place[1])))

    def banner(self, text: str, pen: Pen) -> None:
        """Large words on a band across the top."""
        words = stamp(text, max(12, self.picture.width // 22), pen, framed=False)
        self._draw.rectangle((0, 0, self.picture.width, words.height), pen.colour)
        self.picture.paste(words, ((self.picture.width - words.width) // 2, 0))

    def captioned(
        self, caption: str, key: Sequence[tuple[str, Pen]] = (), *, sides: str = ""
    ) -> PIL.Image.Image:
        """The picture above a strip that holds the key's entries and the caption, wrapped.

        `sides`, RL or LR, go at the strip's ends, where they cannot cover a radiograph's own.
        """
        width, height = self.picture.size
        size, gap = self._text_size, self._text_size // 3
        letters = [stamp(letter, 2 * size, _BLACK) for letter in sides]
        margin = max((letter.width + 2 * gap for letter in letters), default=gap)
        stamps = [stamp(text, size, pen) for text, pen in key]
        stamps += [stamp(word, size, _BLACK, framed=False) for word in caption.split()]
        x, y, bottom, places = margin, height + gap, height, []
        for each in stamps:
            if x > margin and x + each.width > width - margin:
                x, y = margin, bottom + 1
            places.append((x, y))
            x, bottom = x + each.width + gap, y + each.height
        for letter, at_right in zip(letters, (False, True), strict=False):
            places.append(((width - letter.width) * at_right, height + gap))
            bottom = max(bottom, height + gap + letter.height)
        sheet = self.picture.crop((0, 0, width, bottom + gap))
        for each, place in zip([*stamps, *letters], places, strict=True):
            sheet.paste(each, place)
        return sheet

    def _trace(self, polygon: Floats, pen: Pen) -> None:
        """Thinner than a frame, since it lies on the edge that the reader wants to see."""
        ring, stroke = np.vstack([polygon, polygon[:1]]), self._stroke // 2 + (not pen.dashed)
        self._draw.line(ring.ravel().tolist(), pen.ink, stroke if pen.dashed else stroke + 2)
        pieces = [ring.ravel().tolist()]
        if pen.dashed:
            along = np.r_[0, np.hypot(*np.diff(ring, axis=0).T).cumsum()]
            ends = np.array(_dashes(0, along[-1], 2 * self._stroke))
            points = np.stack([np.interp(ends, along, axis) for axis in ring.T], axis=-1)
            pieces = points.reshape(-1, 4).tolist()
        for piece in pieces:
            self._draw.line(piece, pen.colour, stroke)

    def _frame(self, frame: Floats, pen: Pen) -> None:
        x0, y0, x1, y1 = frame.tolist()
        if not pen.dashed:
            self._draw.rectangle((x0 - 1, y0 - 1, x1, y1), None, pen.ink, self._stroke + 2)
            self._draw.rectangle((x0, y0, x1 - 1, y1 - 1), None, pen.colour, self._stroke)
            return
        stroke, dash = self._stroke // 2 + 1, 2 * self._stroke
        self._draw.rectangle((x0, y0, x1 - 1, y1 - 1), None, pen.ink, stroke)
        for left, right in _dashes(x0, x1, dash):
            for y in (y0, y1 - stroke):
                self._draw.rectangle((left, y, right, y + stroke - 1), pen.colour)
        for top, bottom in _dashes(y0, y1, dash):
            for x in (x0, x1 - stroke):
                self._draw.rectangle((x, top, x + stroke - 1, bottom), pen.colour)


def _dashes(start: float, end: float, length: int) -> list[tuple[float, float]]:
    """Dashes of about this length, with gaps of half of it, and one at each end."""
    count = max(1, round((end - start) / (1.5 * length)))
    step = (end - start - 1) / (3 * count - 1)
    return [(start + 3 * i * step, start + (3 * i + 2) * step) for i in range(count)]
