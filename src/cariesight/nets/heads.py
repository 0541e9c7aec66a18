"""Heads: from feature maps to candidates, and to losses."""

import math
from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import generalized_box_iou_loss

from cariesight.nets.assigners import SoftTargets, gaussian_targets
from cariesight.nets.contract import Batch, Candidates, OutlinedCandidates
from cariesight.nets.losses import quality_focal
from cariesight.nets.necks import conv_block
from cariesight.nets.normalisers import pooled, whole_batch


class Head(nn.Module, ABC):
    @abstractmethod
    def forward(self, pyramid: list[Tensor]) -> Candidates | OutlinedCandidates: ...

    @abstractmethod
    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]: ...


def grid_points(features: Tensor, stride: int) -> Tensor:
    """(H x W, 2): the centre of each cell, as x, y in input pixels."""
    rows, columns = (torch.arange(side, device=features.device) for side in features.shape[-2:])
    y, x = torch.meshgrid(rows, columns, indexing="ij")
    return (torch.stack([x, y], dim=-1).reshape(-1, 2).float() + 0.5) * stride


class GaussianHead(Head):
    """One box and a score per class at each location of one feature map."""

    _PRIOR = 0.02
    _CELLS_PER_BOX = 4

    def __init__(
        self, width: int, classes: int, stride: int, spread: float, box_weight: float
    ) -> None:
        super().__init__()
        self.stride, self.spread, self.box_weight = stride, spread, box_weight
        self.tower = conv_block(width, width, 3)
        self.classify = nn.Conv2d(width, classes, 1)
        self.regress = nn.Conv2d(width, 4, 1)
        for layer, bias in ((self.classify, math.log(self._PRIOR)), (self.regress, 0.0)):
            assert layer.bias is not None
            nn.init.normal_(layer.weight, std=0.01)
            nn.init.constant_(layer.bias, bias)

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        _, boxes, logits = self._predict(pyramid)
        return Candidates(boxes, logits.sigmoid())

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        points, boxes, logits = self._predict(pyramid)
        targets = gaussian_targets(points, self.stride, batch, logits.shape[-1], self.spread)
        return self._losses(boxes, logits, targets)

    def _losses(self, boxes: Tensor, logits: Tensor, targets: SoftTargets) -> dict[str, Tensor]:
        score_loss = quality_focal(logits, targets.scores) * targets.score_weights
        owned = targets.box_weights > 0
        weights = targets.box_weights[owned]
        box_loss = generalized_box_iou_loss(boxes[owned], targets.boxes[owned]) * weights
        return {
            "score": score_loss.sum() / pooled(targets.scores.sum(), whole_batch(logits)),
            "box": self.box_weight * box_loss.sum() / pooled(weights.sum()),
        }

    def _predict(self, pyramid: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        """Points, boxes and class logits, in float32 whatever the precision of the layers."""
        (features,) = pyramid
        features = self.tower(features)
        logits = self.classify(features).flatten(2).transpose(1, 2).float()
        shape = self.regress(features).flatten(2).transpose(1, 2).float()
        points = grid_points(features, self.stride)
        # Offsets are in box sides, so a speck and a whole jaw are learnt on one scale.
        half = shape[..., 2:].clamp(max=6).exp() * (self.stride * self._CELLS_PER_BOX / 2)
        centres = points + shape[..., :2] * half
        return points, torch.cat([centres - half, centres + half], dim=-1), logits


class PupilHead(GaussianHead):
    """Learns its teachers' scores and boxes at every location, and the labels only a little."""

    _LABELS, _SCORES = 0.2, 4.0

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        assert batch.taught is not None
        points, boxes, logits = self._predict(pyramid)
        targets = gaussian_targets(points, self.stride, batch, logits.shape[-1], self.spread)
        own = self._losses(boxes, logits, targets)
        taught_boxes, scores = batch.taught
        # Weighted by the teachers' scores, or the empty background would drown all else.
        entropy = functional.binary_cross_entropy_with_logits(
            logits, scores, scores, reduction="sum"
        )
        weights = scores.amax(-1) ** 3
        marked = weights > 0.002
        box_loss = generalized_box_iou_loss(boxes[marked], taught_boxes[marked]) * weights[marked]
        return {name: self._LABELS * term for name, term in own.items()} | {
            "taught_score": self._SCORES * entropy / pooled(scores.square().sum()),
            "taught_box": box_loss.sum() / pooled(weights[marked].sum()),
        }


class ExclusiveHead(GaussianHead):
    """For objects of many like classes, such as teeth: one score for the object, shared out.

    Doubt about a tooth's number is then no doubt that it is a tooth.
    """

    _SMOOTHING = 0.02

    def __init__(
        self, width: int, classes: int, stride: int, spread: float, box_weight: float
    ) -> None:
        super().__init__(width, 1 + classes, stride, spread, box_weight)

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        _, boxes, logits = self._predict(pyramid)
        return Candidates(boxes, logits[..., :1].sigmoid() * logits[..., 1:].softmax(-1))

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        points, boxes, logits = self._predict(pyramid)
        targets = gaussian_targets(points, self.stride, batch, 1, self.spread)
        owned = targets.box_weights > 0
        weights = targets.box_weights[owned]
        entropy = functional.cross_entropy(
            logits[owned][:, 1:],
            targets.labels[owned],
            reduction="none",
            label_smoothing=self._SMOOTHING,
        )
        class_loss = (entropy * weights).sum() / pooled(weights.sum())
        return self._losses(boxes, logits[..., :1], targets) | {"class": class_loss / 2}


class VerdictHead(Head):
    """For objects that a picture shows once or not at all: another head says where, this one if.

    A dense score falls when a box is hard to centre, as in a jaw with few teeth. That is no doubt
    about the kind of picture, so the best box of each class takes a whole-picture score instead.
    """

    _SMOOTHING = 0.005

    def __init__(self, boxes: Head, width: int, classes: int) -> None:
        super().__init__()
        self.boxes = boxes
        self.tower = conv_block(width, 2 * width, 1)
        self.judge = nn.Linear(4 * width, classes)

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        boxes, scores = self.boxes(pyramid)
        relative = scores / scores.amax(1, keepdim=True).clamp(min=1e-6)
        return Candidates(boxes, relative * self._logits(pyramid).sigmoid()[:, None])

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        logits = self._logits(pyramid)
        classes = torch.arange(logits.shape[1], device=logits.device)
        shown = (batch.labels[..., None] == classes).any(1).float()
        targets = shown.clamp(self._SMOOTHING, 1 - self._SMOOTHING)
        verdict = functional.binary_cross_entropy_with_logits(logits, targets) * len(classes)
        return self.boxes.losses(pyramid, batch) | {"verdict": verdict}

    def _logits(self, pyramid: list[Tensor]) -> Tensor:
        features = self.tower(pyramid[-1]).flatten(2)
        logits: Tensor = self.judge(torch.cat([features.mean(2), features.amax(2)], dim=1))
        return logits.float()
