"""Findings drawn on a picture."""

from collections.abc import Sequence

import PIL.Image

from cariesight.core.boxes import Box
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.imaging.display import viewable
from cariesight.reports.canvas import Canvas
from cariesight.reports.tags import Pen
from cariesight.reports.wording import is_context

# After Okabe and Ito, whose colours stay apart under colour blindness. In grey print, lesions are
# light and solid, and the rest dark and dashed.
_LESION_COLOURS = ("#f0e442", "#e69f00", "#e8a6cb", "#5fdcb4", "#ffffff")
_CONTEXT_COLOURS = ("#0072b2", "#007a59", "#7a4fa3")
_NARROWEST_WITH_TAGS = 480


def class_pens(classes: Sequence[str]) -> dict[str, Pen]:
    """Each class's pen, the same wherever the same classes are drawn."""
    pens: dict[str, Pen] = {}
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
    tags: Sequence[str] | None = None,
) -> PIL.Image.Image:
    """An RGB picture, `width` pixels wide, of the image or a window of it, with its findings.

    `colour` is one for all findings or one for each; by default each class has its own. `tags`
    has a text for each finding, which may be empty; by default it is the class and score, except
    on a thumbnail.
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
        if width < _NARROWEST_WITH_TAGS:
            tags = [""] * len(findings)
    canvas.mark(findings.boxes, pens, tags)
    return canvas.picture
