"""Any timm network as a feature pyramid."""

from collections.abc import Sequence
from typing import Any

import timm
from torch import Tensor, nn

from cariesight.core.errors import UsageError


class Backbone(nn.Module):
    """Feature maps at the given strides, finest first. Deeper layers are cut off."""

    def __init__(self, name: str, strides: Sequence[int], channels: int, pretrained: bool) -> None:
        super().__init__()
        if not timm.is_model(name):
            raise UsageError(f"timm has no backbone named {name!r}.")
        offered = _features(name, channels, pretrained=False).feature_info.reduction()
        if not set(strides) <= set(offered):
            raise UsageError(f"{name} has feature maps at strides {offered}, not {list(strides)}.")
        indices = tuple(offered.index(stride) for stride in strides)
        self.body = _features(name, channels, pretrained, feature_cls="getter", out_indices=indices)
        self.widths: list[int] = self.body.feature_info.channels()

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.body(images))


def _features(name: str, channels: int, pretrained: bool, **options: Any) -> Any:
    return timm.create_model(name, pretrained, features_only=True, in_chans=channels, **options)
