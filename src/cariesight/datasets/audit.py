"""What is in a data set, and what is wrong with it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cariesight.core.case import LabelSet, Note
from cariesight.datasets import census
from cariesight.datasets.copies import Copies
from cariesight.datasets.exclusions import Exclusion, exclusion_table, exclusions
from cariesight.datasets.fusion_settings import DEFAULT_FUSION
from cariesight.datasets.leaks import Leak, find_leaks
from cariesight.labels.names import some
from cariesight.reports.tables import Table
from cariesight.reports.wording import counted


@dataclass(frozen=True, slots=True, kw_only=True)
class Audit:
    """All but `listed` and `exclusions` describe the images that the class map kept."""

    images: int
    boxes: int
    patients: int | None
    empty_images: int
    classes: dict[str, census.ClassCount]
    subsets: dict[str, census.Contents]
    readers: dict[str, census.Coverage]
    images_by_readers: dict[int, int]
    """How many images were read by one reader, by two, and so on."""
    listed: int
    exclusions: list[Exclusion]
    """What the class map left out, and what `fuse` will with its defaults."""
    problems: list[Note]
    copies: list[list[str]]
    leaks: list[Leak]
    unchecked: list[str]
    """What could not be looked for, and why."""

    @property
    def verdict(self) -> str:
        leaks = f", {counted(len(self.leaks), 'leak')}" if len(self.subsets) > 1 else ""
        return (
            f"{counted(self.images, 'image')} with {self.boxes:,} boxes: "
            f"{counted(len(self.problems), 'problem')}, "
            f"{counted(len(self.copies), 'group')} of near copies{leaks}."
        )

    def tables(self) -> dict[str, Table]:
        boxes = {name: each.boxes for name, each in self.classes.items()}
        whole = census.Contents(self.images, self.patients, self.empty_images, boxes)
        classes = [
            (name, each.boxes, each.images, _spread(each.width), _spread(each.height))
            for name, each in self.classes.items()
        ]
        readers = [
            (name, each.read, each.empty, each.rejected, each.skipped, each.boxes)
            for name, each in self.readers.items()
        ]
        return {
            "contents": census.contents_table(self.subsets | {"all": whole}),
            "classes": Table(
                "Classes",
                ("Class", "Boxes", "Images", "Width", "Height"),
                classes,
                ["Sizes are in pixels: the median, and the 5th to 95th percentile."],
            ),
            "readers": Table(
                "Readers",
                ("Reader", "Read", "Found nothing", "Rejected", "Skipped", "Boxes"),
                readers,
            ),
            "exclusions": exclusion_table(self.listed, self.exclusions),
        }


def _spread(sizes: list[float] | None) -> str | None:
    return None if sizes is None else "{1:.0f} ({0:.0f} to {2:.0f})".format(*sizes)


def audit_labels(labels: LabelSet, copies: Copies, listed: int) -> Audit:
    """`listed` is the number of images before the class map."""
    cases, whole = labels.cases, census.count_contents(labels)
    subsets = {
        subset: census.count_contents(labels.with_cases(c for c in cases if c.subset == subset))
        for subset in dict.fromkeys(case.subset for case in cases)
        if subset is not None
    }
    unchecked = copies.caveats
    if len(subsets) < 2:
        unchecked.append(
            "Leaks between splits were not checked: that takes two of train, val and test together."
        )
    elif nameless := sum(case.patient is None for case in cases):
        unchecked.append(
            f"Leaks of a patient were not checked for {counted(nameless, 'image')} "
            "without a patient id (see --patients)."
        )
    reasons = sorted(filter(None, map(DEFAULT_FUSION.why_left_out, cases)), reverse=True)
    return Audit(
        images=whole.images,
        boxes=sum(whole.boxes.values()),
        patients=whole.patients,
        empty_images=whole.empty_images,
        classes=census.count_classes(labels),
        subsets=subsets,
        readers=census.count_readers(labels),
        images_by_readers=dict(sorted(Counter(len(case.readings) for case in cases).items())),
        listed=listed,
        exclusions=exclusions(listed, len(cases), reasons),
        problems=[*labels.notes, *_repeated_boxes(labels), *_image_problems(labels, copies)],
        copies=sorted(sorted(cases[index].name for index in group) for group in copies.groups),
        leaks=find_leaks(cases, copies),
        unchecked=unchecked,
    )


def _repeated_boxes(labels: LabelSet) -> Iterator[Note]:
    objects, owners = census.all_boxes(labels.cases)
    rows = np.c_[objects.image, objects.label, objects.box.round()]
    rows = rows[np.lexsort(rows.T[::-1])]
    for reading, label, x, y, *_ in rows[1:][(rows[1:] == rows[:-1]).all(axis=1)].astype(int):
        index, reader = owners[reading]
        problem = f"{reader} drew the {labels.classes[label]} box at ({x}, {y}) twice"
        yield Note(labels.cases[index].name, problem, mended=False)


def _image_problems(labels: LabelSet, copies: Copies) -> Iterator[Note]:
    causes = dict.fromkeys(copies.blank, "the picture is blank") | copies.unreadable
    # Labels without any of their images are a choice, not thousands of problems.
    if len(copies.missing) < len(labels.cases):
        causes |= dict.fromkeys(copies.missing, "the image file was not found")
    for index, cause in sorted(causes.items()):
        yield Note(labels.cases[index].name, cause, mended=False)
    for group in copies.groups:
        read = [labels.cases[index] for index in group if labels.cases[index].readings]
        shown = [{n for found in case.readings.values() for n in found.names} for case in read]
        if shown and (disputed := sorted(set.union(*shown) - set.intersection(*shown))):
            problem = f"these are one picture, but only some are labelled with {some(disputed)}"
            yield Note(some([case.name for case in read]), problem, mended=False)
