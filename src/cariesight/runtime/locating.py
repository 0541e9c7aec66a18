"""The first stage: what kind of picture is this, and where are its teeth?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.findings import Findings
from cariesight.core.image import Image, Kind
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene
from cariesight.runtime.model import Model

_AGREEMENT = 0.7


@dataclass(frozen=True, slots=True)
class Location:
    kind: Kind
    scene: Scene
    scores: dict[DentalKind, float]
    """The best score of each kind, whether or not it reached its threshold."""


def locate(
    locators: Sequence[Model], image: Image, assume: DentalKind | None = None
) -> Location | None:
    """None for a blank image. An assumed kind that is not found takes the whole picture.

    Of two locators that know a kind, the later speaks for it. Of two kinds that are both found,
    the earlier locator's wins: a gate that has only ever seen mouths is no judge of radiographs.
    """
    frame = content_frame(image)
    if frame is None:
        return None
    whole = Scene(frame, frame)
    speaker = {kind: locator for locator in locators for kind in locator.card.kinds}
    scores: dict[DentalKind, float] = {}
    found: list[tuple[DentalKind, Scene]] = []
    for locator in locators:
        best = locator.best(image, whole)
        assert best.scores is not None
        for label, score, box in zip(best.labels, best.scores.tolist(), best.boxes, strict=True):
            kind, name = locator.card.kinds[label], best.classes[label]
            if speaker[kind] is locator:
                scores[kind] = score
                if score >= locator.card.thresholds[name] and assume in (None, kind):
                    found.append((kind, Scene(frame, boxes.as_box(box))))
    return Location(*found[0], scores) if found else Location(assume or "other", whole, scores)


def narrowed(scene: Scene, teeth: Findings, cards: Sequence[ModelCard], kind: DentalKind) -> Scene:
    """The scene with the hull of a numberer's teeth as its region, which is the more exact.

    `cards` are those in use, in rising precedence: a locator that the user chose keeps its box.
    """
    roles = [card.role for card in cards if kind in card.kinds and card.role != "detector"]
    if not len(teeth) or roles[-1] != "numberer":
        return scene
    both = np.array([boxes.hull(teeth.boxes), scene.region])
    # Where the two disagree, one has missed some teeth or implants, and none may be cropped away.
    agree = boxes.iou(both[0], both[1]) >= _AGREEMENT
    return Scene(scene.frame, boxes.hull(both[:1] if agree else both))
