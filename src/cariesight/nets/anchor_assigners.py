"""Which anchors answer for which object, in RetinaNet, EfficientDet, YOLOv5 and YOLOv7.

Every object that is to be learnt gets at least one, however small or oddly shaped it is.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from cariesight.nets.anchor_layout import Layout, centres_and_sides
from cariesight.nets.anchors import overlaps
from cariesight.nets.assigners import AnchorMatches
from cariesight.nets.contract import Batch
from cariesight.nets.losses import paired_iou

_OBJECT_IOU, _BACKGROUND_IOU = 0.5, 0.4
_LARGEST_RATIO = 4
_STEPS = ((0, 0), (-1, 0), (1, 0), (0, -1), (0, 1))
_BOX_COST = 3


def by_overlap(layout: Layout, batch: Batch) -> AnchorMatches:
    """RetinaNet's rule: an anchor answers for the object that it overlaps most, from IoU 0.5.

    Below 0.4 it is background. Each object also takes the anchor that overlaps it most.
    """
    learnt = (batch.labels >= 0) & ~batch.ignored
    (images, rows), boxes = learnt.nonzero(as_tuple=True), batch.boxes[learnt]
    ious = overlaps(batch, layout.boxes())
    own = ious[learnt]
    # Many anchors hold a small object whole, and tie; the most central of them takes it.
    x, y = centres_and_sides(boxes)[0].T[..., None]
    distances = (layout.points[:, 0] - x).abs() + (layout.points[:, 1] - y).abs()
    best = distances.where(own >= 0.999 * own.amax(1, keepdim=True), torch.inf).argmin(1)
    ious[images, rows, best] = 1
    strongest = ious.amax(1)
    won = ious[learnt] >= strongest[images].clamp(min=_OBJECT_IOU)
    objects, predictions = won.nonzero(as_tuple=True)
    background = (strongest < _BACKGROUND_IOU) & _clear_of_ignored(layout, batch)
    return AnchorMatches(
        images[objects], predictions, boxes[objects], batch.labels[learnt][objects], background
    )


class Shortlists(NamedTuple):
    """For each of the P objects to be learnt, C predictions that might answer for it."""

    images: Tensor
    """(P,) indices into the batch."""
    boxes: Tensor
    labels: Tensor
    predictions: Tensor
    """(P, C) indices into an image's N predictions."""
    listed: Tensor
    """(P, C): those that are in the running."""

    def matches(self, layout: Layout, batch: Batch) -> AnchorMatches:
        objects = self.listed.nonzero()[:, 0]
        images, predictions = self.images[objects], self.predictions[self.listed]
        background = _clear_of_ignored(layout, batch)
        background[images, predictions] = False
        return AnchorMatches(
            images, predictions, self.boxes[objects], self.labels[objects], background
        )


def by_shape(
    grids: Tensor, strides: Tensor, anchors: Tensor, batch: Batch, reach: float
) -> Shortlists:
    """YOLOv5's rule: anchors within four times the object's sides, in cells around its centre.

    `grids` are each level's columns and rows, and `anchors` are (levels, A, 2). The cells are the
    centre's own and those of its four neighbours whose middle is less than `reach` cells from it.
    """
    learnt = (batch.labels >= 0) & ~batch.ignored
    boxes = batch.boxes[learnt]
    centres, sides = centres_and_sides(boxes[:, None, None])
    misfit = torch.maximum(sides / anchors, anchors / sides).amax(-1)
    fitting = (misfit < _LARGEST_RATIO) | (misfit == misfit.amin((1, 2), keepdim=True))

    # These are (objects, levels, cells, 2).
    positions, last = centres / strides[:, None, None], grids[:, None] - 1
    cells = positions.long().minimum(last).clamp(min=0) + grids.new_tensor(_STEPS)
    near = (((cells + 0.5 - positions).abs() < reach) & (cells >= 0) & (cells <= last)).all(-1)
    near[..., 0] = True

    areas, per_cell = grids.prod(1), anchors.shape[1]
    flat = (areas.cumsum(0) - areas)[:, None] + cells[..., 1] * grids[:, :1] + cells[..., 0]
    predictions = (flat * near)[..., None] * per_cell + torch.arange(per_cell, device=flat.device)
    listed = near[..., None] & fitting[:, :, None]
    images = learnt.nonzero()[:, 0]
    return Shortlists(
        images, boxes, batch.labels[learnt], predictions.flatten(1), listed.flatten(1)
    )


@torch.no_grad()
def by_cost(lists: Shortlists, boxes: Tensor, scores: Tensor, counted: int) -> Shortlists:
    """SimOTA: each object keeps the k on its list that already predict it best.

    k is the sum of the `counted` highest IoUs on the list. A prediction that two objects keep goes
    to the one that it costs less, unless it is the other's first choice.
    """
    at = lists.images[:, None], lists.predictions
    iou = paired_iou(boxes[at], lists.boxes[:, None]) * lists.listed
    truth = functional.one_hot(lists.labels, scores.shape[-1])[:, None].bool()
    belief = scores[at].sqrt()
    entropy = -(belief.where(truth, 1 - belief) + 1e-8).log().sum(-1)
    cost = (entropy - _BOX_COST * (iou + 1e-8).log()).where(lists.listed, torch.inf)

    wanted = iou.topk(min(counted, iou.shape[1])).values.sum(1, keepdim=True).long().clamp(min=1)
    ranks = cost.argsort(dim=1, stable=True).argsort(dim=1)
    kept = ranks < wanted
    slots = lists.images[:, None] * boxes.shape[1] + lists.predictions
    cheapest = cost.new_full((boxes.shape[0] * boxes.shape[1],), torch.inf)
    cheapest.scatter_reduce_(0, slots[kept], cost[kept], "amin")
    return lists._replace(listed=kept & ((cost == cheapest[slots]) | (ranks == 0)))


def _clear_of_ignored(layout: Layout, batch: Batch) -> Tensor:
    """(B, N): the predictions whose cell touches no ignored object."""
    ignored = (batch.labels >= 0) & batch.ignored
    centres, sides = centres_and_sides(batch.boxes[ignored][:, None])
    touching = ((layout.points - centres).abs() < (sides + layout.strides) / 2).all(-1)
    counts = centres.new_zeros(len(ignored), len(layout.points))
    return counts.index_add(0, ignored.nonzero()[:, 0], touching.float()) == 0
