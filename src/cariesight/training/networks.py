"""Putting a recipe's network together. Nothing else in training knows its parts."""

from typing import cast

import torch

from cariesight.core.errors import UsageError
from cariesight.nets.auto_assign import AutoAssign
from cariesight.nets.backbones import Backbone
from cariesight.nets.contract import Network
from cariesight.nets.dense import Dense
from cariesight.nets.feature_crop import FeatureCrop
from cariesight.nets.heads import ExclusiveHead, GaussianHead, Head, VerdictHead
from cariesight.nets.necks import TopDown
from cariesight.runtime.bundle import Bundle
from cariesight.training.export import load_weights, shipped
from cariesight.training.one_stage import ONE_STAGE
from cariesight.training.recipe import Recipe, load_recipe
from cariesight.training.two_stage import TWO_STAGE, level_strides


def build_network(
    recipe: Recipe, classes: int, *, pretrained: bool, region: Bundle | None = None
) -> Network:
    """Under `crop_features` it holds the trained `region` model, or else an untrained one."""
    backbone = Backbone(recipe.backbone, recipe.strides, recipe.channels or 1, pretrained)
    designs = {"cariesight": _cariesight, **ONE_STAGE, **TWO_STAGE}
    network = designs[recipe.network](recipe, backbone, classes)
    widths = cast(list[int], network.neck.widths)
    strides = level_strides(recipe, widths)
    if recipe.auxiliary_head:
        network.auxiliary = AutoAssign(widths, strides, classes)
    if not recipe.crop_features:
        return network
    own = _region_recipe(recipe)
    sizing = region.card.preparation if region else own
    if not (sizing.square and sizing.span):
        raise UsageError("crop_features needs a region_recipe with a span and square = true.")
    channels = sizing.channels or 1
    locator = build_network(own.changed({"channels": channels}), 1, pretrained=False)
    if region and load_weights(locator, region.graph()) < 0.9:
        raise UsageError(f"{region.folder} is another network than {own.name}'s.")
    return FeatureCrop(network, strides, locator, sizing.span, channels)


def count_parameters(network: Network) -> int:
    """At inference."""
    return sum(parameter.numel() for parameter in shipped(network.named_parameters()).values())


def parameters_of(recipe: Recipe, classes: int) -> int:
    """All that a recipe's bundle runs, its region model included. No weights are made."""
    with torch.device("meta"):
        own = count_parameters(build_network(recipe, classes, pretrained=False))
    apart = recipe.region_recipe and not recipe.crop_features
    return own + (parameters_of(_region_recipe(recipe), 1) if apart else 0)


def _region_recipe(recipe: Recipe) -> Recipe:
    assert recipe.region_recipe
    own = load_recipe(recipe.region_recipe)
    return own.changed({"channels": own.channels or recipe.channels})


def _cariesight(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    head: Head = (ExclusiveHead if recipe.role == "numberer" else GaussianHead)(
        recipe.width, classes, recipe.strides[0], recipe.spread, recipe.box_weight
    )
    if recipe.role == "locator":
        head = VerdictHead(head, recipe.width, classes)
    return Dense(backbone, TopDown(backbone.widths, recipe.width), head)
