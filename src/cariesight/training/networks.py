"""Putting a recipe's network together. Nothing else in training knows its parts."""

from typing import cast

import torch

from cariesight.core.errors import UsageError
from cariesight.nets.anatomy import AnatomyHead
from cariesight.nets.auto_assign import AutoAssign
from cariesight.nets.backbones import Backbone
from cariesight.nets.contract import Network
from cariesight.nets.dense import Dense
from cariesight.nets.feature_crop import FeatureCrop
from cariesight.nets.heads import ExclusiveHead, GaussianHead, Head, PupilHead, VerdictHead
from cariesight.nets.necks import TopDown
from cariesight.runtime.bundle import Bundle
from cariesight.training.export import load_weights, shipped
from cariesight.training.one_stage import ONE_STAGE
from cariesight.training.recipe import Recipe, load_recipe
from cariesight.training.region import REGION_FOLDER, given_region, region_phase
from cariesight.training.resuming import RECIPE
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
    if recipe.anatomy:
        network.auxiliary_anatomy = AnatomyHead(widths[0], strides[0])
    if recipe.crop_features:
        return FeatureCrop(network, strides, *_held_region(region_recipe_of(recipe), region))
    return network


def _held_region(recipe: Recipe, trained: Bundle | None) -> tuple[Network, int, int]:
    """The region network, with the side and the channels of its input."""
    sizing = trained.card.preparation if trained else recipe
    if not (sizing.square and sizing.span) or (trained and len(trained.card.classes) > 1):
        raise UsageError("crop_features needs a region model with one class and a square span.")
    channels = sizing.channels or 1
    network = build_network(recipe.changed({"channels": channels}), 1, pretrained=False)
    if trained and load_weights(network, trained.graph()) < 0.9:
        raise UsageError(f"{trained.folder} is another network than {recipe.name}'s.")
    return network, sizing.span, channels


def count_parameters(network: Network) -> int:
    """At inference."""
    return sum(parameter.numel() for parameter in shipped(network.named_parameters()).values())


def parameters_of(recipe: Recipe, classes: int) -> int:
    """All that a recipe's bundle runs, its region model included. No weights are made."""
    with torch.device("meta"):
        own = count_parameters(build_network(recipe, classes, pretrained=False))
    apart = recipe.region_recipe and not recipe.crop_features
    return own + (parameters_of(region_recipe_of(recipe), 1) if apart else 0)


def region_recipe_of(recipe: Recipe) -> Recipe:
    """That of its region model, whether phase 1 is to train it or it is given."""
    if given := given_region(recipe):
        # In a two-phase bundle, the folder's own recipe is the detector's.
        files = (given.folder / part / RECIPE for part in (REGION_FOLDER, ""))
        kept = (load_recipe(str(file)) for file in files if file.is_file())
        return next((r for r in kept if r.role == "locator"), None) or load_recipe(given.card.name)
    phase = region_phase(recipe)
    assert phase
    return phase


def _cariesight(recipe: Recipe, backbone: Backbone, classes: int) -> Dense:
    plain = PupilHead if recipe.teachers else GaussianHead
    head: Head = (ExclusiveHead if recipe.role == "numberer" else plain)(
        recipe.width, classes, recipe.strides[0], recipe.spread, recipe.box_weight
    )
    if recipe.role == "locator":
        head = VerdictHead(head, recipe.width, classes)
    return Dense(backbone, TopDown(backbone.widths, recipe.width), head)
