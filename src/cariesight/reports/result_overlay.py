"""A result drawn on its image. The picture travels without its page, so it carries its warnings."""

from itertools import groupby

import numpy as np
import PIL.Image

from cariesight.core import boxes
from cariesight.core.boxes import Size
from cariesight.core.card import ModelCard
from cariesight.core.result import Finding, Result
from cariesight.core.teeth import NOTATION_NAMES, UPPER_ARCH, Notation, written
from cariesight.reports import wording
from cariesight.reports.canvas import Canvas
from cariesight.reports.overlay import class_pens
from cariesight.reports.tags import Pen

_OVERLAY_SIDE = 1600
_NOT_ANALYSED_SIDE = 900


def pens_of(result: Result, card: ModelCard | None) -> dict[str, Pen]:
    labels = [*(card.classes if card else ()), *(each.label for each in result.findings or ())]
    return class_pens(sorted(wording.lesions_first(labels), key=wording.is_bare_tooth))


def overlay_of(
    result: Result, view: PIL.Image.Image, size: Size, card: ModelCard | None, notation: Notation
) -> PIL.Image.Image:
    """`view` shows an image of this size, at any size of its own."""
    if result.findings is None:
        canvas = _canvas(view, size, _NOT_ANALYSED_SIDE)
        canvas.banner("NOT ANALYSED", Pen("#a33c00"))
        return canvas.captioned(str(result.reason))
    canvas, pens = _canvas(view, size, _OVERLAY_SIDE), pens_of(result, card)
    teeth = {tooth.number: tooth.box for tooth in result.teeth or () if tooth.number}
    canvas.number(
        np.array(list(teeth.values()), float).reshape(-1, 4),
        np.isin(list(teeth), UPPER_ARCH),
        [written(number, notation).lstrip("#") for number in teeth],
    )
    findings, shown = wording.in_reading_order(result.findings), notation if teeth else None
    canvas.mark(
        np.array([finding.box for finding in findings], float).reshape(-1, 4),
        [pens[finding.label] for finding in findings],
        [_tag(number, finding, shown) for number, finding in enumerate(findings, 1)],
        [tuple(np.array(polygon, float) for polygon in each.outline or ()) for each in findings],
    )
    key = []
    for label, group in groupby(enumerate(findings, 1), lambda pair: pair[1].label):
        first, *others = (number for number, _ in group)
        text = wording.class_name(label, result.kind)
        if wording.is_bare_tooth(label):
            text = "other teeth"
        elif not (shown and wording.is_context(label)):
            text = f"{first}-{others[-1]} {text}" if others else f"{first} {text}"
        key.append((text, pens[label]))
    sides = ("LR" if result.mirrored else "RL") if result.kind == "panoramic" else ""
    return canvas.captioned(_caption(result, shown), key, sides=sides)


def _canvas(view: PIL.Image.Image, size: Size, longer_side: int) -> Canvas:
    """A very tall or flat picture is set in a roomier frame, which has space for the words."""
    extent = np.maximum(size, (size[1] * 0.75, size[0] * 0.25))
    window = boxes.as_box(boxes.around(np.divide(size, 2), extent))
    return Canvas(view, size, round(longer_side * extent[0] / extent.max()), window)


def _tag(number: int, finding: Finding, notation: Notation | None) -> str:
    """Among tooth numbers, a number on its own is always a tooth's."""
    if wording.is_bare_tooth(finding.label):
        return ""
    if notation is None:
        return str(number)
    if finding.tooth is None:
        return f"mark {number}"
    tooth = written(finding.tooth, notation)
    return tooth if wording.is_context(finding.label) else f"{number} ({tooth})"


def _caption(result: Result, notation: Notation | None) -> str:
    said = ["Marks may be false, and unmarked teeth may have caries."]
    if result.kind == "photo":
        said = [result.summary, "Marks may be false, and unmarked teeth may have decay."]
    if not wording.numbered(result):
        said = [result.summary]
    if notation:
        said.append(
            f"Teeth are in {NOTATION_NAMES[notation]} notation; a lesion's tag is: mark (tooth)."
        )
    if result.assumed:
        said.append("The kind of image was assumed.")
    if result.kind == "panoramic":
        said.append("Declared mirrored." if result.mirrored else "R and L are assumed.")
    return " ".join([*said, "Research software, not a medical device."])
