"""Whether a located picture is a mouth photo that is fit to examine, and if not, what to do."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box
from cariesight.core.gate import GateLimits, Problem, Quality
from cariesight.core.image import Image
from cariesight.imaging.quality import MEASURED_SIDE, has_colour, measure
from cariesight.runtime.locating import Location
from cariesight.runtime.picture import Picture

# A large JPEG is first decoded down to this, which gives most mouths the pixels to be measured.
GATE_SIDE = 960
_PIXELS_TO_MEASURE = MEASURED_SIDE * 4 // 3
_FEWEST_PIXELS = MEASURED_SIDE // 2
_ZOOMS = (3, 7)

_REASONS: dict[Problem, str] = {
    "no_mouth": "No teeth were found in this photo. Open your lips to show your teeth, hold the "
    "camera close enough for your mouth to fill most of the picture, and take it again.",
    "radiograph": "This is an X-ray picture (a radiograph), not a photo. Take a photo of your "
    "teeth with a camera.",
    "too_far": "The teeth are too far away. Move the camera closer, until your mouth fills most "
    "of the picture, and take it again.",
    "too_close": "The teeth are too close. Move the camera back until your whole mouth is in the "
    "picture, and take it again.",
    "too_small": "The picture is too small to show the teeth clearly. Use the original photo, "
    "not a thumbnail or preview.",
    "too_dark": "The photo is too dark. Face a window or a lamp, or turn on the flash, and take "
    "it again.",
    "no_colour": "The picture is black and white, and decay is told by its colour. Use a colour "
    "photo, without a filter.",
    "too_blurred": "The photo is too blurred. Wipe the lens, hold the camera still, tap on your "
    "teeth to focus, and take it again.",
}


@dataclass(frozen=True, slots=True)
class Verdict:
    problem: Problem | None
    quality: Quality | None = None
    """None where no mouth was found."""

    @property
    def reason(self) -> str | None:
        if self.problem is None:
            return None
        unseen = self.quality is None and self.problem in ("too_dark", "too_blurred")
        return f"{'No teeth could be seen. ' if unseen else ''}{_REASONS[self.problem]}"


def judge_mouth(picture: Picture, box: Box, limits: GateLimits) -> Verdict:
    image = picture.showing(box, _PIXELS_TO_MEASURE)
    quality = measure(image, box)
    # Causes come before their effects: small or dark teeth also measure as blurred.
    faults: dict[Problem, bool] = {
        "too_far": quality.size < limits.min_size,
        "too_close": quality.size > limits.max_size,
        "too_small": boxes.sides(np.array(box)).max() < _FEWEST_PIXELS,
        "too_dark": quality.brightness < limits.min_brightness,
        "no_colour": not has_colour(image, box),
        "too_blurred": quality.sharpness < limits.min_sharpness,
    }
    return Verdict(next((problem for problem, found in faults.items() if found), None), quality)


def explain_absence(
    image: Image,
    location: Location | None,
    limits: GateLimits,
    locate: Callable[[Image], Location | None],
) -> Verdict:
    """Why no mouth was found, where the picture as a whole tells."""
    if location and location.kind != "other":
        return Verdict("radiograph")
    frame = location.scene.frame if location else (0, 0, *image.size)
    whole = measure(image, frame)
    if whole.brightness < limits.min_brightness:
        return Verdict("too_dark")
    if location is None:
        return Verdict("no_mouth")
    if whole.sharpness < limits.min_sharpness:
        return Verdict("too_blurred")
    # A distant mouth is a few pixels to the locator, so the picture's middle gets a closer look.
    for zoom in _ZOOMS:
        middle = _middle(image, zoom)
        closer = locate(middle)
        if closer and closer.kind == "photo":
            size = measure(middle, closer.scene.region).size / zoom
            # With room to spare: distance is why a mouth just over the limit was missed, too.
            return Verdict("too_far" if size < 1.5 * limits.min_size else "no_mouth")
    return Verdict("no_mouth")


def _middle(image: Image, zoom: int) -> Image:
    rows, columns = image.pixels.shape[:2]
    top, left = (side * (zoom - 1) // (2 * zoom) for side in (rows, columns))
    middle = image.pixels[top : rows - top, left : columns - left]
    return Image(middle, (middle.shape[1], middle.shape[0]))
