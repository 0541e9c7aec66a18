"""Keeping a step on whole images within a CPU's memory, since too much ends in a silent kill."""

import ctypes
import logging
import math
import os
import sys
from collections.abc import Sequence

import numpy as np
import torch
from torch import nn

from cariesight.core import boxes
from cariesight.core.errors import UsageError
from cariesight.nets.backbones import Backbone
from cariesight.training.recipe import Recipe
from cariesight.training.survey import Example, preparation_of

# Each output of the backbone is kept again after its norm and its activation, in 32 bits. A third
# as much again stands for the neck and the head.
_BYTES_PER_OUTPUT = 16
_USABLE_SHARE = 0.75
# A CPU takes as long over a step as the step is large, so one that must shrink shrinks well.
_LIGHT_STEP = 3e9
_PROBE = 64
log = logging.getLogger("cariesight")


def within_memory(settled: Recipe, examples: Sequence[Example]) -> Recipe:
    """Minutes ask for what this machine can do, so the step shrinks. Other budgets are refused."""
    if settled.patch_size or torch.cuda.is_available():
        return settled
    per_image, memory = _bytes_per_pixel(settled) * _pixels(settled, examples), _memory()
    if per_image * settled.batch <= _USABLE_SHARE * memory:
        return settled
    assert settled.span
    room = min(_LIGHT_STEP, _USABLE_SHARE * memory)
    batch = max(int(room / per_image), 2)
    scale = math.sqrt(room / (per_image * batch))
    span = settled.span if scale >= 1 else 32 * max(int(settled.span * scale / 32), 2)
    problem = (
        f"A step of {settled.name} needs about {per_image * settled.batch / 1e9:.0f} GB, and this "
        f"machine has {memory / 1e9:.0f} GB and no GPU."
    )
    if not settled.minutes:
        raise UsageError(f"{problem} It would fit with --set batch={batch} --set span={span}.")
    log.warning("%s It trains with batch=%d and span=%d instead.", problem, batch, span)
    return settled.changed({"batch": batch, "span": span})


def _pixels(settled: Recipe, examples: Sequence[Example]) -> float:
    """Of the largest canvas that a batch may be padded to."""
    view = preparation_of(settled)
    sides = boxes.sides(np.array([one.scene.grown(view.min_share) for one in examples]))
    shares = 1 if view.square else (sides / sides.max(axis=1, keepdims=True)).max(axis=0).prod()
    return float(shares * (view.span * settled.zoom) ** 2)


@torch.no_grad()
def _bytes_per_pixel(settled: Recipe) -> float:
    backbone, outputs = Backbone(settled.backbone, settled.strides, 1, pretrained=False), []
    for layer in backbone.modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.register_forward_hook(lambda _, __, output: outputs.append(output.numel()))
    backbone.eval()(torch.zeros(1, 1, _PROBE, _PROBE))
    return float(_BYTES_PER_OUTPUT * sum(outputs) / _PROBE**2)


def _memory() -> int:
    if sys.platform == "win32":
        kilobytes = ctypes.c_ulonglong()
        known = ctypes.windll.kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes))
        return 1024 * kilobytes.value if known else sys.maxsize
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
