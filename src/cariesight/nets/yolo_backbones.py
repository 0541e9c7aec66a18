"""The backbones of YOLOv5 and YOLOv7, as stages that each give one level of a pyramid."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from torch import nn

from cariesight.nets.yolo_blocks import (
    Summed,
    bottleneck,
    conv,
    cross_stage,
    elan,
    pooled_and_strided,
    strided,
)


class Stage(NamedTuple):
    """Halves the resolution."""

    width: int
    layers: tuple[nn.Module, ...]


def _folding_stem(channels: int, width: int) -> Stage:
    """The same as folding each 2 x 2 pixels into channels, then convolving by 3 x 3."""
    return Stage(width, (conv(channels, width, 6, stride=2),))


def _elan(inputs: int, outputs: int, hidden: int) -> nn.Module:
    pairs = [nn.Sequential(conv(hidden, hidden, 3), conv(hidden, hidden, 3)) for _ in range(2)]
    return elan(inputs, outputs, hidden, pairs, hidden)


def _yolov5_m(channels: int) -> Iterator[Stage]:
    yield _folding_stem(channels, 48)
    for width, depth in ((96, 2), (192, 4), (384, 6), (768, 2)):
        half = width // 2
        residuals = (Summed([nn.Identity(), bottleneck(half)]) for _ in range(depth))
        yield Stage(width, (strided(half, width), cross_stage(width, width, half, *residuals)))


def _yolov7_l(channels: int) -> Iterator[Stage]:
    yield Stage(64, (conv(channels, 32, 3), strided(32, 64), conv(64, 64, 3)))
    yield Stage(256, (strided(64, 128), _elan(128, 256, 64)))
    for inputs, width, hidden in ((256, 512, 128), (512, 1024, 256), (1024, 1024, 256)):
        yield Stage(width, (pooled_and_strided(inputs, inputs), _elan(inputs, width, hidden)))


def _yolov7_w6(channels: int) -> Iterator[Stage]:
    yield _folding_stem(channels, 64)
    for inputs, width in pairwise((64, 128, 256, 512, 768, 1024)):
        yield Stage(width, (strided(inputs, width), _elan(width, width, width // 2)))


YOLO_BACKBONES: dict[str, Callable[[int], Iterator[Stage]]] = {
    "yolov5-m": _yolov5_m,
    "yolov7-l": _yolov7_l,
    "yolov7-w6": _yolov7_w6,
}
