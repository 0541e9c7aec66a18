"""AnnotationWeb's box export. Its lines look like YOLO's, but are in whole pixels."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from cariesight.labels.builder import Builder
from cariesight.labels.exports import Export
from cariesight.labels.formats.yolo import Rows, label_of, numbered
from cariesight.labels.locating import images_in
from cariesight.labels.names import some
from cariesight.labels.pseudonyms import pseudonym


def fits(export: Export, files: Mapping[Path, Rows]) -> bool:
    rows = [values for lines in files.values() for _, values in lines]
    return (
        export.root / "labels.txt" in export.files
        and all(len(values) == 5 and all(map(float.is_integer, values)) for values in rows)
        and (not rows or any(max(values[1:]) > 1 for values in rows))
    )


def read(builder: Builder, export: Export, files: Mapping[Path, Rows]) -> None:
    labels = numbered(builder, export.class_names({}))
    entries = export.entries(builder, list(files), stems=_image_stems(builder, export, list(files)))
    for entry, (file, lines) in zip(entries, files.items(), strict=True):
        if subject := export.folders_of(file):
            entry.patient = pseudonym(subject[-1])
        for number, (label, x, y, width, height) in lines:
            builder.at = f"{file}, line {number}"
            box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
            builder.mark(entry, label_of(labels, label), box)


def _image_stems(builder: Builder, export: Export, files: list[Path]) -> list[str]:
    """A label file is named by the frame number, which the image's name has in it somewhere."""

    @cache
    def stems_in(folder: Path) -> set[str]:
        shared = builder.images and builder.images.joinpath(*folder.parts[len(export.root.parts) :])
        return {image.stem for image in images_in(folder) or (images_in(shared) if shared else [])}

    per_folder = Counter(file.parent for file in files)
    found = []
    for file in files:
        builder.at, stems = str(file), stems_in(file.parent)
        if file.stem in stems or not stems or not export.folders_of(file):
            found.append(file.stem)
            continue
        numbers = {stem: re.findall(r"\d+", stem) for stem in sorted(stems)}
        fitting = (
            [stem for stem, own in numbers.items() if own[-1:] == [file.stem]]
            or [stem for stem, own in numbers.items() if file.stem in own]
            or (list(numbers) if per_folder[file.parent] == 1 else [file.stem])
        )
        if len(fitting) > 1:
            raise ValueError(
                f"it may belong to any of {some(fitting)}. AnnotationWeb overwrites the labels of "
                "a subject's images that share a frame number: give each its own subject"
            )
        found.append(fitting[0])
    return found
