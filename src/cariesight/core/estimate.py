"""A measured figure with its uncertainty."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Estimate:
    """A value and its 95% interval. What is undefined, or was not computed, is None."""

    value: float | None
    low: float | None = None
    high: float | None = None
