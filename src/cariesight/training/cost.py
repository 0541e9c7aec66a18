"""What a trained model costs to run."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.utils.flop_counter import FlopCounterMode

from cariesight.imaging.prepare import view_of
from cariesight.runtime.model import Model
from cariesight.training.networks import build_network
from cariesight.training.recipe import Recipe
from cariesight.training.survey import Example, open_case

_IMAGES_TIMED = 15


@dataclass(frozen=True, slots=True)
class Cost:
    parameters: int
    gflops: float
    """For the median input; a multiplication and an addition count as two."""
    milliseconds: float
    """Median time from a decoded image to findings, on ONNX Runtime."""


def measure_cost(model: Model, recipe: Recipe, examples: Sequence[Example]) -> Cost:
    card = model.card
    seconds, sizes = [], []
    for example in examples[:_IMAGES_TIMED]:
        image = open_case(example.case)
        sizes.append(view_of(image, example.scene, card.preparation).target)
        started = time.perf_counter()
        model.find(image, example.scene)
        seconds.append(time.perf_counter() - started)
    width, height = sorted(sizes, key=lambda size: size[0] * size[1])[len(sizes) // 2]
    channels = card.preparation.channels
    network = build_network(
        recipe.changed({"channels": channels}), len(card.classes), pretrained=False
    )
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(torch.zeros(1, channels, height, width))
    return Cost(card.parameters, counter.get_total_flops() / 1e9, statistics.median(seconds) * 1e3)
