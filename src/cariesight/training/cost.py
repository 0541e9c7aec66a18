"""What a trained model costs to run."""

import math
import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch.utils.flop_counter import FlopCounterMode

from cariesight.core.boxes import Size
from cariesight.runtime.model import Model
from cariesight.training.networks import build_network, region_recipe_of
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
    """Of the model together with its own region model, if it has one. `recipe` is settled."""
    stages = [(model, recipe), *([(model.stage, region_recipe_of(recipe))] if model.stage else [])]
    seconds, sizes = [], []
    for example in examples[:_IMAGES_TIMED]:
        image = open_case(example.case)
        sizes.append([stage.view(image, example.scene)[0].target for stage, _ in stages])
        started = time.perf_counter()
        model.find(image, example.scene)
        seconds.append(time.perf_counter() - started)
    median = sorted(sizes, key=lambda own: math.prod(own[0]))[len(sizes) // 2]
    flops = sum(_flops(*stage, size) for stage, size in zip(stages, median, strict=True))
    return Cost(model.card.parameters, flops / 1e9, statistics.median(seconds) * 1e3)


def _flops(model: Model, recipe: Recipe, size: Size) -> int:
    channels, classes = model.card.preparation.channels, len(model.card.classes)
    network = build_network(recipe.changed({"channels": channels}), classes, pretrained=False)
    with FlopCounterMode(display=False) as counter, torch.no_grad():
        network.eval()(torch.zeros(1, channels, *size[::-1]))
    return int(counter.get_total_flops())
