"""Boxes as corrections of reference boxes, and which reference answers for which object."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from cariesight.nets.anchor_layout import centres_and_sides, corners
from cariesight.nets.contract import Batch

_LARGEST_GROWTH = math.log(1000 / 16)


def encode(boxes: Tensor, anchors: Tensor) -> Tensor:
    """(..., 4): the centre's shift in anchor sides, then the logarithm of each side's growth."""
    (centres, sides), (origins, units) = centres_and_sides(boxes), centres_and_sides(anchors)
    return torch.cat([(centres - origins) / units, (sides / units).log()], dim=-1)


def decode(deltas: Tensor, anchors: Tensor) -> Tensor:
    origins, units = centres_and_sides(anchors)
    sides = deltas[..., 2:].clamp(max=_LARGEST_GROWTH).exp() * units
    return corners(origins + deltas[..., :2] * units, sides)


def rows_at(rows: Tensor, indices: Tensor) -> Tensor:
    """(B, K, C) from (B, N, C) and each image's (B, K) indices."""
    return rows.gather(1, indices[..., None].expand(-1, -1, rows.shape[-1]))


@torch.no_grad()
def overlaps(batch: Batch, boxes: Tensor) -> Tensor:
    """(B, M, N): the IoU of each object with (B, N, 4) or (N, 4) boxes; 0 for padding.

    Contiguous coordinates and in-place steps make this several times quicker than `box_iou`.
    """
    truth = batch.boxes * (batch.labels >= 0)[..., None]
    x0, y0, x1, y1 = truth.movedim(-1, 0)[..., None]
    left, top, right, bottom = boxes.movedim(-1, 0).contiguous()[..., None, :]
    shared = torch.minimum(x1, right).sub_(torch.maximum(x0, left)).clamp_(min=0)
    shared *= torch.minimum(y1, bottom).sub_(torch.maximum(y0, top)).clamp_(min=0)
    areas = (x1 - x0) * (y1 - y0) + (right - left) * (bottom - top)
    return shared.div_(areas.sub_(shared).clamp_(min=1e-6))


class Matches(NamedTuple):
    """Each is (B, N). A box that is neither positive nor negative teaches nothing."""

    objects: Tensor
    """The index of the object that the box answers for."""
    positive: Tensor
    negative: Tensor

    def among(self, real: Tensor) -> "Matches":
        return Matches(self.objects, self.positive & real, self.negative & real)


def match(
    boxes: Tensor, batch: Batch, positive: float, negative: float, *, rescue: bool
) -> Matches:
    """Positive from one IoU up, negative below the other, and neither on an ignored object.

    With `rescue`, the boxes that fit an object best answer for it, however poor the fit. One that
    is the best of two objects goes to the closer fit: a smaller object has more such boxes.
    """
    ious = overlaps(batch, boxes)
    best, objects = ious.max(1)
    taken = best >= positive
    if rescue:
        fit, rescued = ious.mul_(ious == ious.amax(2, keepdim=True)).max(1)
        objects, taken = rescued.where(fit > 0, objects), taken | (fit > 0)
    return Matches(objects, taken & ~batch.ignored.gather(1, objects), ~taken & (best < negative))


def sample(matches: Matches, count: int, positive_share: float) -> tuple[Tensor, Matches]:
    """Indices of `count` random boxes an image, and their matches. Negatives fill the count."""
    luck = torch.rand(matches.objects.shape, device=matches.objects.device)
    count = min(count, luck.shape[1])
    draws, drawn = luck.where(matches.positive, 2).topk(
        math.ceil(count * positive_share), largest=False
    )
    positive = torch.zeros_like(matches.positive).scatter(1, drawn, draws < 2)
    turns = luck.where(matches.negative, 2).where(~positive, -1)
    chosen = turns.topk(count, largest=False).indices
    kept = matches._replace(positive=positive)
    return chosen, Matches(*(part.gather(1, chosen) for part in kept))
