"""EfficientDet's neck."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from cariesight.nets.necks import conv_block, enlarged


def separable(inputs: int, outputs: int) -> nn.Module:
    depthwise = nn.Conv2d(inputs, inputs, 3, padding=1, groups=inputs, bias=False)
    # It starts as the identity. In a small patch the coarsest level is one cell, so its outer taps
    # are never trained; random ones would flood a whole image with false findings.
    depthwise.weight.data.zero_()[..., 1, 1] = 1
    return nn.Sequential(depthwise, nn.Conv2d(inputs, outputs, 1))


def _halved(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 3, stride=2, padding=1)


class Fusion(nn.Module):
    """Fast normalised fusion: a mean with learnt weights, then a separable convolution."""

    def __init__(self, count: int, width: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(torch.ones(count))
        self.blend = nn.Sequential(nn.SiLU(), separable(width, width), nn.BatchNorm2d(width))

    def forward(self, *maps: Tensor) -> Tensor:
        weights = self.weights.relu()
        weights = weights / (weights.sum() + 1e-4)
        blended: Tensor = self.blend(sum(weights[i] * one for i, one in enumerate(maps)))
        return blended


class _Pass(nn.Module):
    """Down the pyramid and up again. The levels between the ends see their input twice."""

    def __init__(self, levels: int, width: int) -> None:
        super().__init__()
        self.top_down = nn.ModuleList(Fusion(2, width) for _ in range(levels - 1))
        self.bottom_up = nn.ModuleList(Fusion(3, width) for _ in range(levels - 2))
        self.top = Fusion(2, width)

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        inner = pyramid[-1:]
        for level in reversed(range(len(self.top_down))):
            own = pyramid[level]
            inner.insert(0, self.top_down[level](own, enlarged(inner[0], own)))
        outputs = inner[:1]
        for level, fuse in enumerate(self.bottom_up, start=1):
            outputs.append(fuse(pyramid[level], inner[level], _halved(outputs[-1])))
        return [*outputs, self.top(pyramid[-1], _halved(outputs[-1]))]


class BidirectionalPyramid(nn.Module):
    """BiFPN: `depth` passes over the inputs and two coarser levels, all of `width` channels."""

    def __init__(self, widths: Sequence[int], width: int, depth: int) -> None:
        super().__init__()
        self.widths = [width] * (len(widths) + 2)
        self.laterals = nn.ModuleList(conv_block(own, width, 1, nn.Identity) for own in widths)
        self.p6 = conv_block(widths[-1], width, 1, nn.Identity)
        self.passes = nn.Sequential(*(_Pass(len(self.widths), width) for _ in range(depth)))

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        levels = [lateral(level) for lateral, level in zip(self.laterals, pyramid, strict=True)]
        p6 = _halved(self.p6(pyramid[-1]))
        fused: list[Tensor] = self.passes([*levels, p6, _halved(p6)])
        return fused
