"""Loss terms, element by element. Heads weigh and sum them."""

from torch import Tensor
from torch.nn import functional


def quality_focal(logits: Tensor, targets: Tensor) -> Tensor:
    """Focal loss (gamma 2) for targets anywhere in [0, 1]."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return entropy * (logits.sigmoid() - targets).square()
