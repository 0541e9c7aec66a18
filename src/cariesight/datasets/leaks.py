"""Patients and pictures that lie on both sides of a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from cariesight.core.case import Case
from cariesight.datasets.copies import Copies, Group, sharing

Cause: TypeAlias = Literal["one picture", "one patient"]


@dataclass(frozen=True, slots=True)
class Leak:
    cause: Cause
    images: dict[str, list[str]]
    """The names of the images, under the name of the part that holds them."""

    def __str__(self) -> str:
        places = (f"{', '.join(names)} in {part}" for part, names in self.images.items())
        return f"{self.cause}: {'; '.join(places)}"


def find_leaks(cases: Sequence[Case], copies: Copies) -> list[Leak]:
    """The groups of copies, and the patients, that appear in more than one `subset`."""
    ties: dict[Cause, list[Group]] = {
        "one picture": copies.groups,
        "one patient": sharing(case.patient for case in cases),
    }
    leaks = []
    for cause, groups in ties.items():
        for group in groups:
            images: dict[str, list[str]] = {}
            for case in sorted((cases[index] for index in group), key=lambda case: case.name):
                if case.subset is not None:
                    images.setdefault(case.subset, []).append(case.name)
            if len(images) > 1:
                leaks.append(Leak(cause, dict(sorted(images.items()))))
    return sorted(leaks, key=str)
