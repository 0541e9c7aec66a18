"""Choosing among boxes inside a network, in ways that a traced graph repeats at any size."""

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from cariesight.nets.heads import grid_points

DROPPED = -1e9
"""The score of a box that is out of the running."""


def suppress(
    boxes: Tensor, scores: Tensor, groups: Tensor, iou: float, most: int
) -> tuple[Tensor, Tensor]:
    """Suppression within each image's groups: (B, K) indices, best first, and which are real.

    Empty boxes are dropped. No loop runs over the images, so a traced graph takes any batch.
    """
    filled = (boxes[..., 2] > boxes[..., 0]) & (boxes[..., 3] > boxes[..., 1])
    flat = scores.masked_fill(~filled, DROPPED).reshape(-1)
    apart = groups * groups.shape[0] + image_indices(groups)
    kept = batched_nms(boxes.reshape(-1, 4), flat, apart.reshape(-1), iou)
    left = torch.full_like(flat, DROPPED).scatter(0, kept, flat[kept])
    ranked, order = left.reshape(scores.shape).sort(dim=1, descending=True)
    return order[:, :most], ranked[:, :most] > DROPPED


def image_indices(rows: Tensor) -> Tensor:
    """(B, N): the image that each entry of a (B, N) tensor belongs to."""
    return torch.arange(rows.shape[0], device=rows.device)[:, None].expand_as(rows)


def clip(boxes: Tensor, extent: Tensor) -> Tensor:
    """Into a picture whose width and height are `extent`."""
    return torch.minimum(boxes.clamp(min=0), extent.repeat(2))


def extent_of(features: Tensor, stride: int) -> Tensor:
    """The input's width and height, as a tensor, which a traced graph works out anew."""
    return grid_points(features, stride)[-1] + stride / 2
