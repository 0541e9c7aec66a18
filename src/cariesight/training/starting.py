"""The weights that a run starts from: a pretrained backbone, an earlier model, or none."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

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
    # One class of another name is most likely the same thing.
    alone = len(classes) == len(card.classes) == 1
    sources = [0] if alone else [places.get(class_key(name)) for name in classes]
    layers, own = {} if alone else _class_layers(design), network.state_dict()
    for name, old in known.state_dict().items():
        if name in layers and name in own:
            layers[name].copy(own[name], old, sources)
        elif name in own and own[name].shape == old.shape:
            own[name].copy_(old)
    fresh = [name for name, source in zip(classes, sources, strict=True) if source is None]
    log.info("Starting from %s. New classes: %s.", card.id, ", ".join(fresh) or "none")


@dataclass(frozen=True, slots=True)
class _ClassLayer:
    """A tensor that has, for each anchor, some other outputs and then one for each class."""

    axis: int
    anchors: int
    others: int

    def copy(self, new: Tensor, old: Tensor, sources: Sequence[int | None]) -> None:
        new, old = (
            torch.unflatten(t.movedim(self.axis, 0), 0, (self.anchors, -1)) for t in (new, old)
        )
        new[:, : self.others] = old[:, : self.others]
        new, old = new[:, self.others :], old[:, self.others :]
        # A design may leave out the class outputs where there is only one class.
        for place, source in enumerate(sources[: new.shape[1]]):
            if source is not None and old.shape[1]:
                new[:, place] = old[:, source]


def _class_layers(design: Recipe) -> dict[str, _ClassLayer]:
    """They are the tensors that grow with one more class, whatever the design."""
    with torch.device("meta"):
        two, three = (build_network(design, n, pretrained=False).state_dict() for n in (2, 3))
    return {
        name: _ClassLayer(axis, more - side, side // (more - side) - 2)
        for name, tensor in two.items()
        for axis, (side, more) in enumerate(zip(tensor.shape, three[name].shape, strict=True))
        if more > side
    }
