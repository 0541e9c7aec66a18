"""Telling the format from the content, and handing each file to its reader."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from cariesight.core.errors import InputError
from cariesight.imaging.discovery import IMAGE_SUFFIXES
from cariesight.labels.builder import Builder
from cariesight.labels.documents import read_bytes, read_json, read_xml, read_yaml
from cariesight.labels.exports import Export, is_name_list
from cariesight.labels.formats import (
    annotationweb,
    coco,
    cvat,
    detections,
    label_studio,
    labelme,
    masks,
    table,
    voc,
    yolo,
)
from cariesight.labels.names import is_label_folder, some, subset_in

_KNOWN = "COCO, YOLO, VOC, CVAT, Label Studio, LabelMe, AnnotationWeb, DENTEX, masks or CSV"
_WHOLE_SETS: Mapping[str, Callable[[Builder, Any], None]] = {
    "COCO": coco.read,
    "CVAT": cvat.read,
    "Label Studio": label_studio.read,
    "detect's output": detections.read,
    "a COCO results list": coco.read_results,
    "CSV": table.read,
}
_SINGLE_IMAGES: Mapping[str, Callable[[Builder, Export, Any], None]] = {
    "VOC": voc.read,
    "LabelMe": labelme.read,
}
_READERS_FILES = ("COCO", "CVAT", "Label Studio", "CSV")
_TABLES = (".csv", ".tsv")
_TOOLS_OWN_NAMES = ("data", "_annotations", "_annotations.coco", "instances_default", "result")


def read_source(builder: Builder) -> None:
    """Fill the builder from its source, or with the `separate_files` that a folder holds."""
    source = builder.source
    builder.reader = _reader_name(source)
    if os.path.isdir(source):
        _read_folder(builder, Export(source))
    elif source.suffix.lower() in (".yaml", ".yml"):
        _read_described_folder(builder, source)
    elif is_name_list(source) and os.path.isfile(source):
        builder.source = source.parent
        _read_folder(builder, Export(source.parent))
    else:
        kind, document = _opened(source)
        if kind is None:
            raise InputError(f"{source} is not in a known label format: {_KNOWN}.")
        with builder.parsing(source, kind):
            if kind in _WHOLE_SETS:
                _WHOLE_SETS[kind](builder, document)
            else:
                _SINGLE_IMAGES[kind](builder, Export(source.parent, [source]), {source: document})


def _reader_name(path: Path) -> str:
    """The file's name, or its folder's where every export of a tool has the same."""
    path = Path(os.path.abspath(path))
    name = path.name if os.path.isdir(path) else path.stem
    is_generic = name.lower() in _TOOLS_OWN_NAMES or is_label_folder(name)
    return (path.parent.name if is_generic else name).strip() or "reader"


def _opened(path: Path) -> tuple[str | None, Any]:
    """The name of a file's format, if it is known, and what that format's reader takes."""
    head = read_bytes(path, 4096)
    first = head.lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1]
    suffix = path.suffix.lower()
    if not first:
        raise InputError(f"{path} is empty.")
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b")):
        raise InputError(f"{path} is an archive or a workbook. Unpack it, or save it as CSV UTF-8.")
    if suffix in IMAGE_SUFFIXES:
        raise InputError(f"{path} is an image, not a label file. For masks, give their folder.")
    if suffix in _TABLES or (first not in b"<[{" and suffix not in (".json", ".jsonl", ".xml")):
        return "CSV", path
    if first == b"<" or (suffix == ".xml" and first not in b"[{"):
        root: Element = read_xml(path)
        return {"annotation": "VOC", "annotations": "CVAT"}.get(root.tag), root
    return _json_kind(read_json(path))


def _json_kind(document: Any) -> tuple[str | None, Any]:
    if isinstance(document, dict):
        if isinstance(document.get("images"), list):
            return "COCO", document
        if "data" not in document and isinstance(document.get("annotations"), list):
            document = document["annotations"]  # A results list, wrapped.
        elif "shapes" in document:
            return "LabelMe", document | {"imageData": None}
    items = document if isinstance(document, list) else [document]
    keys = items[0].keys() if items and isinstance(items[0], dict) else set()
    if keys >= {"image", "status"}:
        return "detect's output", items
    if "annotation_id" in keys or ("data" in keys and isinstance(items[0]["data"], dict)):
        return "Label Studio", items
    return "a COCO results list" if "image_id" in keys or not items else None, items


def _read_described_folder(builder: Builder, path: Path) -> None:
    """The paths in a data.yaml are often another computer's, so its own folder comes first."""
    settings = read_yaml(path)
    if not isinstance(settings, dict) or "names" not in settings:
        raise InputError(f"{path} has no `names`, so it does not describe YOLO labels.")
    if not isinstance(elsewhere := settings.get("path", ""), str):
        raise InputError(f"{path}: `path` should be the name of one folder.")
    elsewhere = elsewhere.replace("\\", "/")
    is_local = not elsewhere.startswith("//") and os.path.isdir(path.parent / elsewhere)
    has_own = any(path.parent.glob("labels")) or any(path.parent.glob("*/labels"))
    is_below = not (os.path.isabs(elsewhere) or ".." in elsewhere)
    builder.source = path.parent / (elsewhere if is_local and (is_below or not has_own) else "")
    if not _read_texts(builder, Export(builder.source), settings):
        raise InputError(f"{path}: no label files (*.txt) were found under {builder.source}.")


def _read_folder(builder: Builder, export: Export) -> None:
    found: dict[str | None, dict[Path, Any]] = {}
    for file in export.with_suffix(".json", ".jsonl", ".xml"):
        kind, document = _opened(file)
        found.setdefault(kind, {})[file] = document
    kinds = [kind for kind in (*_WHOLE_SETS, *_SINGLE_IMAGES) if kind in found]
    # What lies nearest to the top is the data set; deeper down may be a model's outputs.
    kinds.sort(key=lambda kind: min(len(file.parts) for file in found[kind]))
    with builder.parsing(export.root, "YOLO"):
        settings = Export(export.root, []).settings() if kinds else export.settings()
    if (settings or not kinds) and _read_texts(builder, export, settings):
        return
    tables = (file for file in export.with_suffix(*_TABLES) if table.holds_boxes(file))
    if kinds and kinds[0] in _WHOLE_SETS:
        found["CSV"] = {file: file for file in tables}
        _read_whole_sets(builder, export, kinds[0], found)
    elif kinds:
        if len(kinds) > 1:
            builder.note(f"read as {kinds[0]}, though it also holds {some(kinds[1:])}")
        with builder.parsing(export.root, kinds[0]):
            _SINGLE_IMAGES[kinds[0]](builder, export, found[kinds[0]])
        for file in found.get(None, ()):
            if file.suffix == next(iter(found[kinds[0]])).suffix:
                builder.at = str(file)
                builder.note(f"left out: it is not {kinds[0]}")
    elif sheets := {file: file for file in tables}:
        _read_whole_sets(builder, export, "CSV", {"CSV": sheets})
    elif export.with_suffix(*IMAGE_SUFFIXES):
        with builder.parsing(export.root, "a mask"):
            masks.read(builder, export)
    else:
        raise InputError(f"{export.root} holds no labels in a known format: {_KNOWN}.")


def _read_texts(builder: Builder, export: Export, settings: dict[str, Any]) -> bool:
    with builder.parsing(export.root, "YOLO"):
        files = yolo.text_files(builder, export)
        if files and not settings and annotationweb.fits(export, files):
            annotationweb.read(builder, export, files)
        elif files:
            yolo.read(builder, export, files, settings)
    return bool(files)


def _read_whole_sets(
    builder: Builder, export: Export, kind: str, found: Mapping[str | None, dict[Path, Any]]
) -> None:
    """Files named for subsets are one data set. Any others are one reader each."""
    documents = found[kind]
    top = min(len(file.parts) for file in documents)
    files = [file for file in documents if len(file.parts) == top]
    subsets = {file: subset_in(file.stem) or export.subset_of(file) for file in files}
    named = [file for file in files if subsets[file]]
    if len({subsets[file] for file in named}) < len(named):
        raise InputError(f"{export.root} holds several data sets ({some(named)}). Give one.")
    for file in named:
        with builder.parsing(file, kind):
            builder.subset, builder.folder = subsets[file], "/".join(export.folders_of(file))
            _WHOLE_SETS[kind](builder, documents[file])
    if not named:
        # Readers use different tools, but `ann.csv` beside `ann.json` is the same work again.
        others = [f for each in _READERS_FILES for f in found.get(each, ()) if len(f.parts) == top]
        stems = {file.with_suffix("") for file in files}
        builder.separate_files = files + [f for f in others if f.with_suffix("") not in stems]
    used = named or builder.separate_files
    if unused := sorted({file for each in found if each for file in found[each]} - {*used}):
        builder.at = str(export.root)
        left, read = (some([f.relative_to(export.root) for f in fs]) for fs in (unused, used))
        builder.note(f"left out {left}: the folder is read as {read}")
