"""The papers' one-stage detectors, put together from shared parts."""

from collections.abc import Callable

from cariesight.core.errors import UsageError
from cariesight.nets.anchor_head import AnchorHead
from cariesight.nets.backbones import Backbone
from cariesight.nets.dense import Dense
from cariesight.nets.necks import JoinedPyramid
from cariesight.training.recipe import Recipe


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


ONE_STAGE: dict[str, Callable[[Recipe, Backbone, int], Dense]] = {"yolov3": _yolov3}
