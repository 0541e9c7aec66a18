"""Counts of a label set's images and boxes, by class and by reader."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core.boxes import sides
from cariesight.core.case import Case, LabelSet
from cariesight.evaluation.matching import Objects
from cariesight.reports.tables import Table


@dataclass(frozen=True, slots=True)
class Contents:
    images: int
    patients: int | None
    """None where no image has one."""
    empty_images: int
    """Read, with nothing found by anybody."""
    boxes: dict[str, int]
    """By class, over all readers."""


@dataclass(frozen=True, slots=True)
class ClassCount:
    boxes: int
    images: int
    width: list[float] | None
    """The 5th percentile, the median and the 95th, in pixels."""
    height: list[float] | None


@dataclass(frozen=True, slots=True)
class Coverage:
    """What one reader did with the images."""

    read: int
    empty: int
    """Of those read, the images in which they found nothing."""
    rejected: int
    skipped: int
    boxes: int


def all_boxes(cases: Sequence[Case]) -> tuple[Objects, list[tuple[int, str]]]:
    """Every reader's boxes. Their `image` indexes the list, of a case's position and a reader."""
    owners = [(index, reader) for index, case in enumerate(cases) for reader in case.readings]
    return Objects.of([cases[index].readings[reader] for index, reader in owners]), owners


def count_contents(labels: LabelSet) -> Contents:
    boxes = np.bincount(all_boxes(labels.cases)[0].label, minlength=len(labels.classes))
    return Contents(
        len(labels.cases),
        len({case.patient for case in labels.cases} - {None}) or None,
        sum(not any(case.readings.values()) for case in labels.cases if case.readings),
        dict(zip(labels.classes, boxes.tolist(), strict=True)),
    )


def count_classes(labels: LabelSet) -> dict[str, ClassCount]:
    objects, owners = all_boxes(labels.cases)
    counts = {}
    for label, name in enumerate(labels.classes):
        own = objects[objects.label == label]
        width = height = None
        if len(own):
            width, height = np.percentile(sides(own.box), [5, 50, 95], axis=0).T.round(1).tolist()
        images = {owners[reading][0] for reading in own.image.tolist()}
        counts[name] = ClassCount(len(own), len(images), width, height)
    return counts


def count_readers(labels: LabelSet) -> dict[str, Coverage]:
    marks: dict[str, list[int]] = {reader: [] for reader in labels.readers}
    for case in labels.cases:
        for reader, findings in case.readings.items():
            marks[reader].append(len(findings))
    rejected = Counter(reader for case in labels.cases for reader in case.rejected_by)
    return {
        reader: Coverage(
            read=len(each),
            empty=each.count(0),
            rejected=rejected[reader],
            skipped=len(labels.cases) - len(each) - rejected[reader],
            boxes=sum(each),
        )
        for reader, each in marks.items()
    }


def contents_table(parts: Mapping[str, Contents], notes: Sequence[str] = ()) -> Table:
    classes = next(iter(parts.values())).boxes
    header = ("Part", "Images", "Patients", "Without boxes", *(f"{c} boxes" for c in classes))
    rows = [
        (name, part.images, part.patients, part.empty_images, *part.boxes.values())
        for name, part in parts.items()
    ]
    return Table("Contents", header, rows, notes)
