"""Yes-or-no decisions, with exact intervals: the bootstrap would give a clean sheet no doubt."""

from dataclasses import astuple, dataclass
from typing import Self

from cariesight.core.boxes import Bools
from cariesight.core.estimate import Estimate


@dataclass(frozen=True, slots=True)
class Confusion:
    true_positives: int
    false_negatives: int
    false_positives: int
    true_negatives: int

    @classmethod
    def of(cls, true: Bools, said: Bools) -> Self:
        cells = true & said, true & ~said, ~true & said, ~true & ~said
        return cls(*(int(cell.sum()) for cell in cells))

    def metrics(self) -> dict[str, Estimate]:
        hits, misses, false_alarms, _ = astuple(self)
        images, errors = sum(astuple(self)), misses + false_alarms
        # F1 is no proportion, but it rises with this one, whose interval therefore carries over.
        jaccard = proportion(hits, hits + errors) if hits + misses else Estimate(None)
        return {
            "error_rate": proportion(errors, images),
            "accuracy": proportion(images - errors, images),
            "precision": proportion(hits, hits + false_alarms),
            "recall": proportion(hits, hits + misses),
            "f1": Estimate(*(j and 2 * j / (1 + j) for j in astuple(jaccard))),
        }


def proportion(part: int, whole: int) -> Estimate:
    """With Clopper and Pearson's 95% interval."""
    from scipy.special import betaincinv

    if not whole:
        return Estimate(None)
    low = float(betaincinv(part, whole - part + 1, 0.025)) if part else 0.0
    high = float(betaincinv(part + 1, whole - part, 0.975)) if part < whole else 1.0
    return Estimate(part / whole, low, high)
