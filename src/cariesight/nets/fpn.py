"""The plain feature pyramid network."""

from collections.abc import Sequence
from typing import Literal

from torch import Tensor, nn
from torch.nn import functional

Extra = Literal["none", "pool", "conv"]
_EXTRA_LEVELS = {"none": 0, "pool": 1, "conv": 2}


class FeaturePyramid(nn.Module):
    """One map of `width` channels for each input, finest first, then any coarser `extra` ones.

    "pool" subsamples the coarsest output, as in Mask R-CNN. "conv" adds RetinaNet's P6, taken from
    the coarsest input, and P7.
    """

    def __init__(self, widths: Sequence[int], width: int, extra: Extra) -> None:
        super().__init__()
        self.extra = extra
        self.widths = [width] * (len(widths) + _EXTRA_LEVELS[extra])
        self.laterals = nn.ModuleList(nn.Conv2d(inputs, width, 1) for inputs in widths)
        self.blends = nn.ModuleList(nn.Conv2d(width, width, 3, padding=1) for _ in widths)
        if extra == "conv":
            self.p6 = nn.Conv2d(widths[-1], width, 3, stride=2, padding=1)
            self.p7 = nn.Conv2d(width, width, 3, stride=2, padding=1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def forward(self, pyramid: list[Tensor]) -> list[Tensor]:
        merged = [lateral(level) for lateral, level in zip(self.laterals, pyramid, strict=True)]
        for level in reversed(range(len(merged) - 1)):
            above = functional.interpolate(merged[level + 1], scale_factor=2.0)
            merged[level] = merged[level] + above
        outputs = [blend(level) for blend, level in zip(self.blends, merged, strict=True)]
        if self.extra == "pool":
            outputs.append(functional.max_pool2d(outputs[-1], 1, stride=2))
        if self.extra == "conv":
            outputs.append(self.p6(pyramid[-1]))
            outputs.append(self.p7(outputs[-1].relu()))
        return outputs
