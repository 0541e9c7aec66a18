"""Any timm network as a feature pyramid."""

from collections.abc import Sequence
from typing import Any

import timm
from torch import Tensor, nn

from cariesight.core.errors import InputError, UsageError


class Backbone(nn.Module):
    """Feature maps at the given strides, finest first. Deeper layers are cut off."""

    def __init__(self, name: str, strides: Sequence[int], channels: int, pretrained: bool) -> None:
        super().__init__()
        try:
            offered = _features(name, channels, pretrained=False).feature_info.reduction()
        except (RuntimeError, AssertionError) as error:
            raise UsageError(f"timm has no backbone {name!r} with feature maps: {error}") from error
        if not set(strides) <= set(offered):
            raise UsageError(f"{name} has feature maps at strides {offered}, not {list(strides)}.")
        indices = tuple(offered.index(stride) for stride in strides)
        try:
            self.body = _features(
                name, channels, pretrained, feature_cls="getter", out_indices=indices
            )
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"The pretrained weights of {name} could not be fetched. Connect to the internet "
                "once, or use --set start_from=MODEL or --set pretrained=false."
            ) from error
        self.widths: list[int] = self.body.feature_info.channels()

    def forward(self, images: Tensor) -> list[Tensor]:
        return list(self.body(images))


def _features(name: str, channels: int, pretrained: bool, **options: Any) -> Any:
    return timm.create_model(name, pretrained, features_only=True, in_chans=channels, **options)
