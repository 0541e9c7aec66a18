"""Parts that mix a backbone's feature maps."""

from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Callable[[], nn.Module]
RELU: Activation = partial(nn.ReLU, inplace=True)
LEAKY: Activation = partial(nn.LeakyReLU, 0.1, inplace=True)
SILU: Activation = nn.SiLU


def conv_block(
    inputs: int, outputs: int, kernel: int, activation: Activation = RELU, stride: int = 1
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, padding=(kernel - 1) // 2, bias=False),
        nn.BatchNorm2d(outputs),
        activation(),
    )


def enlarged(coarse: Tensor, like: Tensor) -> Tensor:
    """To the finer level's size, which is one short of double where that size is odd."""
    resized: Tensor = functional.interpolate(coarse, size=like.shape[-2:])
    return resized


class TopDown(nn.Module):
    """Folds a pyramid into one map at its finest stride."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.widths = [width]
        self.laterals = nn.ModuleList(conv_block(inputs, width, 1) for inputs in reversed(widths))
        self.blends = nn.ModuleList(conv_block(width, width, 3) for _ in widths)

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        merged = None
        for level, lateral, blend in zip(pyramid[::-1], self.laterals, self.blends, strict=True):
            features = lateral(level)
            if merged is not None:
                features = features + functional.interpolate(merged, scale_factor=2.0)
            merged = blend(features)
        assert merged is not None
        return [merged]


class JoinedPyramid(nn.Module):
    """YOLOv3's neck: each level is joined with the coarser one, then mixed by five convolutions.

    The finest output has `width` channels, and each coarser one twice as many.
    """

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
        self.widths = [width * 2**level for level in range(len(widths))]
        self.reducers = nn.ModuleList(conv_block(2 * w, w, 1, LEAKY) for w in self.widths[:-1])
        from_above = [*self.widths[:-1], 0]
        self.mixers = nn.ModuleList(
            nn.Sequential(
                conv_block(own + above, out, 1, LEAKY),
                conv_block(out, 2 * out, 3, LEAKY),
                conv_block(2 * out, out, 1, LEAKY),
                conv_block(out, 2 * out, 3, LEAKY),
                conv_block(2 * out, out, 1, LEAKY),
            )
            for own, above, out in zip(widths, from_above, self.widths, strict=True)
        )

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        outputs = [self.mixers[-1](pyramid[-1])]
        for level in reversed(range(len(self.reducers))):
            above = functional.interpolate(self.reducers[level](outputs[0]), scale_factor=2.0)
            outputs.insert(0, self.mixers[level](torch.cat([pyramid[level], above], dim=1)))
        return outputs
