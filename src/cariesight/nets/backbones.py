"""Any timm network, or a YOLO's own backbone, as a feature pyramid."""

from collections.abc import Sequence
from typing import Any

import timm
from torch import Tensor, nn
from torch.nn import functional

from cariesight.core.errors import InputError, UsageError
from cariesight.nets.yolo_backbones import YOLO_BACKBONES


class Backbone(nn.Module):
    """Feature maps at the given strides, finest first. Deeper layers are cut off.

    Few networks reach stride 64. In the others, that level is the one before it, max-pooled.
    """

    def __init__(self, name: str, strides: Sequence[int], channels: int, pretrained: bool) -> None:
        super().__init__()
        build = _yolo_body if name in YOLO_BACKBONES else _timm_body
        self.body, own = build(name, strides, channels, pretrained)
        self.widths = own + own[-1:] * (len(strides) - len(own))

    def forward(self, images: Tensor) -> list[Tensor]:
        pyramid = list(self.body(images))
        if len(pyramid) < len(self.widths):
            pyramid.append(functional.max_pool2d(pyramid[-1], 3, stride=2, padding=1))
        return pyramid


class _Stages(nn.Module):
    def __init__(self, stages: Sequence[nn.Module], first: int) -> None:
        super().__init__()
        self.stages, self.first = nn.ModuleList(stages), first

    def forward(self, images: Tensor) -> list[Tensor]:
        levels = [images]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        return levels[1 + self.first :]


def _yolo_body(
    name: str, strides: Sequence[int], channels: int, pretrained: bool
) -> tuple[nn.Module, list[int]]:
    if pretrained:
        raise UsageError(
            f"There are no pretrained weights for the backbone {name}. Use --set pretrained=false, "
            "--set start_from=MODEL, or a timm backbone such as --set backbone=resnet50."
        )
    stages = list(YOLO_BACKBONES[name](channels))
    indices = _indices(name, [2 << index for index in range(len(stages))], strides)
    kept = [nn.Sequential(*stage.layers) for stage in stages[: indices[-1] + 1]]
    return _Stages(kept, indices[0]), [stages[index].width for index in indices]


def _timm_body(
    name: str, strides: Sequence[int], channels: int, pretrained: bool
) -> tuple[nn.Module, list[int]]:
    try:
        offered = _features(name, channels, pretrained=False).feature_info.reduction()
    except (RuntimeError, AssertionError) as error:
        raise UsageError(f"timm has no backbone {name!r} with feature maps: {error}") from error
    indices = _indices(name, offered, strides)
    try:
        body = _features(name, channels, pretrained, feature_cls="getter", out_indices=indices)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"The pretrained weights of {name} could not be fetched. Connect to the internet "
            "once, or use --set start_from=MODEL or --set pretrained=false."
        ) from error
    return body, body.feature_info.channels()


def _indices(name: str, offered: Sequence[int], strides: Sequence[int]) -> tuple[int, ...]:
    own = [stride for stride in strides if stride < 64 or stride in offered]
    if not own or not set(own) <= set(offered):
        raise UsageError(f"{name} has feature maps at strides {offered}, not {list(strides)}.")
    return tuple(offered.index(stride) for stride in own)


def _features(name: str, channels: int, pretrained: bool, **options: Any) -> Any:
    return timm.create_model(name, pretrained, features_only=True, in_chans=channels, **options)
