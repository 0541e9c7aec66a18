"""One image's result as a dentist sees it: an overlay, and a page that prints."""

from collections.abc import Mapping, Sequence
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
from cariesight.core.teeth import NOTATION_NAMES, Notation
from cariesight.core.warp import Warp
from cariesight.imaging.display import viewable
from cariesight.reports import tooth_chart, wording
from cariesight.reports.canvas import OUTWARDS
from cariesight.reports.close_ups import close_up, heated
from cariesight.reports.model_card import makeup, numbering_accuracy
from cariesight.reports.pages import data_uri, jpeg, write_page
from cariesight.reports.result_overlay import overlay_of, pens_of
from cariesight.runtime.explaining import HeatMap, surroundings


@dataclass(frozen=True, slots=True)
class _Entry:
    number: int
    finding: Finding
    close_up: str
    """A data URI of the bare pixels. The page draws `outline`, or the corners of `box`, over it."""
    heat: str | None
    box: Box
    """In hundredths of the close-up, as is the outline."""
    outline: list[list[float]]


def draw_overlay(
    result: Result, image: Image | None, card: ModelCard | None, notation: Notation = "fdi"
) -> PIL.Image.Image:
    """The captioned overlay. Where there is no picture, it is a notice that says so."""
    return overlay_of(result, *_view(result, image), card, notation)


def write_image_report(
    page: Path,
    overlay: Path,
    result: Result,
    image: Image | None,
    *,
    name: str,
    cards: Sequence[ModelCard],
    threshold: float | None,
    notation: Notation,
    heat_maps: Mapping[Finding, HeatMap],
) -> None:
    card, (view, size) = wording.detector_of(result, cards), _view(result, image)
    encoded = jpeg(overlay_of(result, view, size, card, notation))
    write_atomically(overlay, encoded)
    pens = pens_of(result, card)
    entries = [
        _entry(number, finding, view, size, heat_maps.get(finding))
        for number, finding in wording.numbered(result)
    ]
    groups = groupby(entries, lambda entry: entry.finding.label)
    write_page(
        page,
        "image.html",
        name=name,
        result=result,
        today=date.today(),
        overlay=None if image is None else data_uri(encoded),
        groups=[(label, pens[label], list(group)) for label, group in groups],
        pens=pens,
        teeth=_teeth(result, wording.card_of("numberer", result, cards), notation),
        card=card,
        makeup=makeup(card) if card else [],
        threshold=threshold,
        notation=notation,
        wording=wording,
    )


def _view(result: Result, image: Image | None) -> tuple[PIL.Image.Image, Size]:
    if image is not None:
        return viewable(image), image.size
    if result.findings is not None:
        raise ValueError("an analysed result needs its image")
    return PIL.Image.new("L", (4, 1), 48), (4, 1)


def _entry(
    number: int, finding: Finding, view: PIL.Image.Image, size: Size, heat: HeatMap | None
) -> _Entry:
    window = surroundings(finding.box, size)
    within = Warp.crop(size, window, (100, 100))
    polygons = (within.points(np.array(polygon, float)) for polygon in finding.outline or ())
    return _Entry(
        number,
        finding,
        data_uri(close_up(view, size, window)),
        data_uri(heated(view, size, heat)) if heat else None,
        boxes.as_box((within.boxes(np.array(finding.box, float)) + 2 * OUTWARDS).round(1)),
        [polygon.round(1).ravel().tolist() for polygon in polygons],
    )


def _teeth(
    result: Result, numberer: ModelCard | None, notation: Notation
) -> dict[str, object] | None:
    """What the page says of the teeth, or None where no model looked for them."""
    if result.findings is None or not (numberer or result.teeth):
        return None
    arches = tooth_chart.chart(result)
    return {
        "arches": arches,
        "key": tooth_chart.key(arches),
        "signs": tooth_chart.SIGNS,
        "omissions": tooth_chart.omissions(result),
        "notation": NOTATION_NAMES[notation],
        "accuracy": numberer and numbering_accuracy(numberer),
    }
