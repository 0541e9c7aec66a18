"""The first stage: what kind of picture is this, and where are its teeth?"""

from dataclasses import dataclass
from typing import cast

from cariesight.core import boxes
from cariesight.core.card import DentalKind
from cariesight.core.image import Image, Kind
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene
from cariesight.runtime.model import Model


@dataclass(frozen=True, slots=True)
class Location:
    kind: Kind
    scene: Scene


def locate(locator: Model, image: Image, assume: DentalKind | None = None) -> Location | None:
    """None for a blank image. An assumed kind that is not found takes the whole picture."""
    frame = content_frame(image)
    if frame is None:
        return None
    whole = Scene(frame, frame)
    found = locator.find(image, whole)
    for name, box in zip(found.names, found.boxes, strict=True):
        if assume in (None, name):
            return Location(cast(Kind, name), Scene(frame, boxes.as_box(box)))
    return Location(assume or "other", whole)
