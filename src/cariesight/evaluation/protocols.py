"""The rules by which a prediction counts as having found a true object."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Bools, Floats
from cariesight.core.errors import UsageError

ProtocolName: TypeAlias = Literal["voc", "coco", "centre", "tooth"]

_WITHOUT_OVERLAP = {"centre": "centre hit", "tooth": "tooth"}
_VOC_IOU = 0.3
# Made as pycocotools makes them, so that an IoU on the line falls on the same side.
_COCO_IOUS = np.linspace(0.5, 0.95, 10)
_COCO_MAX_DETECTIONS = 100


@dataclass(frozen=True, slots=True)
class Protocol:
    """PASCAL VOC; COCO; centre hit, where a box is right if it holds a free lesion's centre; or by
    tooth, where true and predicted lesions stand for the true teeth that hold their centres.
    """

    name: ProtocolName = "voc"
    iou: float | None = None
    """None means 0.3 under VOC, and the average over 0.50:0.95 under COCO."""
    masks: bool = False
    """Compare outlines, not boxes."""

    def __post_init__(self) -> None:
        if self.name not in get_args(ProtocolName):
            raise UsageError(f"The protocol is voc, coco, centre or tooth, not {self.name!r}.")
        if self.name in _WITHOUT_OVERLAP and (self.iou is not None or self.masks):
            raise UsageError(f"Matching by {self} uses neither an IoU nor masks.")
        if self.iou is not None and not 0 < self.iou <= 1:
            raise UsageError(f"The IoU must be above 0 and at most 1, not {self.iou:g}.")
        if self.name == "voc" and self.iou is None:
            object.__setattr__(self, "iou", _VOC_IOU)

    def __str__(self) -> str:
        if self.name in _WITHOUT_OVERLAP:
            return _WITHOUT_OVERLAP[self.name]
        iou = "0.50:0.95" if self.iou is None else f"{self.iou:g}"
        return f"{self.name.upper()} at {'mask ' if self.masks else ''}IoU {iou}"

    @property
    def levels(self) -> Floats:
        """The least affinities that count. AP is their average; other figures use the first."""
        if self.name in _WITHOUT_OVERLAP:
            return np.array([np.finfo(np.float64).tiny])
        return _COCO_IOUS if self.iou is None else np.array([min(self.iou, 1 - 1e-10)])

    @property
    def max_detections(self) -> int | None:
        """How many predictions count, for each image and class."""
        return _COCO_MAX_DETECTIONS if self.name == "coco" else None

    def affinity(self, predicted: Floats, true: Floats, ignored: Bools) -> Floats:
        """How well each predicted box fits the true box in the same row, from 0 to 1."""
        if self.name == "tooth":
            return np.where((predicted == true).all(axis=1), 1.0, 0.0)
        if self.name == "centre":
            centre = boxes.centres(true)
            nearness: Floats = 1 / (1 + np.linalg.norm(centre - boxes.centres(predicted), axis=1))
            return boxes.hold(predicted, centre) * nearness
        if self.name == "voc":
            last_pixel = np.array([0, 0, 1, 1])
            return boxes.iou(predicted + last_pixel, true + last_pixel)
        # A crowd is a region: what matters is how much of the prediction lies in it.
        fit = boxes.iou(predicted, true)
        crowded = ignored & (fit > 0)
        inside = boxes.intersections(predicted[crowded], true[crowded])
        fit[crowded] = inside / boxes.areas(predicted[crowded])
        return fit
