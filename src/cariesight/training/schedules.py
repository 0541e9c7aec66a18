"""A recipe's optimiser, and its learning rate over the share of the budget that is spent."""

import math

from timm.optim import param_groups_weight_decay
from torch import nn, optim

from cariesight.training.recipe import Recipe

_WARM_UP = 0.03
_CUT = 0.1
# mmdetection's 1x schedule cuts after 8 and 11 of 12 epochs.
_STEPS = (8 / 12, 11 / 12)
# PyTorch's OneCycleLR, as shares of the budget and of the peak.
_PEAK_AT, _FIRST, _LAST = 0.3, 1 / 25, 1 / 25e4


def make_optimizer(network: nn.Module, recipe: Recipe) -> optim.Optimizer:
    groups = param_groups_weight_decay(network, recipe.weight_decay)
    if recipe.optimizer == "sgd":
        return optim.SGD(groups, recipe.learning_rate, recipe.momentum, foreach=True)
    adam = optim.AdamW if recipe.optimizer == "adamw" else optim.Adam
    return adam(groups, recipe.learning_rate, (recipe.momentum, 0.999), foreach=True)


def rate_factor(schedule: str, done: float, plateaus: int = 0) -> float:
    warmth = min(0.02 + done / _WARM_UP, 1)
    match schedule:
        case "cosine":
            return warmth * _glide(1, 0.01, done)
        case "one-cycle" if done < _PEAK_AT:
            return _glide(_FIRST, 1, done / _PEAK_AT)
        case "one-cycle":
            return _glide(1, _LAST, (done - _PEAK_AT) / (1 - _PEAK_AT))
        case "steps":
            return warmth * _CUT ** sum(done >= step for step in _STEPS)
        case "plateau":
            return warmth * _CUT**plateaus
    return 1


def _glide(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2
