"""Reading labels of any format."""

import filecmp
import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError
from cariesight.labels.assembly import assemble
from cariesight.labels.builder import Builder, Part
from cariesight.labels.joining import concatenate, join
from cariesight.labels.names import class_key
from cariesight.labels.recognition import read_source

ReadersFromClasses: TypeAlias = bool | Literal["where plausible"]


def read_labels(
    path: Path,
    *,
    images: Path | None = None,
    readers_from_classes: ReadersFromClasses = False,
    like: LabelSet | None = None,
    part: Part = "findings",
) -> LabelSet:
    """Read a label file or an export's folder, whose format is recognised from its content.

    Args:
        images: Where the images are, if they are not beside the labels.
        readers_from_classes: Each class is really a reader, who saw every image and marked caries.
            That is plausible where there are several classes, and boxes with no score but 1.
        like: Labels of the same images. They give a COCO results list its ids, and formats that
            store shares of the image's size their sizes.
        part: What to take from the output of `detect`: its findings, regions or teeth.

    A file that names no reader gets one named after it. What was mended or left out is in the
    set's `notes`; what cannot be understood is an InputError that names the file and the entry.
    """
    if images is not None and not images.is_dir():
        raise InputError(f"{images} is not a folder. --images takes the folder of the images.")
    builder = Builder(path, images, like, part)
    read_source(builder)
    builders = [Builder(file, images, like, part) for file in builder.separate_files]
    for each in builders:
        each.notes, builder.notes = builder.notes, []
        read_source(each)
    builders = builders or [builder]
    if readers_from_classes == "where plausible":
        readers_from_classes = _classes_may_be_readers(builders)
    sets = [assemble(one, readers_from_classes) for one in builders]
    if len(sets) == 1 or not _namesakes_differ(sets):
        return join(sets)
    folders = (file.parent.relative_to(path).as_posix() for file in builder.separate_files)
    return concatenate(
        [
            labels.with_cases(replace(case, name=f"{folder}/{case.name}") for case in labels.cases)
            for folder, labels in zip(folders, sets, strict=True)
        ]
    )


def _classes_may_be_readers(builders: Sequence[Builder]) -> bool:
    classes = {class_key(name) for one in builders for name in one.classes}
    sure = [score == 1 or math.isnan(score) for one in builders for score in one.scores]
    return len(classes) > 1 and bool(sure) and all(sure)


def _namesakes_differ(sets: Sequence[LabelSet]) -> bool:
    """Readers' exports hold copies of one `left.png`, but patients' exports each their own."""
    first: dict[str, Path] = {}
    for labels in sets:
        for case in labels.cases:
            if case.path and first.setdefault(case.name, case.path) != case.path:
                return not filecmp.cmp(first[case.name], case.path, shallow=False)
    return False
