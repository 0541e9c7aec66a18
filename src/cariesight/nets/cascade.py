"""Cascade Mask R-CNN: proposals, then stages that each demand and deliver a closer fit."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import roi_align

from cariesight.nets.anchors import Matches, decode, encode, match, rows_at, sample
from cariesight.nets.contract import Batch, Candidates, OutlinedCandidates
from cariesight.nets.heads import Head
from cariesight.nets.normalisers import pooled
from cariesight.nets.proposals import ProposalHead, propose
from cariesight.nets.roi_heads import BOX_CELLS, MASK_CELLS, BoxHead, MaskHead, RegionReader
from cariesight.nets.selection import clip, extent_of, image_indices, suppress

STAGES = ((0.5, 10, 1.0), (0.6, 20, 0.5), (0.7, 30, 0.25))
"""Each stage's positive IoU, the gain on its box shifts, and the weight of its losses."""
_POSITIVE_SHARE = 0.25
_NMS_IOU, _MOST_CANDIDATES = 0.5, 100


class Stage(nn.Module):
    gains: Tensor

    def __init__(
        self, box: BoxHead, mask: MaskHead | None, iou: float, gain: float, weight: float
    ) -> None:
        super().__init__()
        self.box, self.mask, self.iou, self.weight = box, mask, iou, weight
        self.register_buffer("gains", gain * torch.tensor([1, 1, 0.5, 0.5]), persistent=False)

    def forward(self, read: RegionReader, boxes: Tensor) -> tuple[Tensor, Tensor]:
        """Logits (B, K, 1 + classes) and deltas (B, K, 4) for (B, K, 4) boxes."""
        logits, gained = self.box(_read_all(read, boxes, BOX_CELLS))
        return logits.reshape(*boxes.shape[:2], -1), gained.reshape(boxes.shape) / self.gains

    def losses(
        self, read: RegionReader, boxes: Tensor, matches: Matches, batch: Batch
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Weighted losses on sampled boxes, and those boxes refined, without gradient."""
        logits, deltas = self(read, boxes)
        objects, positive, negative = matches
        sampled = positive | negative
        answers = (batch.labels.gather(1, objects) + 1).where(positive, 0)
        entropy = functional.cross_entropy(logits[sampled], answers[sampled], reduction="sum")
        targets = encode(rows_at(batch.boxes, objects)[positive], boxes[positive])
        distance = functional.smooth_l1_loss(
            deltas[positive] * self.gains, targets * self.gains, reduction="sum"
        )
        samples = pooled(sampled.sum())
        terms = {"class": entropy / samples, "box": distance / samples}
        if self.mask is not None:
            images, outlined, labels, shapes = _mask_targets(boxes, matches, batch)
            errors = functional.binary_cross_entropy_with_logits(
                self.mask(read(images, outlined, MASK_CELLS), labels), shapes, reduction="none"
            )
            terms["mask"] = errors.mean((1, 2)).sum() / pooled(torch.ones_like(labels).sum())
        weighted = {name: self.weight * term for name, term in terms.items()}
        return weighted, decode(deltas.detach(), boxes)


class Cascade(Head):
    """Refines the best `proposals` boxes of an image; each stage learns from `samples` of them.

    Regions are read from the levels at `strides`. Coarser levels only propose.
    """

    def __init__(
        self,
        proposer: ProposalHead,
        stages: Sequence[Stage],
        strides: Sequence[int],
        proposals: int,
        samples: int,
    ) -> None:
        super().__init__()
        self.proposer, self.stages = proposer, nn.ModuleList(stages)
        self.strides, self.proposals, self.samples = strides, proposals, samples

    def forward(self, pyramid: list[Tensor]) -> Candidates | OutlinedCandidates:
        """An image with fewer candidates than another is padded with zeros."""
        read, extent = RegionReader(pyramid, self.strides), extent_of(pyramid[0], self.strides[0])
        boxes, _ = propose(self.proposer.predict(pyramid), extent, self.proposals)
        opinions = []
        for stage in self.stages:
            logits, deltas = stage(read, boxes)
            boxes = clip(decode(deltas, boxes), extent)
            opinions.append(logits)
        scores = torch.stack(opinions).mean(0).softmax(-1)[..., 1:]
        best, labels = scores.max(-1)
        kept, real = suppress(boxes, best, labels, _NMS_IOU, _MOST_CANDIDATES)
        shown = real[..., None].float()
        boxes, scores = rows_at(boxes, kept) * shown, rows_at(scores, kept) * shown
        painters = [head for head in self.stages.modules() if isinstance(head, MaskHead)]
        if not painters:
            return Candidates(boxes, scores)
        regions, labels = _read_all(read, boxes, MASK_CELLS), labels.gather(1, kept).reshape(-1)
        masks = torch.stack([paint(regions, labels).sigmoid() for paint in painters]).mean(0)
        masks = masks.reshape(*kept.shape, 2 * MASK_CELLS, 2 * MASK_CELLS)
        return OutlinedCandidates(boxes, scores, masks * shown[..., None])

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        read, extent = RegionReader(pyramid, self.strides), extent_of(pyramid[0], self.strides[0])
        levels = self.proposer.predict(pyramid)
        losses = self.proposer.losses_of(levels, batch)
        boxes, real = propose(levels, extent, self.proposals)
        for number, stage in enumerate(self.stages, start=1):
            assert isinstance(stage, Stage)
            # The true boxes join each stage, so that it has positives from the first step.
            boxes = torch.cat([batch.boxes, boxes], dim=1)
            real = torch.cat([batch.labels >= 0, real], dim=1)
            matches = match(boxes, batch, stage.iou, stage.iou, rescue=False).among(real)
            chosen, matches = sample(matches, self.samples, _POSITIVE_SHARE)
            terms, refined = stage.losses(read, rows_at(boxes, chosen), matches, batch)
            losses |= {f"{name}_{number}": term for name, term in terms.items()}
            boxes = clip(refined, extent)
            real = (matches.positive | matches.negative) & (chosen >= batch.boxes.shape[1])
        return losses


def _read_all(read: RegionReader, boxes: Tensor, side: int) -> Tensor:
    return read(image_indices(boxes[..., 0]).reshape(-1), boxes.reshape(-1, 4), side)


def _mask_targets(
    boxes: Tensor, matches: Matches, batch: Batch
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The positives whose object has an outline: image, box, label and the mask within the box."""
    masks = (
        batch.ignored.new_zeros(*batch.labels.shape, 1, 1) if batch.masks is None else batch.masks
    )
    wanted = matches.positive & masks.flatten(2).any(2).gather(1, matches.objects)
    images, boxes = image_indices(wanted)[wanted], boxes[wanted]
    objects = images, matches.objects[wanted]
    origins, corners = batch.boxes[objects].chunk(2, dim=1)
    within = (boxes - origins.repeat(1, 2)) / (corners - origins).repeat(1, 2) * masks.shape[-1]
    regions = torch.cat([torch.ones_like(within[:, :1]).cumsum(0) - 1, within], dim=1)
    shapes = roi_align(
        masks[objects][:, None].float(), regions, 2 * MASK_CELLS, sampling_ratio=1, aligned=True
    )
    return images, boxes, batch.labels[objects], (shapes[:, 0] >= 0.5).float()
