"""Merging, renaming and dropping classes, or dropping the images that hold one."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from cariesight.core.case import LabelSet, Note
from cariesight.core.errors import InputError, UsageError
from cariesight.evaluation.regions import extent_of
from cariesight.labels.documents import read_text
from cariesight.labels.joining import with_classes
from cariesight.labels.names import class_key, some

DROP, DROP_IMAGE, REST = "drop", "drop-image", "*"


def _grades(*numbers: int) -> list[str]:
    return [f"{word}{number}" for number in numbers for word in ("", "grade ", "grade", "g")]


def _kinds(name: str) -> list[str]:
    return [name, f"{name} caries", f"{name} lesion"]


PRESETS: Mapping[str, Mapping[str, str]] = {
    "bitewing": {
        **dict.fromkeys([*_grades(1, 2), *_kinds("enamel")], "enamel"),
        **dict.fromkeys([*_grades(3, 4, 5), *_kinds("dentine"), *_kinds("dentin")], "dentine"),
        **dict.fromkeys(_kinds("secondary"), "secondary"),
        **dict.fromkeys(["unknown", "unknown grade", "uncertain", "uncertain grade"], DROP_IMAGE),
        "no caries": DROP,
    },
    "panoramic-1": {"caries": "caries", REST: DROP},
    "panoramic-2": {"normal": "normal", "caries": "caries", REST: DROP},
    "panoramic-3": {"normal": "normal", "caries": "caries", REST: "others"},
    "panoramic-4": {"normal": "normal", "caries": "caries"},
}


@dataclass(frozen=True, slots=True)
class ClassMap:
    """Rules from a class's name, or `*` for all the rest, to a new name, `drop` or `drop-image`.

    A class without a rule stays. One map serves truth and predictions alike, so a class that
    already has one of the new names stays too.
    """

    rules: Mapping[str, str]
    name: str = "the class map"

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a preset's name, a TOML file of `old = "new"` lines, or `old=new,old=new`."""
        if text.lower() in PRESETS:
            return cls(PRESETS[text.lower()], f"the class map {text}")
        if text.lower().endswith(".toml"):
            return cls(_checked(_read_rules(Path(text))), f"the class map {text}")
        rules = [rule.partition("=") for rule in re.split("[,;]", text) if rule.strip()]
        if not rules or not all(equals for _, equals, _ in rules):
            raise UsageError(
                f"{text!r} is no class map. Give a preset ({', '.join(PRESETS)}), a .toml file, "
                "or rules such as 'decay=caries,crown=drop,unknown=drop-image'."
            )
        return cls(_checked([(old, new) for old, _, new in rules]))

    def apply(self, labels: LabelSet) -> LabelSet:
        """The mapped set, with a note for each step that left something out.

        Where boxes are dropped, each case keeps the hull of all that it had as its `extent`.
        """
        rules = {class_key(old): new for old, new in self.rules.items()}
        new_names = {class_key(n): n for n in rules.values() if n not in (DROP, DROP_IMAGE)}
        named = new_names | rules
        targets = [named.get(class_key(name), rules.get(REST, name)) for name in labels.classes]
        kept = {class_key(name): name for name in targets if name not in (DROP, DROP_IMAGE)}
        classes = [kept[key] for key in new_names | kept if key in kept]

        if DROP in targets:
            labels = labels.with_cases(replace(c, extent=extent_of(c)) for c in labels.cases)
        notes = []
        if labels.classes and not named.keys() & {REST, *map(class_key, labels.classes)}:
            notes.append(f"no rule fits any of the classes {some(labels.classes, 10)}")
        for label, (name, target) in enumerate(zip(labels.classes, targets, strict=True)):
            if target in (DROP, DROP_IMAGE):
                labels, note = _excluding(labels, label, whole_image=target == DROP_IMAGE)
                notes += [f"left out {note} of the class {name}"] if note else []
        mapped = with_classes(
            labels, classes, [t if class_key(t) in kept else None for t in targets]
        )
        return replace(mapped, notes=(*labels.notes, *(Note(self.name, n, True) for n in notes)))


def _excluding(labels: LabelSet, label: int, *, whole_image: bool) -> tuple[LabelSet, str | None]:
    counts = [
        sum(findings.labels.tolist().count(label) for findings in case.readings.values())
        for case in labels.cases
    ]
    if not any(counts):
        return labels, None
    if not whole_image:
        return labels, f"{sum(counts):,} of the boxes: those"
    cases = [case for case, count in zip(labels.cases, counts, strict=True) if not count]
    return labels.with_cases(cases), f"{len(counts) - len(cases):,} of the images: those with a box"


def _read_rules(path: Path) -> list[tuple[str, str]]:
    try:
        table = tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    if wrong := [old for old, new in table.items() if not isinstance(new, str)]:
        raise InputError(f'{path}: {wrong[0]} needs one new name, as in "grade 1" = "enamel".')
    return list(table.items())


def _checked(rules: list[tuple[str, str]]) -> dict[str, str]:
    checked: dict[str, str] = {}
    for old, new in rules:
        if not old.strip() or not new.strip():
            raise UsageError(f"The class rule '{old}={new}' lacks a name. `{DROP}` drops a class.")
        new = {"drop": DROP, "drop image": DROP_IMAGE}.get(class_key(new), new.strip())
        if checked.setdefault(class_key(old), new) != new:
            raise UsageError(f"The class map has two rules for {old.strip()}.")
    return checked
