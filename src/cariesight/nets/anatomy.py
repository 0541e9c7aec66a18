"""An auxiliary head that traces the teeth, so that the features learn where a tooth ends."""

from torch import Tensor, nn
from torch.nn import functional

from cariesight.nets.contract import ANATOMY_STRIDE, Batch


class AnatomyHead(nn.Module):
    """One linear layer on the finest feature map, which must therefore do all the work."""

    def __init__(self, width: int, stride: int) -> None:
        super().__init__()
        self.pixels = stride // ANATOMY_STRIDE
        self.paint = nn.Conv2d(width, self.pixels**2, 1)

    def losses(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        assert batch.anatomy is not None
        logits = functional.pixel_shuffle(self.paint(pyramid[0]), self.pixels)[:, 0].float()
        errors = functional.binary_cross_entropy_with_logits(
            logits, batch.anatomy.clamp(min=0), reduction="none"
        )
        return {"anatomy": (errors * (batch.anatomy >= 0)).mean()}
