"""Loss terms, element by element. Heads weigh and sum them."""

from torch import Tensor
from torch.nn import functional


def quality_focal(logits: Tensor, targets: Tensor) -> Tensor:
    """Focal loss (gamma 2) for targets anywhere in [0, 1]."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return entropy * (logits.sigmoid() - targets).square()


def focal(logits: Tensor, targets: Tensor, gamma: float, alpha: float = 0.25) -> Tensor:
    """RetinaNet's loss, for targets of 0 or 1. Its gradient is finite even at a perfect score."""
    margins = logits * (2 * targets - 1)
    doubt = (gamma * functional.logsigmoid(-margins)).exp()
    return -doubt * functional.logsigmoid(margins) * (1 - alpha + (2 * alpha - 1) * targets)


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """Of (..., 4) boxes that broadcast against each other."""
    low = first[..., :2].maximum(second[..., :2])
    high = first[..., 2:].minimum(second[..., 2:])
    shared = (high - low).clamp(min=0).prod(-1)
    areas = [(boxes[..., 2:] - boxes[..., :2]).prod(-1) for boxes in (first, second)]
    return shared / (areas[0] + areas[1] - shared).clamp(min=1e-7)
