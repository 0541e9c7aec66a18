"""How many images each step left out: the numbers for a paper's flow diagram."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cariesight.reports.tables import Table

BY_CLASS_MAP = "holding a class that the class map excludes"


@dataclass(frozen=True, slots=True)
class Exclusion:
    reason: str
    images: int
    remaining: int


def exclusions(listed: int, mapped: int, reasons: Iterable[str | None]) -> list[Exclusion]:
    """The steps that left something out.

    Of `listed` images, the class map kept `mapped`. `reasons` has one entry for each image that
    left later, and its steps follow in the order of their first appearance.
    """
    steps = []
    for reason, images in {BY_CLASS_MAP: listed - mapped, **Counter(filter(None, reasons))}.items():
        if images:
            listed -= images
            steps.append(Exclusion(reason, images, listed))
    return steps


def exclusion_table(listed: int, steps: Sequence[Exclusion]) -> Table:
    rows = [(f"Left out: {step.reason}", step.images, step.remaining) for step in steps]
    return Table(
        "Images at each step", ("Step", "Left out", "Remaining"), [("Listed", 0, listed), *rows]
    )
