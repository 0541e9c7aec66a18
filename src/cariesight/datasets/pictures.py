"""A labelled image as a tile of a report."""

from collections.abc import Sequence

import numpy as np

from cariesight.core.boxes import Box
from cariesight.core.case import Case
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.imaging.reading import read_image
from cariesight.reports.overlay import draw_findings
from cariesight.reports.pages import data_uri

_TILE_WIDTH = 420


def backdrop(case: Case) -> tuple[Image, bool]:
    """The picture and True or, where it cannot be read, a dark ground of its size and False."""
    try:
        if case.path:
            return read_image(case.path, min_side=2 * _TILE_WIDTH), True
    except InputError:
        pass
    corners = [found.boxes[:, 2:] for found in case.readings.values()]
    width, height = case.size or np.concatenate([[(4, 3)], *corners]).max(axis=0) + 1
    return Image(np.full((8, 8), 48, np.uint8), (int(width), int(height))), False


def drawn(
    image: Image, findings: Findings, window: Box | None = None, tags: Sequence[str] | None = None
) -> str:
    """For the `src` of an `img`. By default boxes have their class's colour and no text."""
    x0, y0, x1, y1 = window or (0, 0, *image.size)
    width = max(round(_TILE_WIDTH * min((x1 - x0) / (y1 - y0), 1)), 1)
    tags = tags or [""] * len(findings)
    return data_uri(draw_findings(image, findings, width=width, window=window, tags=tags))
