"""YOLO: a text file for each image, with a class number and shares of its size on each line."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from cariesight.core.boxes import hull
from cariesight.imaging.discovery import IMAGE_SUFFIXES
from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.documents import read_text
from cariesight.labels.exports import Export, is_name_list, note_unread, unlabelled
from cariesight.labels.names import plain_folders, some, subset_in
from cariesight.labels.numbering import NumberedLabelSet
from cariesight.labels.shapes import is_upright_rectangle

Rows: TypeAlias = list[tuple[int, list[float]]]
"""Each line's number, and the numbers on it."""

_ENDS_IN_BOX = re.compile(r"(?<!\S)([-+.,\deE]{1,30}[ \t]+){3}[-+.,\deE]{1,30}[ \t\r]*$", re.M)
_NOT_LABELS = re.compile(r"readme.*|licen[sc]e.*|labelmap|requirements|default|trainval", re.I)


def text_files(builder: Builder, export: Export) -> dict[Path, Rows]:
    """The export's label files, among its class lists, image lists and notes."""
    files, others = {}, []
    for file in export.with_suffix(".txt"):
        builder.at = str(file)
        if "ImageSets" in file.parts or is_name_list(file) or _NOT_LABELS.fullmatch(file.stem):
            continue
        text = read_text(file)
        if file.stem.isalpha() and subset_in(file.stem) and not _ENDS_IN_BOX.search(text):
            continue
        if not text.strip() or text.split(maxsplit=1)[0].isdecimal() or _ENDS_IN_BOX.search(text):
            files[file] = _rows(builder, file, text)
        else:
            others.append(file)
    for file in others if files else ():
        builder.at = str(file)
        builder.note("left out: it does not hold boxes")
    return files


def _rows(builder: Builder, file: Path, text: str) -> Rows:
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        builder.at = f"{file}, line {number}"
        if values := [float(word.replace(",", ".")) for word in line.split()]:
            if len(values) < 5 or values[0] < 0 or not values[0].is_integer():
                raise ValueError("a line needs a class number, then centre x, y, width and height")
            rows.append((number, values))
    return rows


def read(
    builder: Builder, export: Export, files: Mapping[Path, Rows], settings: dict[str, Any]
) -> None:
    builder.at = str(builder.source)
    rows = [values for lines in files.values() for _, values in lines]
    if sum(max(values[1:5]) > 2 for values in rows) * 2 > len(rows):
        raise ValueError(
            "the boxes are in pixels, but YOLO's are shares of the image's size, from 0 to 1. "
            "An AnnotationWeb export needs its labels.txt, and whole numbers"
        )
    if isinstance(source := settings.get("roboflow"), dict):
        builder.credits.append(", ".join(source[k] for k in ("url", "license") if k in source))
    names = export.class_names(settings) or _unnamed_classes(builder, rows)
    labels = numbered(builder, names)
    by_folder = export.class_names_by_folder(settings)
    below = {folder: numbered(builder, own) for folder, own in by_folder.items()}

    entries = export.entries(builder, list(files))
    for entry, (file, lines) in zip(entries, files.items(), strict=True):
        entry.relative = True
        own = next(filter(None, map(below.get, file.parents)), labels)
        for number, values in lines:
            builder.at = f"{file}, line {number}"
            coordinates = values[1:5] if "kpt_shape" in settings else values[1:]
            _mark(builder, entry, label_of(own, values[0]), coordinates)
    _add_backgrounds(builder, export, dict(zip(entries, files, strict=True)), all(files.values()))


def numbered(builder: Builder, names: Mapping[int, str]) -> dict[int, int]:
    return {number: builder.label(name) for number, name in names.items()}


def label_of(labels: Mapping[int, int], number: float) -> int:
    if int(number) not in labels:
        raise ValueError(f"class {number:.0f} has no name: there are {len(labels)}, from 0 up")
    return labels[int(number)]


def _unnamed_classes(builder: Builder, rows: list[list[float]]) -> dict[int, str]:
    """A model's predictions come without names. They are numbered as in its training data."""
    like = builder.like
    listed = like.listed_classes if isinstance(like, NumberedLabelSet) else like and like.classes
    names = dict(enumerate(listed or ())) or {
        number: str(number) for number in sorted({int(values[0]) for values in rows})
    }
    meaning = some([f"{number} = {name}" for number, name in names.items()], 6)
    builder.note(f"no data.yaml or classes.txt names the classes; took {meaning}", mended=True)
    return names


def _mark(builder: Builder, entry: Entry, label: int, values: list[float]) -> None:
    score = values.pop() if len(values) % 2 else None
    if len(values) == 4:
        x, y, width, height = values
        box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
        builder.mark(entry, label, box, score=score)
    elif is_upright_rectangle((outline := polygon(values))[0]):  # A box, among polygons.
        builder.mark(entry, label, hull(outline[0]), score=score)
    else:
        builder.mark(entry, label, None, outline=outline, score=score)


def _add_backgrounds(
    builder: Builder, export: Export, files: dict[Entry, Path], no_empty_file: bool
) -> None:
    """YOLO needs no file for an image with nothing in it.

    But where a reader's export has empty files, and the images are not its own, an image without
    a file is one that the reader did not get to.
    """
    empty: list[tuple[Path, str, str | None]] = []
    unread = []
    garbled = {file.stem for file in set(export.with_suffix(".txt")).difference(files.values())}
    for image, neighbour in unlabelled(builder, list(files)).items():
        is_own = plain_folders(files[neighbour].resolve()) == plain_folders(image)
        if (is_own or no_empty_file) and image.stem not in garbled:
            empty.append((image, "".join(neighbour.name.rpartition("/")[:2]), neighbour.subset))
        else:
            unread.append(image)
    for image in () if builder.images else _in_folders_without_labels(export, files):
        folders = export.folders_of(image)
        at = folders.index("images")
        # A subset that has no folder of labels at all is a test set that was published without.
        subset = filter(subset_in, folders[at + 1 : at + 2])
        if export.root.joinpath(*folders[:at], "labels", *subset).is_dir():
            folder = "".join(f"{part}/" for part in folders if part != "images")
            empty.append((image.resolve(), folder, export.subset_of(image)))
        else:
            unread.append(image)
    for image, folder, part in empty:
        entry = builder.image(folder + image.name, subset=part)
        entry.path = image
        entry.readers.add(builder.reader)
    note_unread(builder, unread)
    if empty:
        builder.at = str(builder.source)
        names = some([image.name for image, *_ in empty])
        builder.note(f"no label file, so taken to have no findings: {names}", mended=True)


def _in_folders_without_labels(export: Export, files: Mapping[Entry, Path]) -> Iterator[Path]:
    """Such as a healthy patient's folder under `images`, which has no twin under `labels`."""
    root = export.root.resolve()
    used = {plain_folders(root / file.relative_to(export.root)) for file in files.values()}
    used |= {plain_folders(entry.path) for entry in files if entry.path}
    for image in export.with_suffix(*IMAGE_SUFFIXES):
        folders = export.folders_of(image)
        if "images" in folders and plain_folders(root.joinpath(*folders, image.name)) not in used:
            yield image
