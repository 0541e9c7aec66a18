"""The head of the anchor-based YOLO networks."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from cariesight.nets.assigners import best_anchors
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head, grid_points
from cariesight.nets.losses import quality_focal
from cariesight.nets.necks import LEAKY, conv_block

_IGNORE_IOU = 0.5
_PRIOR = 0.01


class _Predictions(NamedTuple):
    points: Tensor
    anchors: Tensor
    boxes: Tensor
    confidence: Tensor
    """(B, N) logits."""
    classes: Tensor
    """(B, N, classes) logits; the last side is 0 without a class term."""


class AnchorHead(Head):
    """YOLOv3's head, with a GIoU loss and a focal confidence loss weighted by `lambda_conf`.

    `anchors` are widths and heights, small to large, shared evenly among the levels. With `classes`
    at 0 there is no class term, and the confidence alone is the one class's score.
    """

    anchors: Tensor

    def __init__(
        self,
        widths: Sequence[int],
        strides: Sequence[int],
        anchors: Sequence[tuple[float, float]],
        classes: int,
        lambda_conf: float,
    ) -> None:
        super().__init__()
        self.strides, self.lambda_conf, self.outputs = strides, lambda_conf, 5 + classes
        self.register_buffer(
            "anchors", torch.tensor(anchors).float().view(len(strides), -1, 2), persistent=False
        )
        self.levels = nn.ModuleList()
        for width in widths:
            last = nn.Conv2d(2 * width, self.anchors.shape[1] * self.outputs, 1)
            assert last.bias is not None
            nn.init.normal_(last.weight, std=0.01)
            nn.init.zeros_(last.bias)
            nn.init.constant_(last.bias[4 :: self.outputs], math.log(_PRIOR))
            self.levels.append(nn.Sequential(conv_block(width, 2 * width, 3, LEAKY), last))

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        predicted = self._predict(pyramid)
        scores = predicted.confidence.sigmoid()[..., None]
        if self.outputs > 5:
            scores = scores * predicted.classes.sigmoid()
        return Candidates(predicted.boxes, scores)

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """Sums over each image's predictions, as means over the images."""
        predicted = self._predict(pyramid)
        matches = best_anchors(
            predicted.points, predicted.anchors, predicted.boxes, batch, _IGNORE_IOU
        )
        answering = matches.images, matches.predictions
        is_object = torch.zeros_like(predicted.confidence)
        is_object[answering] = 1
        confidence = quality_focal(predicted.confidence, is_object) * (
            is_object + matches.background
        )
        terms = {
            "box": generalized_box_iou_loss(predicted.boxes[answering], matches.boxes),
            "confidence": self.lambda_conf * confidence,
        }
        if self.outputs > 5:
            truth = functional.one_hot(matches.labels, self.outputs - 5).float()
            terms["class"] = functional.binary_cross_entropy_with_logits(
                predicted.classes[answering], truth, reduction="none"
            )
        return {name: term.sum() / len(is_object) for name, term in terms.items()}

    def _predict(self, pyramid: list[Tensor]) -> _Predictions:
        parts = []
        for level, (layers, stride) in enumerate(zip(self.levels, self.strides, strict=True)):
            features = pyramid[level]
            raw = (
                layers(features)
                .float()
                .permute(0, 2, 3, 1)
                .reshape(features.shape[0], -1, self.outputs)
            )
            cells = grid_points(features, stride)[:, None] + torch.zeros_like(self.anchors[level])
            points = cells.reshape(1, -1, 2)
            anchors = self.anchors[level].expand_as(cells).reshape(1, -1, 2)
            centres = points + (raw[..., :2].sigmoid() - 0.5) * stride
            half = anchors * raw[..., 2:4].clamp(max=6).exp() / 2
            parts.append((points, anchors, torch.cat([centres - half, centres + half], -1), raw))
        points, anchors, boxes, raw = (torch.cat(part, dim=1) for part in zip(*parts, strict=True))
        return _Predictions(points[0], anchors[0], boxes, raw[..., 4], raw[..., 5:])
