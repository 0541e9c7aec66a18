"""The papers' one-stage detectors, put together from shared parts."""

from collections.abc import Callable

from cariesight.core.errors import UsageError
from cariesight.nets.anchor_head import AnchorHead
from cariesight.nets.backbones import Backbone
from cariesight.nets.bifpn import BidirectionalPyramid
from cariesight.nets.dense import Dense
from cariesight.nets.fpn import FeaturePyramid
from cariesight.nets.necks import JoinedPyramid
from cariesight.nets.retina_head import EFFICIENTDET, RETINANET, RetinaHead, Style
from cariesight.nets.yolo_blocks import pooled_and_strided, strided
from cariesight.nets.yolo_heads import (
    AUXILIARY_TOWER,
    LEAD_TOWER,
    NO_TOWER,
    REP_TOWER,
    LeadGuidedHead,
    Yolov5Head,
    Yolov7Head,
)
from cariesight.nets.yolo_necks import yolov5_neck, yolov7_neck
from cariesight.training.recipe import Recipe
from cariesight.training.two_stage import level_strides


def _retinanet(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    neck = FeaturePyramid(backbone.widths, recipe.width, "conv")
    return Dense(backbone, neck, _retina_head(RETINANET, recipe, neck.widths, classes))


def _efficientdet(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    neck = BidirectionalPyramid(backbone.widths, recipe.width, recipe.depth)
    return Dense(backbone, neck, _retina_head(EFFICIENTDET, recipe, neck.widths, classes))


def _retina_head(style: Style, recipe: Recipe, widths: list[int], classes: int) -> RetinaHead:
    strides = level_strides(recipe, widths)
    return RetinaHead(
        style, widths, strides, classes, recipe.head_depth, recipe.anchor_scale, recipe.box_weight
    )


def _yolov3(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    if classes > 1 and not recipe.class_term:
        raise UsageError(f"Without class_term the labels may have one class, not {classes}.")
    neck = JoinedPyramid(backbone.widths, recipe.width)
    scored = classes if recipe.class_term else 0
    return Dense(
        backbone,
        neck,
        AnchorHead(neck.widths, recipe.strides, recipe.anchors, scored, recipe.lambda_conf),
    )


def _yolov5(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    widths = [recipe.width << level for level in range(len(recipe.strides))]
    head = Yolov5Head(NO_TOWER, widths, recipe.strides, recipe.anchors, classes, recipe.box_weight)
    return Dense(backbone, yolov5_neck(backbone.widths, widths, recipe.depth), head)


def _yolov7(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    widths = [recipe.width << level for level in range(len(recipe.strides))]
    neck = yolov7_neck(backbone.widths, widths, recipe.depth, pooled_and_strided)
    head = Yolov7Head(REP_TOWER, widths, recipe.strides, recipe.anchors, classes, recipe.box_weight)
    return Dense(backbone, neck, head)


def _yolov7_w6(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    widths = [recipe.width * (level + 1) for level in range(len(recipe.strides))]
    neck = yolov7_neck(backbone.widths, widths, recipe.depth, strided)
    shared = widths, recipe.strides, recipe.anchors, classes, recipe.box_weight
    heads = Yolov7Head(LEAD_TOWER, *shared), Yolov5Head(AUXILIARY_TOWER, *shared)
    return Dense(backbone, neck.down, LeadGuidedHead(neck.up, *heads))


ONE_STAGE: dict[str, Callable[[Recipe, Backbone, int], Dense]] = {
    "retinanet": _retinanet,
    "efficientdet": _efficientdet,
    "yolov3": _yolov3,
    "yolov5": _yolov5,
    "yolov7": _yolov7,
    "yolov7-w6": _yolov7_w6,
}
