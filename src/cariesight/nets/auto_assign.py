"""AutoAssign (Zhu et al., 2020) as an auxiliary head: it shapes the features and is not shipped."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torchvision.ops import generalized_box_iou_loss

from cariesight.nets.anchors import overlaps
from cariesight.nets.contract import Batch
from cariesight.nets.heads import grid_points
from cariesight.nets.normalisers import pooled
from cariesight.nets.proposals import start_small

_PRIOR, _FIRST_REACH = 0.02, 4.0
_TINY = 1e-12


class Locations(NamedTuple):
    """What the N locations of all levels predict."""

    points: Tensor
    """(N, 2) in input pixels."""
    strides: Tensor
    """(N,)."""
    boxes: Tensor
    """(B, N, 4)."""
    scores: Tensor
    """(B, N, classes), with the objectness multiplied in."""


class AutoAssign(nn.Module):
    """Two towers, as wide as the finest level and shared by all levels."""

    def __init__(self, widths: Sequence[int], strides: Sequence[int], classes: int) -> None:
        super().__init__()
        width, self.strides = widths[0], strides
        self.adapters = nn.ModuleList(
            nn.Identity() if own == width else nn.Conv2d(own, width, 1) for own in widths
        )
        self.class_tower, self.box_tower = _tower(width), _tower(width)
        self.classify = nn.Conv2d(width, classes, 3, padding=1)
        self.regress = nn.Conv2d(width, 5, 3, padding=1)  # Four distances and the objectness.
        start_small(self.classify, 0.01, math.log(_PRIOR / (1 - _PRIOR)))
        start_small(self.regress, 0.01)
        self.scales = nn.Parameter(torch.ones(len(widths)))
        # Flat, because optimisers exempt vectors from weight decay.
        self.mu = nn.Parameter(torch.zeros(2 * classes))
        self.sigma = nn.Parameter(torch.ones(2 * classes))

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        return self.losses_of(self._predict(pyramid), batch)

    def losses_of(self, found: Locations, batch: Batch) -> dict[str, Tensor]:
        """Sums run over pairs of an object and one of its candidate locations."""
        learnt = (batch.labels >= 0) & ~batch.ignored
        images, objects, places = _candidates(found, batch).nonzero(as_tuple=True)
        truth, labels = batch.boxes[images, objects], batch.labels[images, objects]
        owners = images * learnt.shape[1] + objects

        def per_object(values: Tensor, reduction: str) -> Tensor:
            empty = values.new_zeros(learnt.numel())
            return empty.scatter_reduce(0, owners, values, reduction, include_self=False)

        offsets = found.points[places] - (truth[:, :2] + truth[:, 2:]) / 2
        offsets = offsets / found.strides[places, None] - self.mu.view(-1, 2)[labels]
        priors = torch.exp(-(offsets / self.sigma.view(-1, 2)[labels]).square().sum(1) / 2)
        prior_sums = (per_object(priors, "sum").view_as(learnt) * learnt).sum(1)

        fits = torch.exp(-5 * generalized_box_iou_loss(found.boxes[images, places], truth))
        confidences = found.scores[images, places, labels] * fits
        weights = torch.exp(3 * confidences) * priors
        expected = per_object(weights * confidences, "sum") / (per_object(weights, "sum") + _TINY)
        positive = -torch.log(expected[learnt.flatten()] + _TINY).sum()

        merits = 1 / (1 - overlaps(batch, found.boxes).amax(1)[images, places]).clamp(min=1e-6)
        low, high = (per_object(merits, end)[owners] for end in ("amin", "amax"))
        blame = (high - merits) / (high - low + _TINY) * learnt[images, objects]
        cells = (images * found.scores.shape[1] + places) * found.scores.shape[2] + labels
        # Where objects of one class overlap, the one that blames a location least decides.
        shares = found.scores.new_ones(found.scores.numel()).scatter_reduce(0, cells, blame, "amin")
        wrong = found.scores.flatten() * shares
        negative = -(wrong.square() * torch.log1p(-wrong.clamp(max=1 - 1e-6))).sum()

        return {
            "positive": 0.25 * positive / pooled(learnt.sum()),
            "negative": 0.75 * negative / pooled(prior_sums.sum()),
            "centre": 0.75 * (learnt.sum(1) / prior_sums.clamp(min=1e-6)).mean(),
        }

    def _predict(self, pyramid: list[Tensor]) -> Locations:
        parts = []
        for level, (adapter, stride) in enumerate(zip(self.adapters, self.strides, strict=True)):
            features = adapter(pyramid[level])
            classes = self.classify(self.class_tower(features)).flatten(2).mT.float()
            raw = self.regress(self.box_tower(features)).flatten(2).mT.float()
            reach = (self.scales[level] * (raw[..., :4] + _FIRST_REACH)).relu() * stride
            points = grid_points(features, stride)[None]
            boxes = torch.cat([points - reach[..., :2], points + reach[..., 2:]], dim=-1)
            scores = classes.sigmoid() * raw[..., 4:].sigmoid()
            parts.append((points, torch.full_like(points[..., 0], stride), boxes, scores))
        points, strides, boxes, scores = (torch.cat(part, 1) for part in zip(*parts, strict=True))
        return Locations(points[0], strides[0], boxes, scores)


def _candidates(found: Locations, batch: Batch) -> Tensor:
    """(B, M, N): the locations inside each box or, if it holds none, the nearest of each level."""
    x0, y0, x1, y1 = batch.boxes.movedim(-1, 0)[..., None]
    x, y = found.points.T.contiguous()
    across, down = (x - (x0 + x1) / 2).abs(), (y - (y0 + y1) / 2).abs()
    inside = (across < (x1 - x0) / 2) & (down < (y1 - y0) / 2)
    nearest = torch.maximum(across, down) <= found.strides / 2
    chosen: Tensor = inside.where(inside.any(2, keepdim=True), nearest)
    return chosen & (batch.labels >= 0)[..., None]


def _tower(width: int) -> nn.Sequential:
    # 32 groups at the paper's width. With under 8 channels each, a CPU is far slower in bfloat16.
    groups = math.gcd(width, min(32, max(width // 8, 1)))
    tower = nn.Sequential()
    for _ in range(4):
        convolution = nn.Conv2d(width, width, 3, padding=1)
        start_small(convolution, 0.01)
        tower.extend([convolution, nn.GroupNorm(groups, width), nn.ReLU(inplace=True)])
    return tower
