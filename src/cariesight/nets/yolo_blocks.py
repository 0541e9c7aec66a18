"""The layer blocks of YOLOv5 and YOLOv7."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cariesight.nets.necks import SILU, conv_block


def conv(inputs: int, outputs: int, kernel: int = 1, stride: int = 1) -> nn.Sequential:
    return conv_block(inputs, outputs, kernel, SILU, stride)


class Branches(nn.ModuleList):
    """The outputs of several layers on one input, side by side."""

    def forward(self, features: Tensor) -> Tensor:
        return torch.cat([branch(features) for branch in self], dim=1)


class Summed(nn.ModuleList):
    """The outputs of two layers on one input, added."""

    def forward(self, features: Tensor) -> Tensor:
        first, second = self
        total: Tensor = first(features) + second(features)
        return total


class Tapped(nn.ModuleList):
    """A chain of layers, with its input and every layer's output side by side."""

    def forward(self, features: Tensor) -> Tensor:
        taps = [features]
        for layer in self:
            taps.append(layer(taps[-1]))
        return torch.cat(taps, dim=1)


def bottleneck(width: int) -> nn.Module:
    return nn.Sequential(conv(width, width), conv(width, width, 3))


def cross_stage(inputs: int, outputs: int, hidden: int, *layers: nn.Module) -> nn.Module:
    """A cross-stage partial block: one half passes through `layers`, and the other around them."""
    through = nn.Sequential(conv(inputs, hidden), *layers)
    return nn.Sequential(Branches([through, conv(inputs, hidden)]), conv(2 * hidden, outputs))


def elan(inputs: int, outputs: int, hidden: int, links: Sequence[nn.Module], tap: int) -> nn.Module:
    """A cross-stage block that also keeps the `tap` channels of every link in its chain."""
    through = nn.Sequential(conv(inputs, hidden), Tapped(links))
    return nn.Sequential(
        Branches([through, conv(inputs, hidden)]), conv(2 * hidden + tap * len(links), outputs)
    )


def pyramid_pooling(width: int, outputs: int) -> nn.Module:
    """Maxima over windows of 5, 9 and 13 cells, got as three in a row over 5."""
    pools = Tapped(nn.MaxPool2d(5, stride=1, padding=2) for _ in range(3))
    return nn.Sequential(pools, conv(4 * width, outputs))


def strided(inputs: int, outputs: int) -> nn.Module:
    return conv(inputs, outputs, 3, stride=2)


def pooled_and_strided(inputs: int, outputs: int) -> nn.Module:
    """Halves the resolution both ways, each giving half of the channels."""
    half = outputs // 2
    return Branches(
        [
            nn.Sequential(nn.MaxPool2d(2, ceil_mode=True), conv(inputs, outputs - half)),
            nn.Sequential(conv(inputs, half), strided(half, half)),
        ]
    )


def rep_conv(inputs: int, outputs: int) -> nn.Module:
    """A 3 x 3 and a 1 x 1 convolution, left unmerged so that a bundle can be trained further."""
    branches = (conv_block(inputs, outputs, kernel, nn.Identity) for kernel in (3, 1))
    return nn.Sequential(Summed(branches), SILU())
