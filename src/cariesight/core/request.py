"""What a user may ask of `detect` besides the image."""

from dataclasses import dataclass
from typing import get_args

from cariesight.core.card import DentalKind
from cariesight.core.errors import UsageError


@dataclass(frozen=True, slots=True)
class Request:
    threshold: float | None = None
    """Replaces the detector's own score cut-offs."""
    assume: DentalKind | None = None
    """Overrides the locator's verdict."""
    mirrored: bool = False
    """The patient's right is on the image's right."""

    def __post_init__(self) -> None:
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise UsageError(f"The threshold is a score from 0 to 1, not {self.threshold:g}.")
        if self.assume not in (None, *get_args(DentalKind)):
            raise UsageError(f"The kind to assume is one of: {', '.join(get_args(DentalKind))}.")
