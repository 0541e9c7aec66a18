"""The path aggregation networks of YOLOv5 and YOLOv7: down the pyramid, then up again."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from cariesight.nets.necks import enlarged
from cariesight.nets.yolo_blocks import (
    bottleneck,
    conv,
    cross_stage,
    elan,
    pyramid_pooling,
    strided,
)


class Join(nn.Module):
    """Mixes a level with its neighbour, each after a layer of its own."""

    def __init__(self, own: nn.Module, neighbour: nn.Module, mixer: nn.Module) -> None:
        super().__init__()
        self.own, self.neighbour, self.mixer = own, neighbour, mixer

    def forward(self, level: Tensor, neighbour: Tensor, *, coarser: bool) -> Tensor:
        neighbour = self.neighbour(neighbour)
        parts = self.own(level), enlarged(neighbour, level) if coarser else neighbour
        mixed: Tensor = self.mixer(torch.cat(parts, dim=1))
        return mixed


class TopDownPath(nn.Module):
    def __init__(self, widths: Sequence[int], top: nn.Module, joins: Iterable[Join]) -> None:
        super().__init__()
        self.widths, self.top, self.joins = list(widths), top, nn.ModuleList(joins)

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        levels = [self.top(pyramid[-1])]
        for level in reversed(range(len(self.joins))):
            levels.insert(0, self.joins[level](pyramid[level], levels[0], coarser=True))
        return levels


class BottomUpPath(nn.ModuleList):
    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        levels = pyramid[:1]
        for level, join in zip(pyramid[1:], self, strict=True):
            levels.append(join(level, levels[-1], coarser=False))
        return levels


class PathAggregation(nn.Module):
    def __init__(self, widths: Sequence[int], down: TopDownPath, up: BottomUpPath) -> None:
        super().__init__()
        self.widths, self.down, self.up = list(widths), down, up

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        levels: list[Tensor] = self.up(self.down(pyramid))
        return levels


def yolov5_neck(inputs: Sequence[int], widths: Sequence[int], depth: int) -> PathAggregation:
    """SPPF on top, and cross-stage blocks of `depth` bottlenecks."""

    def mixer(joined: int, outputs: int, *after: nn.Module) -> nn.Module:
        half = (outputs + 1) // 2
        block = cross_stage(joined, outputs, half, *(bottleneck(half) for _ in range(depth)))
        return nn.Sequential(block, *after)

    # Both paths read a level after it is narrowed to the width of the one below.
    narrowed = [nn.Identity(), *(conv(coarse, fine) for fine, coarse in pairwise(widths))]
    half = (widths[-1] + 1) // 2
    top = nn.Sequential(conv(inputs[-1], half), pyramid_pooling(half, widths[-1]), narrowed[-1])
    down = (
        Join(nn.Identity(), nn.Identity(), mixer(inputs[level] + width, width, narrowed[level]))
        for level, width in enumerate(widths[:-1])
    )
    up = (
        Join(nn.Identity(), strided(fine, fine), mixer(2 * fine, coarse))
        for fine, coarse in pairwise(widths)
    )
    halfway = [widths[0], *widths[:-1]]
    return PathAggregation(widths, TopDownPath(halfway, top, down), BottomUpPath(up))


def yolov7_neck(
    inputs: Sequence[int], widths: Sequence[int], depth: int, halve: Callable[[int, int], nn.Module]
) -> PathAggregation:
    """SPPCSPC on top, and ELAN blocks of `depth` convolutions."""

    def mixer(width: int) -> nn.Module:
        half = (width + 1) // 2
        links = [conv(half if link else width, half, 3) for link in range(depth)]
        return elan(2 * width, width, width, links, half)

    wide = widths[-1]
    pooling = conv(wide, wide, 3), conv(wide, wide), pyramid_pooling(wide, wide)
    top = cross_stage(inputs[-1], wide, wide, *pooling, conv(wide, wide, 3))
    down = (
        Join(conv(inputs[level], fine), conv(coarse, fine), mixer(fine))
        for level, (fine, coarse) in enumerate(pairwise(widths))
    )
    up = (
        Join(nn.Identity(), halve(fine, coarse), mixer(coarse)) for fine, coarse in pairwise(widths)
    )
    return PathAggregation(widths, TopDownPath(widths, top, down), BottomUpPath(up))
