"""Outlines of teeth that a detector learns to trace beside its own job, and never reports."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Outline
from cariesight.core.warp import Warp
from cariesight.labels.joining import with_classes
from cariesight.labels.names import class_key
from cariesight.training.survey import Example

# In pixels. Teeth touch and overlap, and without a seam they would be one blob.
_SEAM = 3


def without_anatomy(labels: LabelSet, name: str) -> LabelSet:
    kept = [None if class_key(own) == class_key(name) else own for own in labels.classes]
    if all(kept) or not any(kept):
        raise UsageError(
            f"anatomy takes one of several classes, and these are: {', '.join(labels.classes)}."
        )
    return with_classes(labels, [own for own in kept if own], kept)


def with_anatomy(examples: Sequence[Example], labels: LabelSet, name: str) -> list[Example]:
    """Each with the outlines of that class in its image's `labels`."""
    own = [one for one in labels.classes if class_key(one) == class_key(name)]
    outlines = {case.name: case.findings.among(own).outlines or () for case in labels.cases}
    if not any(any(each) for each in outlines.values()):
        raise UsageError(f"anatomy needs outlines, and the training labels have none of {name}.")
    return [replace(one, anatomy=sum(outlines[one.case.name], ())) for one in examples]


def painted(polygons: Outline, view: Warp) -> NDArray[np.uint8]:
    """255 inside the polygons and 0 elsewhere, on the view's target."""
    canvas = np.zeros(view.target[::-1], np.uint8)
    corners = [view.points(polygon).astype(np.int32) for polygon in polygons]
    for polygon in corners:
        cv2.fillPoly(canvas, [polygon], 255)
    cv2.polylines(canvas, corners, isClosed=True, color=0, thickness=_SEAM)
    return canvas
