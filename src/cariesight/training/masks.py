"""From outlines to the masks that a network learns."""

import numpy as np
import PIL.Image
import PIL.ImageDraw

from cariesight.core import boxes
from cariesight.core.boxes import Bools, Floats
from cariesight.core.findings import Outline
from cariesight.nets.contract import MASK_SIDE

# Pillow rounds corners down and fills the edge too, which matters less on a finer grid.
_FINER = 4
# An outline that a patch barely shows reaches far past its clipped box.
_FARTHEST = 1e6


def mask_of(outline: Outline, box: Floats) -> Bools:
    """(MASK_SIDE, MASK_SIDE), stretched over the box."""
    side = _FINER * MASK_SIDE
    canvas = PIL.Image.new("L", (side, side))
    for polygon in outline:
        corners = ((polygon - box[:2]) * side / boxes.sides(box)).clip(-_FARTHEST, _FARTHEST)
        PIL.ImageDraw.Draw(canvas).polygon(corners.ravel().tolist(), fill=255)
    return np.asarray(canvas.reduce(_FINER)) > 128
