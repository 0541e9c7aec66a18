"""The heads of YOLOv5 and YOLOv7, which differ in their towers and in how they assign."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from cariesight.nets.anchor_assigners import Shortlists, by_cost, by_shape
from cariesight.nets.anchor_head import Predictions, Tower, YoloHead
from cariesight.nets.assigners import AnchorMatches
from cariesight.nets.contract import Batch, Candidates
from cariesight.nets.heads import Head
from cariesight.nets.losses import paired_iou
from cariesight.nets.normalisers import pooled, whole_batch
from cariesight.nets.yolo_blocks import conv, rep_conv

NO_TOWER = Tower(nn.Identity, 1)
REP_TOWER = Tower(rep_conv, 2)
LEAD_TOWER = Tower(partial(conv, kernel=3), 2)
AUXILIARY_TOWER = Tower(partial(conv, kernel=3), 2.5)


class Yolov5Head(YoloHead):
    """Every anchor of a fitting shape answers, in the object's cell and the two nearest others."""

    def __init__(
        self,
        tower: Tower,
        widths: Sequence[int],
        strides: Sequence[int],
        anchors: Sequence[tuple[float, float]],
        classes: int,
        box_weight: float,
    ) -> None:
        super().__init__(tower, widths, strides, anchors, classes if classes > 1 else 0)
        self.box_weight = box_weight

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        predicted = self.predict(pyramid)
        return self.judge(predicted, self.assign(pyramid, predicted, batch))

    def assign(self, pyramid: list[Tensor], predicted: Predictions, batch: Batch) -> AnchorMatches:
        return self._shortlists(pyramid, batch, reach=1).matches(predicted.layout, batch)

    def judge(self, predicted: Predictions, matches: AnchorMatches) -> dict[str, Tensor]:
        """Sums over the number of matches, so the terms keep their balance at any image size."""
        boxes, logits = predicted.boxes[matches.images, matches.predictions], predicted.confidence
        # The confidence learns the IoU of its own box: the better one, if it has two objects.
        slots = matches.images * logits.shape[1] + matches.predictions
        iou = paired_iou(boxes.detach(), matches.boxes)
        truth = logits.new_zeros(logits.numel()).scatter_reduce(0, slots, iou, "amax")
        judged = matches.background.flatten().index_fill(0, slots, True)
        terms = {
            "box": self.box_weight * complete_box_iou_loss(boxes, matches.boxes),
            "confidence": functional.binary_cross_entropy_with_logits(
                logits.flatten(), truth, judged.float(), reduction="none"
            ),
        } | predicted.class_loss(matches)
        count = pooled(logits.new_tensor(len(boxes)), whole_batch(logits))
        return {name: term.sum() / count for name, term in terms.items()}

    def _shortlists(self, pyramid: list[Tensor], batch: Batch, reach: float) -> Shortlists:
        grids = [(level.shape[-1], level.shape[-2]) for level in pyramid]
        sizes, strides = (
            torch.tensor(v, device=self.anchors.device) for v in (grids, self.strides)
        )
        return by_shape(sizes, strides, self.anchors, batch, reach)

    def _decode(self, place: Tensor, size: Tensor) -> tuple[Tensor, Tensor]:
        # CIoU has no gradient for a side that rounds to nothing.
        return 2 * place.sigmoid() - 1, (2 * size.sigmoid()).square().clamp(min=1e-3)


class Yolov7Head(Yolov5Head):
    """Of the anchors that YOLOv5 would take, only those answer that already predict well."""

    def assign(self, pyramid: list[Tensor], predicted: Predictions, batch: Batch) -> AnchorMatches:
        return self.guide(pyramid, predicted, batch, reach=1, counted=10)

    def guide(
        self, pyramid: list[Tensor], lead: Predictions, batch: Batch, reach: float, counted: int
    ) -> AnchorMatches:
        lists = self._shortlists(pyramid, batch, reach)
        return by_cost(lists, lead.boxes, lead.scores(), counted).matches(lead.layout, batch)


class LeadGuidedHead(Head):
    """YOLOv7-W6's heads. The bottom-up path is here, as the auxiliary head reads what precedes it.

    The lead head's predictions assign for both: finely for itself, among three cells, and coarsely
    for the auxiliary head, among five.
    """

    _AUXILIARY_WEIGHT = 0.25
    _COUNTED = 20

    def __init__(self, up: nn.Module, lead: Yolov7Head, auxiliary: Yolov5Head) -> None:
        super().__init__()
        self.up, self.lead, self.auxiliary = up, lead, auxiliary

    def forward(self, pyramid: list[Tensor]) -> Candidates:
        candidates: Candidates = self.lead(self.up(pyramid))
        return candidates

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        lead = self.lead.predict(self.up(pyramid))
        fine, coarse = (
            self.lead.guide(pyramid, lead, batch, reach, self._COUNTED) for reach in (1, 2)
        )
        helping = self.auxiliary.judge(self.auxiliary.predict(pyramid), coarse)
        return self.lead.judge(lead, fine) | {
            f"coarse_{name}": self._AUXILIARY_WEIGHT * loss for name, loss in helping.items()
        }
