"""Evaluations that give one set of figures for all images, and none by class."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from cariesight.core.boxes import Floats
from cariesight.evaluation.bootstrap import Replicates, Weights, replicate, unseen_share
from cariesight.evaluation.scores import ratio

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

S = TypeVar("S", bound="DataclassInstance")


@dataclass(frozen=True)
class PooledEvaluation(Generic[S]):
    protocol: ClassVar[str]

    name: str
    scores: S
    unit: str
    resamples: int
    seed: int
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        protocol = {"name": self.protocol, "unit": self.unit, "resamples": self.resamples}
        heading = {"protocol": protocol | {"seed": self.seed}, "notes": list(self.notes)}
        return heading | asdict(self.scores)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)


def shares(
    parts: Floats, wholes: Floats, units: Sequence[str], resamples: int, seed: int
) -> Replicates:
    """For each column of (images, figures), the sum of the parts over the sum of the wholes."""

    def statistic(weights: Weights) -> Floats:
        return ratio(weights @ parts, weights @ wholes)[:, None]

    return replicate(statistic, units, resamples, seed, unseen_share(wholes.T > 0, units))
