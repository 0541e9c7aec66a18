"""Patients and pictures that lie on both sides of a split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cariesight.core.case import Case
from cariesight.datasets.copies import Copies, sharing


@dataclass(frozen=True, slots=True)
class Leak:
    cause: Literal["one picture", "one patient"]
    images: dict[str, list[str]]
    """The names of the images, under the name of the part that holds them."""

    def __str__(self) -> str:
        places = (f"{', '.join(names)} in {part}" for part, names in self.images.items())
        return f"{self.cause}: {'; '.join(places)}"


def find_leaks(cases: Sequence[Case], copies: Copies) -> list[Leak]:
    """The groups of copies, and the patients, that appear in more than one `subset`."""
    leaks = []
    patients = sharing(case.patient for case in cases)
    for groups in (copies.groups, patients):
        for group in groups:
            images: dict[str, list[str]] = {}
            for case in sorted((cases[index] for index in group), key=lambda case: case.name):
                if case.subset is not None:
                    images.setdefault(case.subset, []).append(case.name)
            if len(images) > 1:
                cause: Literal["one picture", "one patient"]
                cause = "one patient" if groups is patients else "one picture"
                leaks.append(Leak(cause, dict(sorted(images.items()))))
    return sorted(leaks, key=str)
