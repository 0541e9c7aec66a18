"""The settings of fusion, apart from it so that a command can show them without SciPy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from cariesight.core.case import Case
from cariesight.core.errors import UsageError

Method: TypeAlias = Literal["mixture", "nms"]


@dataclass(frozen=True, slots=True, kw_only=True)
class FusionSettings:
    """The defaults follow from benchmarks/fusion.py."""

    method: Method = "mixture"
    iou: float = 0.2
    """How much two boxes must overlap to mark the same lesion."""
    p: float = 0.5
    """The share of the mixture that a fused box spans on each axis."""
    min_votes: int | None = None
    """Readers needed to keep a box. None: half of those who read the image."""
    severity: tuple[str, ...] = ()
    """Class names from mildest to worst. Empty: judged from the names."""
    keep_rejected: bool = False
    """Fuse the other readings of an image that some reader rejected."""

    def __post_init__(self) -> None:
        if self.method not in get_args(Method):
            raise UsageError(f"The fusion method is mixture or nms, not {self.method!r}.")
        if not 0 < self.iou <= 1:
            raise UsageError(f"The grouping IoU lies above 0 and up to 1, not at {self.iou:g}.")
        if not 0 < self.p < 1:
            raise UsageError(f"The probability p lies between 0 and 1, not at {self.p:g}.")
        if self.min_votes is not None and self.min_votes < 1:
            raise UsageError(f"The minimum number of votes is 1 or more, not {self.min_votes}.")

    def votes_needed(self, readers: int) -> int:
        """On an image that this many readers read, whether or not they found anything."""
        return self.min_votes or (readers + 1) // 2

    def why_left_out(self, case: Case) -> str | None:
        if case.rejected_by and not (self.keep_rejected and case.readings):
            return "rejected by a reader"
        if not case.readings:
            return "read by nobody"
        # No box could gather the votes, and the image would pass for a healthy one.
        if len(case.readings) < self.votes_needed(len(case.readings)):
            return f"read by fewer than {self.min_votes} readers"
        return None


DEFAULT_FUSION = FusionSettings()


def stated_order(severity: str | Sequence[str]) -> tuple[str, ...]:
    """Class names from a list, or from text with commas."""
    names = severity.split(",") if isinstance(severity, str) else severity
    return tuple(name.strip() for name in names if name.strip())
