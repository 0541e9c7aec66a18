"""Region proposal networks: Faster R-CNN's, and P-RoI's, which proposes the teeth as a whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops

from cariesight.nets.anchors import decode, encode, match, rows_at, sample
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head, grid_points
from cariesight.nets.normalisers import pooled

_RATIOS = (0.5, 1, 2)
_POSITIVE_IOU, _NEGATIVE_IOU, _NMS_IOU = 0.7, 0.3, 0.7
_SAMPLES, _POSITIVE_SHARE = 256, 0.5
_BETA = 1 / 9
_DROPPED = -1e9


class Level(NamedTuple):
    anchors: Tensor
    """(N, 4)."""
    logits: Tensor
    """(B, N)."""
    deltas: Tensor
    """(B, N, 4)."""


class ProposalHead(Head):
    """One convolution, then a score and a box for three anchors of `scale` strides in each cell."""

    shapes: Tensor

    def __init__(self, width: int, strides: Sequence[int], scale: float) -> None:
        super().__init__()
        self.strides = strides
        halves = [(scale / ratio**0.5 / 2, scale * ratio**0.5 / 2) for ratio in _RATIOS]
        shapes = torch.tensor([(-x, -y, x, y) for x, y in halves])
        self.register_buffer("shapes", shapes, persistent=False)
        self.mix = nn.Conv2d(width, width, 3, padding=1)
        self.answer = nn.Conv2d(width, 5 * len(_RATIOS), 1)
        for layer in (self.mix, self.answer):
            start_small(layer, 0.01)

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        anchors, logits, deltas = _joined(self.predict(pyramid))
        return Candidates(decode(deltas, anchors), logits.sigmoid()[..., None])

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        return self.losses_of(self.predict(pyramid), batch)

    def predict(self, pyramid: list[Tensor]) -> list[Level]:
        levels = []
        for features, stride in zip(pyramid, self.strides, strict=True):
            raw = self.answer(self.mix(features).relu()).float()
            raw = raw.permute(0, 2, 3, 1).reshape(features.shape[0], -1, 5)
            anchors = grid_points(features, stride).repeat(1, 2)[:, None] + self.shapes * stride
            levels.append(Level(anchors.reshape(-1, 4), raw[..., 0], raw[..., 1:]))
        return levels

    def losses_of(self, levels: list[Level], batch: Batch) -> dict[str, Tensor]:
        anchors, logits, deltas = _joined(levels)
        matches = match(anchors, batch, _POSITIVE_IOU, _NEGATIVE_IOU, rescue=True)
        chosen, (objects, positive, negative) = sample(matches, _SAMPLES, _POSITIVE_SHARE)
        sampled = positive | negative
        entropy = functional.binary_cross_entropy_with_logits(
            logits.gather(1, chosen)[sampled], positive[sampled].float(), reduction="sum"
        )
        samples = pooled(sampled.sum())
        box_loss = self._box_loss(
            rows_at(deltas, chosen)[positive],
            anchors[chosen[positive]],
            rows_at(batch.boxes, objects)[positive],
            samples,
        )
        return {"proposal_score": entropy / samples, "proposal_box": box_loss}

    def _box_loss(self, deltas: Tensor, anchors: Tensor, truth: Tensor, samples: Tensor) -> Tensor:
        return _smooth_l1(deltas, anchors, truth).sum() / samples


IouLoss = Callable[[Tensor, Tensor], Tensor]
IOU_LOSSES: dict[str, IouLoss] = {
    "iou": lambda boxes, truth: 1 - ops.box_iou(boxes, truth).diagonal(),
    "giou": ops.generalized_box_iou_loss,
    "diou": ops.distance_box_iou_loss,
    "ciou": ops.complete_box_iou_loss,
}


class RegionHead(ProposalHead):
    """P-RoI. A box's loss grows by `lambda_p` for each side on which it cuts into the truth.

    That loss is `iou_loss`, or else smooth L1.
    """

    def __init__(
        self,
        width: int,
        strides: Sequence[int],
        scale: float,
        lambda_p: float,
        iou_loss: IouLoss | None,
    ) -> None:
        super().__init__(width, strides, scale)
        self.lambda_p, self.iou_loss = lambda_p, iou_loss

    def _box_loss(self, deltas: Tensor, anchors: Tensor, truth: Tensor, samples: Tensor) -> Tensor:
        boxes = decode(deltas, anchors)
        plain = self.iou_loss(boxes, truth) if self.iou_loss else _smooth_l1(deltas, anchors, truth)
        short = (boxes[:, :2] > truth[:, :2]).sum(1) + (boxes[:, 2:] < truth[:, 2:]).sum(1)
        # A mean over positives: one object has so few that a mean over samples would drown it.
        return (torch.pow(self.lambda_p, short) * plain).sum() / pooled(
            torch.ones_like(plain).sum()
        )


@torch.no_grad()
def propose(levels: list[Level], extent: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Each image's best boxes (B, K, 4), K at most `count`, and which are not padding (B, K)."""
    parts = []
    for number, (anchors, logits, deltas) in enumerate(levels):
        ranked, order = logits.sort(dim=1, descending=True)
        best = order[:, :count]
        boxes = clip(decode(rows_at(deltas, best), anchors[best]), extent)
        parts.append((boxes, ranked[:, :count], torch.full_like(best, number)))
    boxes, logits, groups = (torch.cat(part, dim=1) for part in zip(*parts, strict=True))
    kept, real = suppress(boxes, logits, groups, _NMS_IOU, count)
    return rows_at(boxes, kept) * real[..., None].float(), real


def suppress(
    boxes: Tensor, scores: Tensor, groups: Tensor, iou: float, most: int
) -> tuple[Tensor, Tensor]:
    """Suppression within each image's groups: (B, K) indices, best first, and which are real.

    Empty boxes are dropped. No loop runs over the images, so a traced graph takes any batch.
    """
    filled = (boxes[..., 2] > boxes[..., 0]) & (boxes[..., 3] > boxes[..., 1])
    flat = scores.masked_fill(~filled, _DROPPED).reshape(-1)
    apart = groups * groups.shape[0] + image_indices(groups)
    kept = ops.batched_nms(boxes.reshape(-1, 4), flat, apart.reshape(-1), iou)
    left = torch.full_like(flat, _DROPPED).scatter(0, kept, flat[kept])
    ranked, order = left.reshape(scores.shape).sort(dim=1, descending=True)
    return order[:, :most], ranked[:, :most] > _DROPPED


def image_indices(rows: Tensor) -> Tensor:
    """(B, N): the image that each entry of a (B, N) tensor belongs to."""
    return torch.arange(rows.shape[0], device=rows.device)[:, None].expand_as(rows)


def clip(boxes: Tensor, extent: Tensor) -> Tensor:
    """Into a picture whose width and height are `extent`."""
    return torch.minimum(boxes.clamp(min=0), extent.repeat(2))


def extent_of(features: Tensor, stride: int) -> Tensor:
    """The input's width and height, as a tensor, which a traced graph works out anew."""
    return grid_points(features, stride)[-1] + stride / 2


def start_small(layer: nn.Conv2d | nn.Linear, deviation: float, bias: float = 0) -> None:
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=deviation)
    nn.init.constant_(layer.bias, bias)


def _joined(levels: list[Level]) -> Level:
    anchors, logits, deltas = zip(*levels, strict=True)
    return Level(torch.cat(anchors), torch.cat(logits, dim=1), torch.cat(deltas, dim=1))


def _smooth_l1(deltas: Tensor, anchors: Tensor, truth: Tensor) -> Tensor:
    targets = encode(truth, anchors)
    return functional.smooth_l1_loss(deltas, targets, reduction="none", beta=_BETA).sum(1)
