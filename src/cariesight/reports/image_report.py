"""One image's result as a dentist sees it: an overlay, and a page that prints."""

from dataclasses import dataclass
from datetime import date
from itertools import groupby
from pathlib import Path

import numpy as np
import PIL.Image

from cariesight.core import boxes
from cariesight.core.boxes import Box, Size
from cariesight.core.card import ModelCard
from cariesight.core.files import write_atomically
from cariesight.core.image import Image
from cariesight.core.result import Finding, Result
from cariesight.core.warp import Warp
from cariesight.imaging.display import viewable
from cariesight.reports import wording
from cariesight.reports.canvas import OUTWARDS, Canvas, shown_by
from cariesight.reports.overlay import class_pens
from cariesight.reports.pages import data_uri, jpeg, write_page
from cariesight.reports.tags import Pen

_OVERLAY_SIDE = 1600
_NOT_ANALYSED_SIDE = 900
_CLOSE_UP_SIDE = 360


@dataclass(frozen=True, slots=True)
class _Entry:
    number: int
    finding: Finding
    place: str
    close_up: str
    """A data URI of the bare pixels. The page draws the corners of `box` over it."""
    box: Box
    """In hundredths of the close-up."""


def write_image_report(
    page: Path,
    overlay: Path,
    result: Result,
    image: Image | None,
    *,
    name: str,
    card: ModelCard | None,
    threshold: float | None,
) -> None:
    """Write both files. Where there is no picture, the overlay is a notice that says so."""
    findings = wording.in_reading_order(result.findings or ())
    pens = class_pens(
        wording.lesions_first([*(card.classes if card else ()), *(f.label for f in findings)])
    )
    entries = []
    if image is None:
        if result.findings is not None:
            raise ValueError("an analysed result needs its image")
        picture = _not_analysed(PIL.Image.new("L", (4, 1), 48), (4, 1), result)
    elif result.findings is None:
        picture = _not_analysed(viewable(image), image.size, result)
    else:
        view = viewable(image)
        picture = _marked(view, image.size, result, findings, pens)
        entries = [
            _Entry(
                number, each, wording.place(each, result), *_close_up(view, image.size, each.box)
            )
            for number, each in enumerate(findings, 1)
        ]
    encoded = jpeg(picture)
    write_atomically(overlay, encoded)
    groups = groupby(entries, lambda entry: entry.finding.label)
    write_page(
        page,
        "image.html",
        name=name,
        result=result,
        today=date.today(),
        overlay=None if image is None else data_uri(encoded),
        groups=[(label, pens[label], list(group)) for label, group in groups],
        card=card,
        threshold=threshold,
        wording=wording,
    )


def _canvas(view: PIL.Image.Image, size: Size, longer_side: int) -> Canvas:
    """A very tall or flat picture is set in a roomier frame, which has space for the words."""
    extent = np.maximum(size, (size[1] * 0.75, size[0] * 0.25))
    window = boxes.as_box(boxes.around(np.divide(size, 2), extent))
    return Canvas(view, size, round(longer_side * extent[0] / extent.max()), window)


def _marked(
    view: PIL.Image.Image, size: Size, result: Result, findings: list[Finding], pens: dict[str, Pen]
) -> PIL.Image.Image:
    canvas = _canvas(view, size, _OVERLAY_SIDE)
    # The overlay travels without its page, so it carries its own warnings.
    caption = ["Marks may be false, and unmarked teeth may have caries."]
    if result.kind == "photo":
        caption = [result.summary, "Marks may be false, and unmarked teeth may have decay."]
    if not findings:
        caption = [result.summary]
    if result.assumed:
        caption.append("The kind of image was assumed.")
    if sides := result.kind == "panoramic":
        caption.append("R and L are assumed.")
    canvas.mark(
        np.array([finding.box for finding in findings], float).reshape(-1, 4),
        [pens[finding.label] for finding in findings],
        [str(number) for number in range(1, len(findings) + 1)],
    )
    key = []
    for label, group in groupby(enumerate(findings, 1), lambda pair: pair[1].label):
        first, *others = (number for number, _ in group)
        numbers = f"{first}-{others[-1]}" if others else first
        key.append((f"{numbers} {wording.class_name(label, result.kind)}", pens[label]))
    return canvas.captioned(
        " ".join([*caption, "Research software, not a medical device."]), key, sides=sides
    )


def _not_analysed(view: PIL.Image.Image, size: Size, result: Result) -> PIL.Image.Image:
    canvas = _canvas(view, size, _NOT_ANALYSED_SIDE)
    canvas.banner("NOT ANALYSED", Pen("#a33c00"))
    return canvas.captioned(str(result.reason))


def _close_up(view: PIL.Image.Image, size: Size, box: Box) -> tuple[str, Box]:
    """A square around the box, with enough of the tooth to know it by, and the box within it."""
    corners = np.array(box, float)
    side = max(1.7 * boxes.sides(corners).max(), max(size) / 12)
    centre = boxes.centres(corners)
    if side <= min(size):
        centre = np.clip(centre, side / 2, np.subtract(size, side / 2))
    window = boxes.as_box(boxes.around(centre, np.full(2, side)))
    pixels = min(_CLOSE_UP_SIDE, max(1, round(side * view.width / size[0])))
    close_up = shown_by(Warp.crop(size, window, (pixels, pixels)), view)
    within = Warp.crop(size, window, (100, 100)).boxes(corners) + 2 * OUTWARDS
    return data_uri(close_up), boxes.as_box(within.round(1))
