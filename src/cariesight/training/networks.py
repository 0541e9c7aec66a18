"""Putting a recipe's network together. Nothing else in training knows its parts."""

from cariesight.nets.backbones import Backbone
from cariesight.nets.contract import Network
from cariesight.nets.dense import Dense
from cariesight.nets.heads import ExclusiveHead, GaussianHead, Head, VerdictHead
from cariesight.nets.necks import TopDown
from cariesight.training.one_stage import ONE_STAGE
from cariesight.training.recipe import Recipe


def build_network(recipe: Recipe, classes: int, *, pretrained: bool) -> Network:
    backbone = Backbone(recipe.backbone, recipe.strides, recipe.channels or 1, pretrained)
    return {"cariesight": _cariesight, **ONE_STAGE}[recipe.network](recipe, backbone, classes)


def _cariesight(recipe: Recipe, backbone: Backbone, classes: int) -> Network:
    head: Head = (ExclusiveHead if recipe.role == "numberer" else GaussianHead)(
        recipe.width, classes, recipe.strides[0], recipe.spread, recipe.box_weight
    )
    if recipe.role == "locator":
        head = VerdictHead(head, recipe.width, classes)
    return Dense(backbone, TopDown(backbone.widths, recipe.width), head)


def count_parameters(network: Network) -> int:
    return sum(parameter.numel() for parameter in network.parameters())
