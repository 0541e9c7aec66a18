"""Why `detect` does not analyse an image that it could read, and what to do about it."""

from collections.abc import Callable

from cariesight.core import boxes
from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.gate import DEFAULT_LIMITS
from cariesight.core.image import Image
from cariesight.imaging.prepare import Scene
from cariesight.runtime.gate import explain_absence, judge_mouth
from cariesight.runtime.locating import Location
from cariesight.runtime.panoramic import panoramic_fault
from cariesight.runtime.picture import Picture

_MOST_ENLARGEMENT = 4

# The remedies that take a terminal.
_NAME_THE_KIND = ", or name its kind with --assume"
_TAKE_AS_IT_IS = ", or analyse it as it is with --assume panoramic"
_TRAIN = " Make one with `cariesight train`, and give it with --model or `cariesight models add`."

_BLANK = "The image is blank. Check the exposure or the export."
_NOT_DENTAL = (
    "This was not recognised as a mouth photo or a dental radiograph. For a photo, show your "
    "teeth, move close and take it again. For a radiograph, check that it is whole and upright, "
    f"with the teeth bright{_NAME_THE_KIND}."
)
_TOO_SMALL = "The teeth have too few pixels to show a lesion. Export the image at its full size."
_KINDS = {
    "panoramic": "a panoramic radiograph",
    "intraoral": "an intraoral radiograph (a bitewing or periapical)",
    "photo": "a mouth photo",
}


def why_unrecognised(
    image: Image, location: Location | None, locate: Callable[[Image], Location | None]
) -> str | None:
    # Advice on light and focus is no use to someone who exported a radiograph.
    if not image.is_grey:
        verdict = explain_absence(image, location, DEFAULT_LIMITS, locate)
        if verdict.problem != "no_mouth":
            return verdict.reason
    return _NOT_DENTAL if location else _BLANK


def why_unfit(
    picture: Picture, kind: DentalKind, scene: Scene, detector: ModelCard | None, *, assumed: bool
) -> str | None:
    """None for an image of a known kind that can be analysed."""
    if kind == "photo" and (why := judge_mouth(picture, scene.region, DEFAULT_LIMITS).reason):
        return why
    if detector is None:
        return f"This is {_KINDS[kind]}, for which no model is installed.{_TRAIN}"
    pixels = boxes.sides(scene.grown(detector.preparation.min_share)).max()
    if kind != "photo" and pixels * _MOST_ENLARGEMENT < detector.preparation.span:
        return _TOO_SMALL
    if kind == "panoramic" and not assumed and (fault := panoramic_fault(picture.image, scene)):
        return f"{fault} Export the whole original again{_TAKE_AS_IT_IS}."
    return None


def can_be_overruled(reason: str) -> bool:
    """Whether assuming a kind would get past this rejection."""
    return _NAME_THE_KIND in reason or _TAKE_AS_IT_IS in reason


def without_commands(reason: str) -> str:
    """A reason for someone who has no terminal."""
    return reason.replace(_NAME_THE_KIND, "").replace(_TAKE_AS_IT_IS, "").replace(_TRAIN, "")
