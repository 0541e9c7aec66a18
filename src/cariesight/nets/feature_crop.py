"""The panoramic paper's variant in which the region crops the features instead of the image."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from cariesight.nets.anchors import rows_at
from cariesight.nets.contract import Batch, Candidates, Network, OutlinedCandidates
from cariesight.nets.dense import Dense
from cariesight.nets.heads import grid_points
from cariesight.nets.selection import extent_of

# Interpolating to this many times the size, then averaging, stands in for ONNX's want of a filter.
_OVERSAMPLING = 3


class FeatureCrop(Dense):
    """`whole`, whose head sees only what lies in the best box of the frozen `region` network.

    `region` takes squares of `side` pixels in `channels` channels. Cells outside its box are set to
    zero, which is what a convolution or RoIAlign reads past the edge of a cropped map; so images
    with different boxes share a batch, and boxes stay in input pixels. An object or a candidate
    whose centre is outside is neither learnt nor reported.
    """

    def __init__(
        self, whole: Dense, strides: Sequence[int], region: Network, side: int, channels: int
    ) -> None:
        super().__init__(whole.backbone, whole.neck, whole.head, whole.auxiliary)
        self.region = region.requires_grad_(False).eval()
        self.strides, self.side, self.channels = strides, side, channels

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.region.eval()
        return self

    def forward(self, images: Tensor) -> Candidates | OutlinedCandidates:
        pyramid, window = self._cropped(images)
        found: Candidates | OutlinedCandidates = self.head(pyramid)
        inside = _centred_in(found.boxes, window)[..., None].float()
        return found._replace(scores=found.scores * inside)

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        pyramid, window = self._cropped(batch.images)
        ignored = batch.ignored | ~_centred_in(batch.boxes, window)
        return self.losses_of(
            pyramid, Batch(batch.images, batch.boxes, batch.labels, ignored, batch.masks)
        )

    def _cropped(self, images: Tensor) -> tuple[list[Tensor], Tensor]:
        """The pyramid, and each image's region as (B, 1, 4)."""
        pyramid = self.neck(self.backbone(images))
        window = self._shares(images) * extent_of(pyramid[0], self.strides[0]).repeat(2)
        cropped = []
        for features, stride in zip(pyramid, self.strides, strict=True):
            touched = _hold(window, grid_points(features, stride), stride / 2)
            cropped.append(
                features * touched.reshape(-1, 1, *features.shape[2:]).to(features.dtype)
            )
        return cropped, window

    @torch.no_grad()
    def _shares(self, images: Tensor) -> Tensor:
        """The region's corners as shares of the input's sides."""
        large = functional.interpolate(images, size=self.side * _OVERSAMPLING, mode="bilinear")
        small = functional.avg_pool2d(large, _OVERSAMPLING)
        if images.shape[1] != self.channels:
            small = small.mean(1, keepdim=True).expand(-1, self.channels, -1, -1)
        boxes, scores = self.region(small)[:2]
        return rows_at(boxes, scores.argmax(1)) / self.side


def _centred_in(boxes: Tensor, window: Tensor) -> Tensor:
    return _hold(window, (boxes[..., :2] + boxes[..., 2:]) / 2, 0)


def _hold(window: Tensor, points: Tensor, slack: float) -> Tensor:
    within = (points > window[..., :2] - slack) & (points < window[..., 2:] + slack)
    return within[..., 0] & within[..., 1]
