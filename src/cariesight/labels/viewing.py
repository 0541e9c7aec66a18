"""What the web page records beside a review: which file was shown, and with whose suggestions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self

from cariesight.core.case import Case


@dataclass(frozen=True, slots=True)
class Viewing:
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


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class ViewedCase(Case):
    viewing: Viewing


def viewing_of(case: Case) -> Viewing | None:
    return case.viewing if isinstance(case, ViewedCase) else None


def with_viewing(case: Case, viewing: Viewing | None) -> Case:
    if not viewing:
        return case
    return ViewedCase(*(getattr(case, each.name) for each in fields(Case)), viewing=viewing)
