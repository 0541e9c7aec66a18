"""The parts of an R-CNN that look at one region at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torchvision.ops import roi_align

from cariesight.nets.proposals import start_small

BOX_CELLS, MASK_CELLS = 7, 14
# A region is read from the coarsest level on which it still spans this many cells.
_LEAST_CELLS = 14


class RegionReader:
    """RoIAlign over a pyramid. torchvision's own cannot align to the centres of pixels."""

    def __init__(self, pyramid: Sequence[Tensor], strides: Sequence[int]) -> None:
        # Converted once here, or RoIAlign would copy each map at every call.
        self.levels = [features.float().contiguous() for features in pyramid[: len(strides)]]
        self.strides = strides

    def __call__(self, images: Tensor, boxes: Tensor, side: int) -> Tensor:
        """(R, channels, side, side) for (R, 4) boxes in the (R,) images."""
        areas = (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])
        levels = torch.zeros_like(images)
        for stride in self.strides[1:]:
            levels = levels + (areas >= (_LEAST_CELLS * stride) ** 2).long()
        regions = torch.cat([images[:, None].float(), boxes], dim=1)
        rows = [(levels == level).nonzero()[:, 0] for level in range(len(self.strides))]
        read = [
            roi_align(features, regions[own], side, 1 / stride, sampling_ratio=0, aligned=True)
            for features, stride, own in zip(self.levels, self.strides, rows, strict=True)
        ]
        return torch.cat(read).index_select(0, torch.cat(rows).argsort())


class BoxHead(nn.Module):
    """Two hidden layers, then class logits with the background first, and one box for all."""

    def __init__(self, width: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Flatten(),
            nn.Linear(width * BOX_CELLS**2, hidden),
            nn.ReLU(inplace=True),
            nn.Linear(hidden, hidden),
            nn.ReLU(inplace=True),
        )
        self.classify, self.regress = nn.Linear(hidden, classes + 1), nn.Linear(hidden, 4)
        start_small(self.classify, 0.01)
        start_small(self.regress, 0.001)
        for layer in self.body:
            if isinstance(layer, nn.Linear):
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, regions: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.body(regions)
        return self.classify(hidden).float(), self.regress(hidden).float()


class MaskHead(nn.Module):
    """`depth` convolutions, then a mask of twice the side for each class."""

    def __init__(self, width: int, depth: int, classes: int) -> None:
        super().__init__()
        hidden: list[nn.Conv2d | nn.ConvTranspose2d] = [
            *(nn.Conv2d(width, width, 3, padding=1) for _ in range(depth)),
            nn.ConvTranspose2d(width, width, 2, stride=2),
        ]
        self.body = nn.Sequential()
        for layer in hidden:
            nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
            self.body.extend([layer, nn.ReLU(inplace=True)])
        self.paint = nn.Conv2d(width, classes, 1)
        start_small(self.paint, 0.01)

    def forward(self, regions: Tensor, labels: Tensor) -> Tensor:
        """(R, side, side): the logits of each region's mask for its label."""
        logits: Tensor = self.paint(self.body(regions)).float()
        own = labels[:, None, None, None].expand(-1, 1, 2 * MASK_CELLS, 2 * MASK_CELLS)
        return logits.gather(1, own)[:, 0]
