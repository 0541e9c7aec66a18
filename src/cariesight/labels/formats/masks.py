"""Mask images: a value or colour for each class. Each connected patch is one object."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import numpy as np

from cariesight.core.boxes import Bools
from cariesight.core.findings import Outline
from cariesight.imaging.discovery import IMAGE_SUFFIXES
from cariesight.labels.builder import Builder
from cariesight.labels.documents import read_bytes, read_text
from cariesight.labels.exports import Export, note_unread, unlabelled
from cariesight.labels.names import class_key, is_label_folder, subset_in
from cariesight.labels.sheets import read_sheet
from cariesight.labels.tracing import MaskValues, read_mask, trace

_Names: TypeAlias = dict[int | str, str]
"""Class names by pixel value, or by colour as `r,g,b`."""

_MASK_ENDING = re.compile(r"[_.-](mask|seg|label|gt)$", re.IGNORECASE)
_BACKGROUND = ("background", "unlabeled", "unlabelled")
_MAX_VALUES = 64
_MAX_PATCHES = 10_000
_NO_MASK = (
    "this is no mask, and the folder holds no other labels. A mask has a black background, and "
    f"white or up to {_MAX_VALUES} other values on it"
)


def read(builder: Builder, export: Export) -> None:
    pictures = export.with_suffix(*IMAGE_SUFFIXES)
    files = [file for file in pictures if _is_named_as_mask(export, file)] or pictures
    instances = [file for file in pictures if "SegmentationObject" in file.parts]
    builder.not_images |= {file.resolve() for file in (*files, *instances)}
    names = _class_names(export)
    listed = [name for name in names.values() if class_key(name).strip() not in _BACKGROUND]
    for known in listed:
        builder.label(known)

    image_folders = {file.parent.name for file in set(pictures).difference(files)}
    folder_classes = [_folder_class(export, file, image_folders) for file in files]
    homes = [f.parent if name else f for f, name in zip(files, folder_classes, strict=True)]
    stems = [_MASK_ENDING.sub("", file.stem) for file in files]
    entries = export.entries(builder, homes, stems=stems)

    objects = []
    for entry, file, folder_class in zip(entries, files, folder_classes, strict=True):
        builder.at = str(file)
        values, colours = read_mask(read_bytes(file))
        entry.declare_size(values.shape[1], values.shape[0])
        values, present = _crisp(values, is_lossy=file.suffix.lower() in (".jpg", ".jpeg"))
        if not names and values.all():
            raise ValueError(_NO_MASK)
        for value in present:
            name = folder_class or names.get(colours(value)) or names.get(value)
            if name is None or name in listed or folder_class:
                for outline in _patches(values == value):
                    objects.append((file, entry, name, value, outline))

    kinds = {name or value for _, _, name, value, _ in objects}
    is_binary = len(kinds) == 1 and len(listed) <= 1 and isinstance(kinds.pop(), int)
    sole = (listed or ["caries"])[0] if is_binary else None
    if sole and not listed:
        builder.at = str(builder.source)
        builder.note("nothing names the masks' one class, so it is called caries", mended=True)
    for file, entry, name, value, outline in objects:
        builder.at = str(file)
        label = builder.label(name or sole or (value if value < 2**16 else f"#{value % 2**24:06x}"))
        builder.mark(entry, label, None, outline=outline)
    note_unread(builder, list(unlabelled(builder, entries)))


def _is_named_as_mask(export: Export, file: Path) -> bool:
    return any(map(is_label_folder, export.folders_of(file))) or bool(
        _MASK_ENDING.search(file.stem)
    )


def _folder_class(export: Export, file: Path, image_folders: set[str]) -> str | None:
    """In `masks/caries/1.png` the folder is a class, unless the images have such a folder too."""
    name = file.parent.name
    is_own = image_folders and name not in image_folders and len(export.folders_of(file)) > 1
    return name if is_own and not is_label_folder(name) and not subset_in(name) else None


def _class_names(export: Export) -> _Names:
    names: _Names = {}
    for file in export.descriptions():
        if file.name == "labelmap.txt":  # CVAT's: name:r,g,b:parts:actions.
            lines = [line.split(":") for line in read_text(file).splitlines() if ":" in line]
            return {rgb.replace(" ", ""): name for name, rgb, *_ in lines if name[:1] != "#"}
        if file.name == "_classes.csv":  # Roboflow's.
            headings = {"value": ["pixelvalue"], "name": ["class"]}
            rows = read_sheet(file, headings, "the columns Pixel Value and Class").rows
            return {int(row["value"]): row["name"] for _, row in rows}
    listed = export.class_names(export.settings())
    first = 0 if class_key(listed.get(0, "background")).strip() in _BACKGROUND else 1
    names.update((number + first, name) for number, name in listed.items())
    return names


def _crisp(values: MaskValues, *, is_lossy: bool) -> tuple[MaskValues, list[int]]:
    """The mask and its values but 0. Compression and resizing blur a black and white mask."""
    marked = values[values != 0]
    present = np.unique(marked).tolist()
    is_blurred = len(present) > _MAX_VALUES or is_lossy or _has_soft_edges(values, present)
    if not present or not is_blurred:
        return values, present
    grey = values & 255
    if np.mean((grey > 24) & (grey < 231)) > 0.1 or not (grey > 127).any():
        raise ValueError(_NO_MASK)
    return np.where(grey > 127, 255, 0), [255]


def _has_soft_edges(values: MaskValues, present: list[int]) -> bool:
    """Classes are areas of one value. The greys of a resized white patch are thin lines."""
    if len(present) < 3 or present[-1] != 255:
        return False
    here = values[:-1, :-1]
    grey = (here > 0) & (here < 255)
    flat = grey & (here == values[1:, :-1]) & (here == values[:-1, 1:])
    return bool(flat.sum() * 5 < grey.sum())


def _patches(mask: Bools) -> Iterator[Outline]:
    from scipy import ndimage

    numbered, count = ndimage.label(mask, np.ones((3, 3)))
    if count > _MAX_PATCHES:
        raise ValueError(
            f"the mask has {count:,} patches of a class; {_MAX_PATCHES:,} is the limit"
        )
    for number, (rows, columns) in enumerate(ndimage.find_objects(numbered), 1):
        yield trace(numbered[rows, columns] == number, columns.start, rows.start)
