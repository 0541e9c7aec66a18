"""What the heads of the anchor-based YOLO networks share, and YOLOv3's."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from cariesight.nets.anchor_layout import Layout, corners, lay_out, per_anchor
from cariesight.nets.assigners import AnchorMatches, best_anchors
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head
from cariesight.nets.losses import quality_focal
from cariesight.nets.necks import LEAKY, conv_block

_IGNORE_IOU = 0.5
_PRIOR = 0.01


class Tower(NamedTuple):
    """What comes before each level's last layer."""

    build: Callable[[int, int], nn.Module]
    """From input and output channels."""
    expansion: float


class Predictions(NamedTuple):
    layout: Layout
    boxes: Tensor
    confidence: Tensor
    """(B, N) logits."""
    classes: Tensor
    """(B, N, classes) logits; the last side is 0 without a class term."""

    def scores(self) -> Tensor:
        scores = self.confidence.sigmoid()[..., None]
        return scores * self.classes.sigmoid() if self.classes.shape[-1] else scores

    def class_loss(self, matches: AnchorMatches) -> dict[str, Tensor]:
        """For each match and class."""
        if not self.classes.shape[-1]:
            return {}
        logits = self.classes[matches.images, matches.predictions]
        truth = functional.one_hot(matches.labels, logits.shape[-1]).float()
        entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
        return {"class": entropy}


class YoloHead(Head):
    """A box, a confidence and class scores for each anchor in each cell.

    `anchors` are widths and heights, small to large, shared evenly among the levels. With `classes`
    at 0 there is no class term, and the confidence alone is the one class's score.
    """

    anchors: Tensor

    def __init__(
        self,
        tower: Tower,
        widths: Sequence[int],
        strides: Sequence[int],
        anchors: Sequence[tuple[float, float]],
        classes: int,
    ) -> None:
        super().__init__()
        self.strides, self.outputs = strides, 5 + classes
        self.register_buffer(
            "anchors", torch.tensor(anchors).float().view(len(strides), -1, 2), persistent=False
        )
        self.levels = nn.ModuleList()
        for width in widths:
            hidden = round(tower.expansion * width)
            last = nn.Conv2d(hidden, self.anchors.shape[1] * self.outputs, 1)
            assert last.bias is not None
            nn.init.normal_(last.weight, std=0.01)
            nn.init.zeros_(last.bias)
            nn.init.constant_(last.bias[4 :: self.outputs], math.log(_PRIOR))
            self.levels.append(nn.Sequential(tower.build(width, hidden), last))

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        predicted = self.predict(pyramid)
        return Candidates(predicted.boxes, predicted.scores())

    def predict(self, pyramid: list[Tensor]) -> Predictions:
        outputs = [layers(level) for layers, level in zip(self.levels, pyramid, strict=True)]
        raw, layout = (
            per_anchor(outputs, self.outputs),
            lay_out(pyramid, self.strides, self.anchors),
        )
        offsets, scales = self._decode(raw[..., :2], raw[..., 2:4])
        boxes = corners(layout.points + offsets * layout.strides, scales * layout.anchors)
        return Predictions(layout, boxes, raw[..., 4], raw[..., 5:])

    @abstractmethod
    def _decode(self, place: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        """The centre's offset in cells from its cell's middle, and the sides in anchor sides."""


class AnchorHead(YoloHead):
    """YOLOv3's head, with a GIoU loss and a focal confidence loss weighted by `lambda_conf`."""

    def __init__(
        self,
        widths: Sequence[int],
        strides: Sequence[int],
        anchors: Sequence[tuple[float, float]],
        classes: int,
        lambda_conf: float,
    ) -> None:
        tower = Tower(partial(conv_block, kernel=3, activation=LEAKY), 2)
        super().__init__(tower, widths, strides, anchors, classes)
        self.lambda_conf = lambda_conf

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """Sums over each image's predictions, as means over the images."""
        predicted = self.predict(pyramid)
        points, anchors, _ = predicted.layout
        matches = best_anchors(points, anchors, predicted.boxes, batch, _IGNORE_IOU)
        answering = matches.images, matches.predictions
        is_object = torch.zeros_like(predicted.confidence)
        is_object[answering] = 1
        confidence = quality_focal(predicted.confidence, is_object) * (
            is_object + matches.background
        )
        terms = {
            "box": generalized_box_iou_loss(predicted.boxes[answering], matches.boxes),
            "confidence": self.lambda_conf * confidence,
        } | predicted.class_loss(matches)
        return {name: term.sum() / len(is_object) for name, term in terms.items()}

    def _decode(self, place: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        return place.sigmoid() - 0.5, size.clamp(max=6).exp()
