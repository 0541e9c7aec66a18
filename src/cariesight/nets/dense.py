"""The shell of every detector: a backbone, a neck, and a head that sees every location."""

from torch import Tensor, nn

from cariesight.nets.anatomy import AnatomyHead
from cariesight.nets.auto_assign import AutoAssign
from cariesight.nets.contract import Batch, Candidates, Network, OutlinedCandidates
from cariesight.nets.heads import Head


class Dense(Network):
    def __init__(
        self, backbone: nn.Module, neck: nn.Module, head: Head, auxiliary: AutoAssign | None = None
    ) -> None:
        super().__init__()
        self.backbone, self.neck, self.head, self.auxiliary = backbone, neck, head, auxiliary
        self.auxiliary_anatomy: AnatomyHead | None = None

    def forward(self, images: Tensor) -> Candidates | OutlinedCandidates:
        candidates: Candidates | OutlinedCandidates = self.head(self.neck(self.backbone(images)))
        return candidates

    def losses(self, batch: Batch) -> dict[str, Tensor]:
        return self.losses_of(self.neck(self.backbone(batch.images)), batch)

    def losses_of(self, pyramid: list[Tensor], batch: Batch) -> dict[str, Tensor]:
        helpers = (head for head in (self.auxiliary, self.auxiliary_anatomy) if head)
        added = {f"auxiliary_{n}": t for h in helpers for n, t in h.losses(pyramid, batch).items()}
        return self.head.losses(pyramid, batch) | added
