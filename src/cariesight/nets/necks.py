"""Parts that mix a backbone's feature maps."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional


def conv_block(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


class TopDown(nn.Module):
    """Folds a pyramid into one map at its finest stride."""

    def __init__(self, widths: Sequence[int], width: int) -> None:
        super().__init__()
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
