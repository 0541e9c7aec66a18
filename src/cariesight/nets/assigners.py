"""Deciding which locations of a feature map answer for which object."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_convert, box_iou

from cariesight.nets.contract import Batch


class SoftTargets(NamedTuple):
    scores: Tensor
    """(B, N, classes): 1 at an object's most central location, fading outwards."""
    score_weights: Tensor
    """(B, N, classes): 0 on ignored objects, else 1."""
    boxes: Tensor
    """(B, N, 4): the object that each location is most central to."""
    labels: Tensor
    """(B, N): that object's class."""
    box_weights: Tensor
    """(B, N): sums to 1 over each object's locations, so small objects count as much as large."""


def gaussian_targets(
    points: Tensor, stride: int, batch: Batch, classes: int, spread: float
) -> SoftTargets:
    """A bell over each box, its deviation `spread` times the box's side.

    Readers draw lesions loosely, so a hard edge between object and background would teach noise.
    The bell is never narrower than the grid, so the smallest lesion still has a location.
    With one class, every object counts as that class.
    """
    centres = (batch.boxes[..., :2] + batch.boxes[..., 2:]) / 2
    deviations = ((batch.boxes[..., 2:] - batch.boxes[..., :2]) * spread).clamp(min=stride / 2)
    offsets = (points[None, :, None] - centres[:, None]) / deviations[:, None]
    distances = offsets.square().sum(-1)
    bells = torch.exp((distances.amin(1, keepdim=True) - distances) / 2)
    bells = bells * ((bells > 0.02) & (batch.labels >= 0)[:, None])
    learnt = bells * ~batch.ignored[:, None]

    of_class = functional.one_hot(batch.labels.clamp(0, classes - 1), classes)[:, None]
    scores = (learnt[..., None] * of_class).amax(2)
    unknown = ((bells - learnt)[..., None] * of_class).amax(2) > scores

    height, owner = learnt.max(2)
    totals = torch.zeros_like(centres[..., 0]).scatter_add(1, owner, height)
    return SoftTargets(
        scores=scores,
        score_weights=(~unknown).float(),
        boxes=batch.boxes.gather(1, owner[..., None].expand(-1, -1, 4)),
        labels=batch.labels.gather(1, owner),
        box_weights=height / totals.gather(1, owner).clamp(min=1e-6),
    )


class AnchorMatches(NamedTuple):
    """P objects, each with the one prediction that answers for it."""

    images: Tensor
    """(P,) indices into the batch."""
    predictions: Tensor
    """(P,) indices into an image's N predictions."""
    boxes: Tensor
    labels: Tensor
    background: Tensor
    """(B, N): the predictions that should say that nothing is there."""


def best_anchors(
    points: Tensor, anchors: Tensor, predicted: Tensor, batch: Batch, ignore_iou: float
) -> AnchorMatches:
    """YOLOv3's rule: the anchor most like the object in shape, in the cell of its centre.

    `points` and `anchors` are (N, 2). Other predictions that overlap an object by more than
    `ignore_iou` are left alone.
    """
    present = batch.labels >= 0
    learnt = present & ~batch.ignored
    boxes = batch.boxes[learnt]
    centres, sides = box_convert(boxes, "xyxy", "cxcywh")[:, None].split(2, dim=-1)
    shared = torch.minimum(sides, anchors).prod(-1)
    likeness = shared / (sides.prod(-1) + anchors.prod(-1) - shared)
    distances = (points - centres).square().sum(-1)
    chosen = distances.where(likeness == likeness.amax(1, keepdim=True), torch.inf).argmin(1)

    images = learnt.nonzero()[:, 0]
    background = torch.stack(
        [
            (box_iou(own, truth[real]) <= ignore_iou).all(1)
            for own, truth, real in zip(predicted.detach(), batch.boxes, present, strict=True)
        ]
    )
    background[images, chosen] = False
    return AnchorMatches(images, chosen, boxes, batch.labels[learnt], background)
