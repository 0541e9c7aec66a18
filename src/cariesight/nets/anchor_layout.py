"""Where the predictions of an anchor-based head lie: by level, then row, column and anchor."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from cariesight.nets.heads import grid_points


class Layout(NamedTuple):
    points: Tensor
    """(N, 2): the centre of each prediction's cell."""
    anchors: Tensor
    """(N, 2): its anchor's width and height."""
    strides: Tensor
    """(N, 2): its cell's width and height."""

    def boxes(self) -> Tensor:
        return corners(self.points, self.anchors)


def lay_out(pyramid: list[Tensor], strides: Sequence[int], anchors: Tensor) -> Layout:
    """`anchors` are (levels, anchors per cell, 2)."""
    parts = []
    for level, (features, stride) in enumerate(zip(pyramid, strides, strict=True)):
        points = grid_points(features, stride)[:, None] + torch.zeros_like(anchors[level])
        parts.append((points, anchors[level].expand_as(points), torch.full_like(points, stride)))
    return Layout(*(torch.cat(part).reshape(-1, 2) for part in zip(*parts, strict=True)))


def per_anchor(outputs: Sequence[Tensor], size: int) -> Tensor:
    """(B, N, size) from each level's (B, anchors x size, H, W), in float32 at any precision."""
    rows = [level.permute(0, 2, 3, 1).reshape(level.shape[0], -1, size) for level in outputs]
    return torch.cat(rows, dim=1).float()


def corners(centres: Tensor, sides: Tensor) -> Tensor:
    return torch.cat([centres - sides / 2, centres + sides / 2], dim=-1)


def centres_and_sides(boxes: Tensor) -> tuple[Tensor, Tensor]:
    return (boxes[..., :2] + boxes[..., 2:]) / 2, boxes[..., 2:] - boxes[..., :2]
