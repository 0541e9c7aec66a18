"""A finding from near: its bare pixels, and the same under its heat map."""

import numpy as np
import PIL.Image
from PIL import ImageOps

from cariesight.core.boxes import Box, Size
from cariesight.core.warp import Warp
from cariesight.reports.canvas import shown_by
from cariesight.runtime.explaining import HeatMap

_SIDE = 360
# A map is scaled to its own greatest fall, but falls that are mere noise stay faint.
_LEAST_FULL_FALL = 0.05
_MOST_OPAQUE = 0.8


def close_up(view: PIL.Image.Image, size: Size, window: Box) -> PIL.Image.Image:
    """A square window of an image of this size, given a view of it, never enlarged."""
    pixels = min(_SIDE, max(1, round((window[2] - window[0]) * view.width / size[0])))
    return shown_by(Warp.crop(size, window, (pixels, pixels)), view)


def heated(view: PIL.Image.Image, size: Size, heat: HeatMap) -> PIL.Image.Image:
    """The picture is dimmed and the heat is light, so that it reads without colour too."""
    sides, smooth = (_SIDE, _SIDE), PIL.Image.Resampling.BICUBIC
    shares = np.clip(heat.falls / max(heat.falls.max(), _LEAST_FULL_FALL), 0, 1)
    levels = PIL.Image.fromarray((shares * 255).astype(np.uint8)).resize(sides, smooth)
    grey = close_up(view, size, heat.window).convert("L").resize(sides, smooth)
    picture = grey.point(lambda level: level * 0.6).convert("RGB")
    glow = ImageOps.colorize(levels, "#7a1f6b", "#fffbb0", mid="#f0701e")
    picture.paste(glow, mask=levels.point(lambda level: level * _MOST_OPAQUE))
    return picture
