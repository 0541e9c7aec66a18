"""Finding the picture inside a plain border, which viewers, scanners and slides add."""

import numpy as np

from cariesight.core.boxes import Box
from cariesight.core.image import Image, Pixels

# Share of the picture's contrast that compression may leave in a plain line.
_TOLERANCE = 0.04
_SAMPLES_PER_LINE = 96
_SMALLEST_SIDE = 16


def content_frame(image: Image) -> Box | None:
    """The box left when plain rows and columns are peeled off the edges; None if it is blank."""
    pixels = image.pixels if image.is_grey else image.pixels[..., 1]
    tolerance = _TOLERANCE * float(np.ptp(_thinned(_thinned(pixels).T)))
    left, top, right, bottom = 0, 0, pixels.shape[1], pixels.shape[0]
    # Peeling one border can bare another, such as a black band inside a white frame.
    while min(right - left, bottom - top) >= _SMALLEST_SIDE:
        inner = pixels[top:bottom, left:right]
        above, below = _plain_ends(inner, tolerance)
        before, after = _plain_ends(inner.T, tolerance)
        if not (above or below or before or after):
            across, down = image.pixel_scale
            return left / across, top / down, right / across, bottom / down
        left, top, right, bottom = left + before, top + above, right - after, bottom - below
    return None


def _thinned(lines: Pixels) -> Pixels:
    return lines[:, :: max(1, lines.shape[1] // _SAMPLES_PER_LINE)]


def _plain_ends(lines: Pixels, tolerance: float) -> tuple[int, int]:
    """How many plain lines lie at the start and at the end."""
    samples = _thinned(lines)
    if np.ptp(samples[[0, -1]], axis=1).min() > tolerance:
        return 0, 0
    busy = np.flatnonzero(np.ptp(samples, axis=1) > tolerance)
    return (int(busy[0]), len(lines) - 1 - int(busy[-1])) if len(busy) else (len(lines), 0)
