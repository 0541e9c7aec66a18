"""What every network promises to the training loop and to export."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn

MASK_SIDE = 56
ANATOMY_STRIDE = 2


class Candidates(NamedTuple):
    """Decoded, before any threshold or suppression."""

    boxes: Tensor
    """(B, N, 4) as x0, y0, x1, y1 in input pixels."""
    scores: Tensor
    """(B, N, classes) in [0, 1]."""


class OutlinedCandidates(NamedTuple):
    boxes: Tensor
    scores: Tensor
    masks: Tensor
    """(B, N, side, side) in [0, 1]: each candidate's shape, stretched over its box."""


class Batch:
    """Images with their objects, padded to the same count M, which is at least 1.

    A plain class, because Fabric's mixed precision would round the boxes in a dataclass or tuple.
    """

    def __init__(
        self, images: Tensor, boxes: Tensor, labels: Tensor, ignored: Tensor, masks: Tensor | None
    ) -> None:
        self.images = images
        """(B, channels, H, W)."""
        self.boxes = boxes
        """(B, M, 4) as x0, y0, x1, y1 in input pixels."""
        self.labels = labels
        """(B, M) class indices; -1 marks padding."""
        self.ignored = ignored
        """(B, M): objects that are neither to be learnt nor to count as background."""
        self.masks = masks
        """(B, M, MASK_SIDE, MASK_SIDE), each stretched over its box; all False without outline."""
        self.anatomy: Tensor | None = None
        """(B, H, W) / ANATOMY_STRIDE: how much of each place is tooth; -1 where that is unknown."""
        self.taught: Candidates | None = None
        """What teachers make of the images."""

    def to(self, device: torch.device) -> "Batch":
        images = self.images.to(device, memory_format=torch.channels_last)
        boxes, labels, ignored = (p.to(device) for p in (self.boxes, self.labels, self.ignored))
        masks = None if self.masks is None else self.masks.to(device)
        moved = Batch(images, boxes, labels, ignored, masks)
        moved.anatomy = None if self.anatomy is None else self.anatomy.to(device)
        moved.taught = self.taught and Candidates(*(part.to(device) for part in self.taught))
        return moved


class Network(nn.Module, ABC):
    @abstractmethod
    def forward(self, images: Tensor) -> Candidates | OutlinedCandidates:
        """For (B, channels, H, W) images whose sides are multiples of the coarsest stride."""

    @abstractmethod
    def losses(self, batch: Batch) -> dict[str, Tensor]:
        """Named, weighted scalars, finite even when the batch holds no object.

        A submodule whose name starts with `auxiliary` is reached only from here, and not exported.
        """
