"""What every network must do, over all built-in recipes."""

import numpy as np
import pytest
import torch

from cariesight.core import boxes
from cariesight.core.errors import CariesightError
from cariesight.core.findings import Findings
from cariesight.training.export import check_parity, export, load_weights
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.recipe import built_in_names, load_recipe
from cariesight.training.sampling import collate

CLASSES = ("a", "b")
MARKS = np.array([[8.0, 10, 48, 42], [70, 20, 74, 23]])


SMALL = {"backbone": "mobilenetv4_conv_small", "width": 16}
SIZES = [pytest.param(SMALL, id="small"), pytest.param({}, id="full", marks=pytest.mark.slow)]


@pytest.fixture(params=SIZES)
def size(request):
    return request.param


@pytest.fixture(params=built_in_names())
def build(request, size):
    torch.manual_seed(0)
    recipe = load_recipe(request.param).changed(size | {"channels": 1, "class_term": True})
    return lambda: build_network(recipe, len(CLASSES), pretrained=False)


def batch_of(*counts):
    patches = []
    for count in counts:
        planes = np.random.default_rng(count).normal(0, 0.1, (1, 64, 96)).astype(np.float32)
        for x0, y0, x1, y1 in MARKS[:count].astype(int):
            planes[:, y0:y1, x0:x1] += 2
        patches.append((planes, Findings(MARKS[:count], np.arange(count), CLASSES)))
    return collate(patches)


@pytest.mark.parametrize("counts", [(0, 0), (0, 2), (1, 2)])
def test_losses_are_finite_and_reach_every_parameter(build, counts):
    network = build()
    losses = network.losses(batch_of(*counts))
    assert all(loss.ndim == 0 and loss.isfinite() for loss in losses.values())
    sum(losses.values()).backward()
    gradients = [parameter.grad for parameter in network.parameters()]
    assert all(gradient is not None and gradient.isfinite().all() for gradient in gradients)


def test_export_agrees_with_torch_and_gives_its_weights_back(build):
    network, other = build(), build().eval()
    network(batch_of(1, 2).images)  # Moves the norm layers' statistics off their defaults.
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.05 * torch.randn_like(parameter)
    graph = export(network, 1)
    with pytest.raises(CariesightError, match="disagrees"):
        check_parity(other, graph, 1)
    assert load_weights(other, graph) > 0.99
    check_parity(other, graph, 1)


def test_it_can_fit_an_image(build):
    network, batch = build(), batch_of(1, 0)
    # Adam moves every weight by its rate, which is too far in wide layers.
    rate = 2e-3 if count_parameters(network) < 1e7 else 1e-4
    optimizer = torch.optim.Adam(network.parameters(), rate)
    for _ in range(80):
        optimizer.zero_grad()
        sum(network.losses(batch).values()).backward()
        optimizer.step()
    found, scores = (part.detach().numpy() for part in network(batch.images))
    assert boxes.iou(found[0, scores[0, :, 0].argmax()], MARKS[0]) > 0.7
    assert scores[0, :, 0].max() > 0.5 > scores[1].max()
