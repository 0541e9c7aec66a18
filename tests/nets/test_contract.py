"""What every network must do, over all built-in recipes."""

import numpy as np
import onnx
import pytest
import torch
from safetensors.torch import load, save

from cariesight.core import boxes
from cariesight.core.errors import CariesightError
from cariesight.nets.contract import MASK_SIDE, Batch
from cariesight.training import export as exporting
from cariesight.training.export import check_parity, export, load_weights
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.recipe import built_in_names, load_recipe

MARKS = np.array([[8.0, 10, 48, 42], [70, 20, 74, 23]])

VARIANTS = {
    "default+auxiliary": {"auxiliary_head": True},
    "mouth-yolov3+auxiliary": {"auxiliary_head": True},
    "cascade-r50+boxes-only": {"masks": False},
    "cascade-r50+cropped": {"region_recipe": "region-proi", "crop_features": True}
    | {"region.width": 8},
}
FULL = {
    name: load_recipe(name.partition("+")[0]).changed({"channels": 1, "class_term": True} | changes)
    for name, changes in ({name: {} for name in built_in_names()} | VARIANTS).items()
}
SHRINK = {"backbone": "mobilenetv4_conv_small_035", "width": 16, "depth": 1, "head_depth": 1}
SHRINK |= {"hidden": 32, "proposals": 40, "samples": 24}
DESIGN = {"network", "role", "strides", "masks", "auxiliary_head", "crop_features"}
# Recipes that differ only in size shrink to the same network, which runs once.
DISTINCT = {FULL[name].model_dump_json(include=DESIGN): name for name in reversed(FULL)}
RECIPES = [
    *(pytest.param(FULL[name].changed(SHRINK), id=f"small-{name}") for name in DISTINCT.values()),
    *(pytest.param(FULL[name], id=f"full-{name}", marks=pytest.mark.slow) for name in FULL),
]


def build(recipe, seed=0):
    torch.manual_seed(seed)
    return build_network(recipe, 2, pretrained=False)


def batch_of(*counts, outlined=1, ignored=False):
    """Images with that many of the marks, of which the first `outlined` have an outline."""
    random = torch.Generator().manual_seed(0)
    images = 0.1 * torch.randn(len(counts), 1, 64, 128, generator=random)
    shown = torch.arange(2) < torch.tensor(counts)[:, None]
    for image, count in zip(images, counts, strict=True):
        for x0, y0, x1, y1 in MARKS[:count].astype(int):
            image[:, y0:y1, x0:x1] += 2
    masks = torch.zeros(*shown.shape, MASK_SIDE, MASK_SIDE, dtype=torch.bool)
    masks[:, :outlined, : MASK_SIDE // 2] = True
    marks = torch.tensor(MARKS).float() * shown[..., None]
    labels = torch.arange(2).where(shown, -1)
    return Batch(images, marks, labels, shown & ignored, masks if outlined else None)


@pytest.mark.parametrize("recipe", RECIPES)
def test_losses_are_finite_and_reach_every_parameter(recipe):
    network = build(recipe)
    trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
    for batch, precision in [
        (batch_of(0, 0), torch.float32),
        (batch_of(0, 2, outlined=0), torch.float32),
        (batch_of(1, 2, ignored=True), torch.float32),
        (batch_of(1, 2), torch.bfloat16),
    ]:
        with torch.autocast("cpu", enabled=precision == torch.bfloat16):
            losses = network.losses(batch)
        assert {(loss.ndim, loss.dtype) for loss in losses.values()} == {(0, torch.float32)}
        assert all(loss.isfinite() for loss in losses.values())
        gradients = torch.autograd.grad(sum(losses.values()), trainable)
        assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("recipe", RECIPES)
def test_it_survives_saving_and_export(recipe):
    network, other = build(recipe), build(recipe, seed=1).eval()
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.1 * torch.randn_like(parameter) / parameter[:1].numel() ** 0.5
        for norm in (m for m in network.modules() if isinstance(m, torch.nn.BatchNorm2d)):
            norm.momentum = 1.0
        network(torch.randn(2, 1, 128, 192))  # Gives the norm layers statistics to match.
    graph = export(network, 1)
    stored = [tensor.name for tensor in onnx.load_from_string(graph).graph.initializer]
    assert not any("auxiliary" in name.split(".") for name in stored)
    with pytest.raises(CariesightError, match="disagrees"):
        check_parity(other, graph, 1)
    assert load_weights(other, graph) > 0.99
    check_parity(other, graph, 1)

    saved = build(recipe, seed=2).eval()
    saved.load_state_dict(load(save(network.state_dict())))
    images = batch_of(1, 2).images
    torch.testing.assert_close(saved(images), network(images), rtol=0, atol=0)


@pytest.mark.slow
@pytest.mark.parametrize("recipe", [recipe for recipe in RECIPES if "cropped" not in recipe.id])
def test_it_can_fit_a_few_images(recipe):
    network, batch = build(recipe), batch_of(1, 0)
    # Adam moves every weight by its rate, which is too far in wide layers.
    rate = 2e-3 if count_parameters(network) < 1e7 else 1e-4
    optimizer = torch.optim.Adam(network.parameters(), rate, foreach=True)
    for _ in range(120):
        optimizer.zero_grad()
        sum(network.losses(batch).values()).backward()
        optimizer.step()
    found, scores, *outlines = (part.detach().numpy() for part in network(batch.images))
    best = scores[0, :, 0].argmax()
    assert boxes.iou(found[0, best], MARKS[0]) > 0.7
    assert scores[0, best, 0] > 0.5 > scores[1].max()
    for masks in outlines:
        assert masks[0, best, :10].mean() > 0.8 > 0.2 > masks[0, best, -10:].mean()


@pytest.mark.parametrize(("wrong", "agrees"), [(0, True), (5, True), (6, False)])
def test_parity_allows_any_order_and_a_few_near_ties(wrong, agrees):
    corners, scores = np.arange(400.0).reshape(100, 4), np.linspace(0, 1, 100)[:, None]
    spoilt = scores + 2 * (np.arange(100) < wrong)[:, None]
    assert exporting._agree([corners[::-1], spoilt[::-1]], [corners, scores]) == agrees
