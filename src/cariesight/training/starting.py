"""The weights that a run starts from: a pretrained backbone, an earlier model, or none."""

import logging
from collections.abc import Sequence

import onnx
import torch
from torch import Tensor

from cariesight.core.errors import UsageError
from cariesight.labels.names import class_key
from cariesight.nets.contract import Network
from cariesight.runtime.bundle import Bundle
from cariesight.training.export import load_weights
from cariesight.training.networks import build_network
from cariesight.training.recipe import Recipe

_LEAST_FIT = 0.9
log = logging.getLogger("cariesight")


def starting_network(
    recipe: Recipe, classes: Sequence[str], earlier: Bundle | None, region: Bundle | None
) -> Network:
    torch.manual_seed(recipe.seed)
    pretrained = recipe.pretrained and not earlier
    network = build_network(recipe, len(classes), pretrained=pretrained, region=region)
    if earlier:
        _take_over(network, classes, recipe, earlier)
    elif not pretrained:
        log.warning(
            "%s starts without pretrained weights, so it needs far more images and time.",
            recipe.backbone,
        )
    return network


def _take_over(network: Network, classes: Sequence[str], recipe: Recipe, earlier: Bundle) -> None:
    """Everything but the outputs for classes that the earlier model did not have."""
    card, graph = earlier.card, earlier.graph()
    has_masks = len(onnx.load_from_string(graph).graph.output) > 2
    design = recipe.changed({"masks": has_masks, "crop_features": False})
    known = build_network(design, len(card.classes), pretrained=False)
    if load_weights(known, graph) < _LEAST_FIT:
        raise UsageError(
            f"{recipe.start_from} is another network than this recipe's ({recipe.network} on "
            f"{recipe.backbone}). It has the backbone {card.backbone} and was made by "
            f"`{card.command}`: give that recipe and its settings."
        )
    places = {class_key(name): place for place, name in enumerate(card.classes)}
    sources = [places.get(class_key(name)) for name in classes]
    # The tensors that grow with one more class are the class layers, whatever the design.
    with torch.device("meta"):
        other = len(card.classes) - 1 if len(card.classes) > 1 else 2
        varied = build_network(design, other, pretrained=False).state_dict()
    own = network.state_dict()
    for name, old in known.state_dict().items():
        if name not in own:
            continue
        if name in varied and varied[name].shape != old.shape:
            _copy_class_rows(own[name], old, varied[name].shape, sources, len(card.classes))
        elif own[name].shape == old.shape:
            own[name].copy_(old)
    fresh = [name for name, source in zip(classes, sources, strict=True) if source is None]
    log.info("Starting from %s. New classes: %s.", card.id, ", ".join(fresh) or "none")


def _copy_class_rows(
    new: Tensor, old: Tensor, varied: torch.Size, sources: Sequence[int | None], known: int
) -> None:
    """A class layer has, for each anchor, its other outputs and then one for each class."""
    axis = next(i for i, side in enumerate(old.shape) if side != varied[i])
    anchors = abs(old.shape[axis] - varied[axis])
    others = old.shape[axis] // anchors - known
    if new.shape[axis] != anchors * (others + len(sources)):
        return
    new, old = (tensor.movedim(axis, 0).unflatten(0, (anchors, -1)) for tensor in (new, old))
    new[:, :others] = old[:, :others]
    for place, source in enumerate(sources):
        if source is not None:
            new[:, others + place] = old[:, others + source]
