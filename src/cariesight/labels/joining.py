"""Bringing label sets together: images are matched by name, and so are classes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cariesight.core.boxes import hull
from cariesight.core.case import Case, LabelSet, Viewing
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.evaluation.regions import extent_of
from cariesight.labels.names import candidates, class_key, resemblance, some


def join(sets: Sequence[LabelSet]) -> LabelSet:
    """One set with every image and every reader.

    A reader's name that recurs in a later set is the same person if the two sets have no image
    of theirs in common. Otherwise it is another, and becomes `name (2)`.
    """
    joined, *others = sets
    for labels in others:
        labels = aligned(labels, joined)
        joined = with_classes(joined, labels.classes)
        cases = {case.name: case for case in joined.cases}
        renamed = _distinct_readers(labels, cases)
        for case in labels.cases:
            cases[case.name] = _merged(cases.get(case.name), case, renamed)
        credits = tuple(dict.fromkeys(joined.credits + labels.credits))
        notes = joined.notes + labels.notes
        joined = replace(joined, cases=tuple(cases.values()), notes=notes, credits=credits)
    return joined


def concatenate(sets: Sequence[LabelSet]) -> LabelSet:
    """One set in which no two images are taken to be the same. Classes are matched by name."""
    whole = join([labels.with_cases(()) for labels in sets])
    return whole.with_cases(c for labels in sets for c in with_classes(labels, whole.classes).cases)


def aligned(labels: LabelSet, to: LabelSet) -> LabelSet:
    """`labels` under the image names and class names of `to`, whose classes come first.

    Images and classes that `to` lacks are kept, under their own names.
    """
    taken = {case.name for case in to.cases}
    cases = []
    for case, position in zip(labels.cases, counterparts(labels.cases, to.cases), strict=True):
        name = case.name
        if position is not None:
            name = to.cases[position].name
            _check_sizes_agree(case, to.cases[position])
        elif name in taken:  # Its namesake is the counterpart of another image.
            name = f"./{name}"
        cases.append(case if name == case.name else replace(case, name=name))
    known = set(map(class_key, to.classes))
    classes = (*to.classes, *(name for name in labels.classes if class_key(name) not in known))
    return with_classes(labels.with_cases(cases), classes)


def with_classes(
    labels: LabelSet, classes: Sequence[str], targets: Sequence[str | None] | None = None
) -> LabelSet:
    """The set under other classes. Class i becomes `targets[i]`, by default its namesake.

    A target of None drops the class's boxes.
    """
    classes = tuple(classes)
    if classes == labels.classes and targets is None:
        return labels
    numbers = {class_key(name): number for number, name in enumerate(classes)}
    wanted = labels.classes if targets is None else targets
    table = np.array([-1 if n is None else numbers[class_key(n)] for n in wanted], np.int64)

    def moved(case: Case) -> Case:
        readings = {who: found.relabelled(classes, table) for who, found in case.readings.items()}
        return replace(case, readings=readings)

    return replace(labels, classes=classes, cases=tuple(map(moved, labels.cases)))


def counterparts(cases: Sequence[Case], among: Sequence[Case]) -> list[int | None]:
    """Each case's position in `among`, if it is there. No two cases get the same one."""
    names = [case.name for case in among]
    by_name = candidates([case.name for case in cases], names)
    by_path: dict[object, list[int]] = {}
    for position, case in enumerate(among):
        by_path.setdefault(case.path, []).append(position)
    by_path.pop(None, None)

    claims: dict[int, list[int]] = {}
    for number, (case, fits) in enumerate(zip(cases, by_name, strict=True)):
        if len(same_file := by_path.get(case.path, [])) == 1:
            fits = same_file
        if len(fits) > 1:
            raise _ambiguous(case.name, [names[fit] for fit in fits])
        if fits:
            claims.setdefault(fits[0], []).append(number)

    found: list[int | None] = [None] * len(cases)
    for position, claimants in claims.items():
        if len(claimants) > 1:
            strengths = [_strength(cases[number], among[position]) for number in claimants]
            best = max(strengths)
            claimants = [n for n, own in zip(claimants, strengths, strict=True) if own == best]
        if len(claimants) > 1:
            raise _ambiguous(names[position], [cases[number].name for number in claimants])
        found[claimants[0]] = position
    return found


def _strength(case: Case, other: Case) -> tuple[object, ...]:
    return case.path is not None and case.path == other.path, resemblance(case.name, other.name)


def _ambiguous(name: str, rivals: list[str]) -> InputError:
    return InputError(
        f"The image name {name} is ambiguous: the other file has {some(rivals)}. "
        "Write the folder before each name, or give the images with --images."
    )


def _check_sizes_agree(case: Case, other: Case) -> None:
    if case.size and other.size and case.size != other.size:
        raise InputError(
            "{} has the size {} x {} in one file and {} x {} in another, so its boxes cannot be "
            "compared. Give the images with --images, so that each file is fitted to them.".format(
                other.name, *other.size, *case.size
            )
        )


def _distinct_readers(labels: LabelSet, cases: dict[str, Case]) -> dict[str, str]:
    """New names for those readers of `labels` who would overwrite a reading in `cases`."""
    clashing = {
        reader
        for case in labels.cases
        if (known := cases.get(case.name))
        for reader in (*case.readings, *case.rejected_by)
        if reader in known.readings or reader in known.rejected_by
    }
    renamed = {}
    if clashing:
        taken = {*labels.readers, *labels.with_cases(cases.values()).readers}
        for reader in sorted(clashing):
            numbered = (f"{reader} ({number})" for number in range(2, len(taken) + 3))
            renamed[reader] = next(name for name in numbered if name not in taken)
    return renamed


def _merged(known: Case | None, case: Case, renamed: dict[str, str]) -> Case:
    known = known or replace(case, readings={}, rejected_by=frozenset(), viewing=None)
    viewing = known.viewing
    if case.viewing:
        viewing = (viewing or Viewing()).joined(case.viewing, renamed)
    if known.patient and case.patient and known.patient != case.patient:
        raise InputError(
            f"{known.name} belongs to different patients in two files. If these are different "
            "images, write the folder before each name."
        )
    size = known.size or case.size
    readings: dict[str, Findings] = dict(known.readings)
    readings.update((renamed.get(who, who), found) for who, found in case.readings.items())
    if known.size != case.size:
        readings = {who: replace(found, size=size) for who, found in readings.items()}
    extent = None
    if known.extent or case.extent:
        extent = hull(np.array([box for one in (known, case) if (box := extent_of(one))]))
    return Case(
        known.name,
        readings,
        known.path or case.path,
        size,
        known.patient or case.patient,
        known.rejected_by.union(renamed.get(who, who) for who in case.rejected_by),
        known.subset or case.subset,
        known.source_id,
        extent,
        viewing,
    )
