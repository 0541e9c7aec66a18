"""Labelled images, with each reader's marks kept apart."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from cariesight.core.boxes import Box, Size
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings


@dataclass(frozen=True, slots=True)
class Viewing:
    """What the web page records of a review: which file was shown, with whose suggestions."""

    sha256: str | None = None
    saw_suggestions: Mapping[str, bool] = field(default_factory=dict)
    """By reader, where it is known. It outlasts fusion, as their influence does."""
    suggested_by: frozenset[str] = frozenset()
    """The models."""

    def __bool__(self) -> bool:
        return bool(self.sha256 or self.saw_suggestions or self.suggested_by)

    def joined(self, other: Self, renamed: Mapping[str, str]) -> "Viewing":
        """`renamed` has new names for some of the other's readers."""
        saw = dict(self.saw_suggestions)
        for reader, seen in other.saw_suggestions.items():
            name = renamed.get(reader, reader)
            saw[name] = seen or saw.get(name, False)
        return Viewing(self.sha256 or other.sha256, saw, self.suggested_by | other.suggested_by)


@dataclass(frozen=True, slots=True, eq=False)
class Case:
    """One image and what its readers made of it.

    A reader found something, or nothing (empty findings), or rejected the image, or did not
    look (is in neither `readings` nor `rejected_by`).
    """

    name: str
    """The image's name as the label file gives it, with forward slashes."""
    readings: Mapping[str, Findings]
    path: Path | None = None
    """Where the image file is, if it was found."""
    size: Size | None = None
    patient: str | None = None
    """A pseudonym, never the id itself."""
    rejected_by: frozenset[str] = frozenset()
    subset: str | None = None
    """The export's own split: train, val or test."""
    source_id: int | str | None = None
    """The image's id in a COCO file, which a results list refers to."""
    extent: Box | None = None
    """The hull of all its boxes, noted before a class map dropped some of them."""
    viewing: Viewing | None = None

    @property
    def findings(self) -> Findings:
        """The only reading of the image."""
        if len(self.readings) != 1:
            raise InputError(
                f"{self.name} has {len(self.readings)} readings where one is needed. "
                "`cariesight fuse` joins several readers and leaves out rejected images."
            )
        (findings,) = self.readings.values()
        return findings


@dataclass(frozen=True, slots=True)
class Note:
    """Something in a label file that was mended or could not be used."""

    where: str
    """File, and line or entry."""
    problem: str
    mended: bool

    def __str__(self) -> str:
        return f"{self.where}: {self.problem}"


@dataclass(frozen=True, slots=True, eq=False)
class LabelSet:
    """Cases with distinct names, whose findings all share `classes`."""

    classes: tuple[str, ...]
    cases: tuple[Case, ...]
    notes: tuple[Note, ...] = ()
    credits: tuple[str, ...] = ()
    """Whom the data is owed to. A model card repeats it."""

    @property
    def readers(self) -> list[str]:
        return sorted({name for case in self.cases for name in (*case.readings, *case.rejected_by)})

    @property
    def unit(self) -> Literal["patient", "image"]:
        """What is independent, as far as is known, and so what intervals resample."""
        return "patient" if any(case.patient for case in self.cases) else "image"

    @property
    def units(self) -> list[str]:
        """Each case's patient, or its own name where that is not known."""
        return [case.patient or case.name for case in self.cases]

    def with_cases(self, cases: Iterable[Case]) -> Self:
        return replace(self, cases=tuple(cases))
