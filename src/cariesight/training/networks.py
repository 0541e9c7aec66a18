"""Putting a recipe's network together. Nothing else in training knows its parts."""

from cariesight.core.errors import UsageError
from cariesight.nets.anchor_head import AnchorHead
from cariesight.nets.backbones import Backbone
from cariesight.nets.contract import Network
from cariesight.nets.dense import Dense
from cariesight.nets.heads import GaussianHead, Head, VerdictHead
from cariesight.nets.necks import JoinedPyramid, TopDown
from cariesight.training.recipe import Recipe


def build_network(recipe: Recipe, classes: int, *, pretrained: bool) -> Network:
    backbone = Backbone(recipe.backbone, recipe.strides, recipe.channels or 1, pretrained)
    return {"cariesight": _cariesight, "yolov3": _yolov3}[recipe.network](recipe, backbone, classes)


def _cariesight(recipe: Recipe, backbone: Backbone, classes: int) -> Network:
    head: Head = GaussianHead(
        recipe.width, classes, recipe.strides[0], recipe.spread, recipe.box_weight
    )
    if recipe.role == "locator":
        head = VerdictHead(head, recipe.width, classes)
    return Dense(backbone, TopDown(backbone.widths, recipe.width), head)


def _yolov3(recipe: Recipe, backbone: Backbone, classes: int) -> Network:
    if classes > 1 and not recipe.class_term:
        raise UsageError(f"Without class_term the labels may have one class, not {classes}.")
    neck = JoinedPyramid(backbone.widths, recipe.width)
    scored = classes if recipe.class_term else 0
    return Dense(
        backbone,
        neck,
        AnchorHead(neck.widths, recipe.strides, recipe.anchors, scored, recipe.lambda_conf),
    )


def count_parameters(network: Network) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
