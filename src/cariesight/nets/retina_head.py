"""The head of RetinaNet and EfficientDet."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from cariesight.nets.anchor_assigners import by_overlap
from cariesight.nets.anchor_layout import lay_out, per_anchor
from cariesight.nets.anchors import decode, encode
from cariesight.nets.bifpn import separable
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head
from cariesight.nets.losses import focal
from cariesight.nets.normalisers import pooled, whole_batch

_PRIOR = 0.01
_SHAPES = [
    (2 ** (third / 3) * aspect**0.5, 2 ** (third / 3) / aspect**0.5)
    for third in range(3)
    for aspect in (1, 2, 0.5)
]


class Style(NamedTuple):
    """What the two networks' heads differ in."""

    conv: Callable[[int, int], nn.Module]
    """From input and output channels. All levels share these layers."""
    finish: Callable[[int], nn.Module]
    """What follows a hidden convolution. Each level has its own."""
    gamma: float


RETINANET = Style(
    lambda inputs, outputs: nn.Conv2d(inputs, outputs, 3, padding=1), lambda _: nn.ReLU(), 2
)
EFFICIENTDET = Style(separable, lambda width: nn.Sequential(nn.BatchNorm2d(width), nn.SiLU()), 1.5)


class _Tower(nn.Module):
    def __init__(
        self, style: Style, widths: Sequence[int], depth: int, size: int, bias: float
    ) -> None:
        super().__init__()
        width, self.size = widths[0], size
        self.convs = nn.ModuleList(style.conv(width, width) for _ in range(depth))
        self.finishes = nn.ModuleList(style.finish(width) for _ in range(len(widths) * depth))
        self.last = style.conv(width, len(_SHAPES) * size)
        *_, weights, biases = self.last.parameters()
        nn.init.normal_(weights, std=0.01)
        nn.init.constant_(biases, bias)

    def forward(self, pyramid: list[Tensor]) -> Tensor:
        outputs, finishes = [], iter(self.finishes)
        for features in pyramid:
            for conv in self.convs:
                features = next(finishes)(conv(features))
            outputs.append(self.last(features))
        return per_anchor(outputs, self.size)


class RetinaHead(Head):
    """Two towers that all levels share, for classes and boxes, over nine anchors a cell.

    The smallest anchor's side is `anchor_scale` strides.
    """

    anchors: Tensor

    def __init__(
        self,
        style: Style,
        widths: Sequence[int],
        strides: Sequence[int],
        classes: int,
        depth: int,
        anchor_scale: float,
        box_weight: float,
    ) -> None:
        super().__init__()
        self.strides, self.gamma, self.box_weight = strides, style.gamma, box_weight
        anchors = anchor_scale * torch.tensor(strides)[:, None, None] * torch.tensor(_SHAPES)
        self.register_buffer("anchors", anchors, persistent=False)
        self.classify = _Tower(style, widths, depth, classes, math.log(_PRIOR / (1 - _PRIOR)))
        self.regress = _Tower(style, widths, depth, 4, 0)

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        anchors = lay_out(pyramid, self.strides, self.anchors).boxes()
        return Candidates(decode(self.regress(pyramid), anchors), self.classify(pyramid).sigmoid())

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        """Sums, over the number of matches."""
        layout = lay_out(pyramid, self.strides, self.anchors)
        matches = by_overlap(layout, batch)
        answering = matches.images, matches.predictions

        logits = self.classify(pyramid)
        truth, judged = torch.zeros_like(logits), matches.background.clone()
        truth[(*answering, matches.labels)] = 1
        judged[answering] = True
        score_loss = focal(logits, truth, self.gamma) * judged[..., None]

        deltas = encode(matches.boxes, layout.boxes()[matches.predictions])
        box_loss = functional.smooth_l1_loss(
            self.regress(pyramid)[answering], deltas, reduction="sum", beta=0.1
        )
        count = pooled(logits.new_tensor(len(deltas)), whole_batch(logits))
        return {"score": score_loss.sum() / count, "box": self.box_weight * box_loss / count}
