"""The panoramic paper's networks, put together from shared parts."""

from collections.abc import Callable, Sequence

from cariesight.core.errors import UsageError
from cariesight.nets.backbones import Backbone
from cariesight.nets.cascade import STAGES, Cascade, Stage
from cariesight.nets.dense import Dense
from cariesight.nets.fpn import FeaturePyramid
from cariesight.nets.proposals import IOU_LOSSES, ProposalHead, RegionHead
from cariesight.nets.roi_heads import BoxHead, MaskHead
from cariesight.training.recipe import Recipe


def level_strides(recipe: Recipe, widths: Sequence[int]) -> list[int]:
    """Of a neck's outputs, which may be more or fewer than its inputs."""
    return [recipe.strides[0] << level for level in range(len(widths))]


def _cascade(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    neck = FeaturePyramid(backbone.widths, recipe.width, "pool")
    proposer = ProposalHead(recipe.width, level_strides(recipe, neck.widths), recipe.anchor_scale)
    stages = [
        Stage(
            BoxHead(recipe.width, recipe.hidden, classes),
            MaskHead(recipe.width, recipe.head_depth, classes) if recipe.masks else None,
            *settings,
        )
        for settings in STAGES
    ]
    head = Cascade(proposer, stages, recipe.strides, recipe.proposals, recipe.samples)
    return Dense(backbone, neck, head)


def _proi(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    if classes > 1 and not recipe.hull:
        raise UsageError(f"P-RoI finds one region, not {classes} classes. Use --set hull=true.")
    neck = FeaturePyramid(backbone.widths, recipe.width, "pool")
    strides, iou_loss = level_strides(recipe, neck.widths), IOU_LOSSES.get(recipe.region_loss)
    head = RegionHead(recipe.width, strides, recipe.anchor_scale, recipe.lambda_p, iou_loss)
    return Dense(backbone, neck, head)


TWO_STAGE: dict[str, Callable[[Recipe, Backbone, int], Dense]] = {
    "cascade": _cascade,
    "proi": _proi,
}
