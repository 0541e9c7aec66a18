"""The shell of every one-stage detector."""

from torch import Tensor, nn

from cariesight.nets.contract import Batch, Candidates, Network
from cariesight.nets.heads import Head


class Dense(Network):
    def __init__(self, backbone: nn.Module, neck: nn.Module, head: Head) -> None:
        super().__init__()
        self.backbone, self.neck, self.head = backbone, neck, head

    def forward(self, images: Tensor) -> Candidates:
        candidates: Candidates = self.head(self.neck(self.backbone(images)))
        return candidates

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.head.losses(self.neck(self.backbone(batch.images)), batch)
