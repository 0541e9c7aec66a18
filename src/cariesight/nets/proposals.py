"""Region proposal networks: Faster R-CNN's, and P-RoI's, which proposes the teeth as a whole."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision import ops

from cariesight.nets.anchor_layout import lay_out, per_anchor
from cariesight.nets.anchors import decode, encode, match, rows_at, sample
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head
from cariesight.nets.losses import paired_iou
from cariesight.nets.normalisers import pooled
from cariesight.nets.selection import DROPPED, clip, suppress

_RATIOS = (0.5, 1, 2)
_NMS_IOU = 0.7
_SAMPLES, _POSITIVE_SHARE = 256, 0.5
_BETA = 1 / 9


class Level(NamedTuple):
    anchors: Tensor
    """(N, 4)."""
    logits: Tensor
    """(B, N)."""
    deltas: Tensor
    """(B, N, 4)."""


class ProposalHead(Head):
    """One convolution, then a score and a box for three anchors of `scale` strides in each cell."""

    positive_iou, negative_iou = 0.7, 0.3
    shapes: Tensor

    def __init__(self, width: int, strides: Sequence[int], scale: float) -> None:
        super().__init__()
        self.strides = strides
        shapes = scale * torch.tensor([[(ratio**-0.5, ratio**0.5) for ratio in _RATIOS]])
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
        """A cell of nothing but zeros has been cropped away, so its anchors are dropped."""
        levels = []
        for features, stride in zip(pyramid, self.strides, strict=True):
            raw = per_anchor([self.answer(self.mix(features).relu())], 5)
            absent = features.detach().abs().amax(1).flatten(1)[..., None] == 0
            logits = raw[..., 0].masked_fill(absent.repeat(1, 1, len(_RATIOS)).flatten(1), DROPPED)
            anchors = lay_out([features], [stride], self.shapes * stride).boxes()
            levels.append(Level(anchors, logits, raw[..., 1:]))
        return levels

    def losses_of(self, levels: list[Level], batch: Batch) -> dict[str, Tensor]:
        anchors, logits, deltas = _joined(levels)
        matches = match(anchors, batch, self.positive_iou, self.negative_iou, rescue=True)
        matches = matches.among(logits > DROPPED)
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
    "iou": lambda boxes, truth: 1 - paired_iou(boxes, truth),
    "giou": ops.generalized_box_iou_loss,
    "diou": ops.distance_box_iou_loss,
    "ciou": ops.complete_box_iou_loss,
}


class RegionHead(ProposalHead):
    """P-RoI. A box's loss grows by `lambda_p` for each side on which it cuts into the truth.

    That loss is `iou_loss`, or else smooth L1.
    """

    # Only the best box counts, so no anchor may be left with an untrained score and box.
    positive_iou = negative_iou = 0.5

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
