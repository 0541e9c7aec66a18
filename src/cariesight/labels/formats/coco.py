"""Reading COCO data sets with our extensions, COCO results lists, and DENTEX's three levels."""

from collections.abc import Callable, Mapping
from typing import Any

from cariesight.core.case import Viewing
from cariesight.core.findings import Outline
from cariesight.labels.builder import Builder, Entry, Id, polygon
from cariesight.labels.names import some, without_suffix
from cariesight.labels.numbering import NumberedLabelSet
from cariesight.labels.tracing import trace_runs, unpack_runs

_READER_KEYS = ("reader", "annotator", "rater", "reader_id", "annotator_id", "rater_id")
_MOST_TOOTH_NUMBERS = 100
_NONE: Mapping[str, Any] = {}


def read(builder: Builder, document: dict[str, Any]) -> None:
    file = builder.at
    annotations = document.get("annotations") or []
    if "annotations" not in document:
        builder.note('there is no "annotations" list, so no image has a finding', mended=True)
    builder.credits += _credits(document.get("info"))
    label_of = (_dentex_labels if "categories_1" in document else _labels)(builder, document)
    reader_of = _reader_lookup(annotations)
    named = {reader_of(annotation) for annotation in annotations} - {""}
    builder.check_all_read_all(len(named), sum("readers" not in one for one in document["images"]))
    entries = _images(builder, file, document["images"], named or {builder.reader})
    if len(named) > 1 and not any("readers" in image for image in document["images"]):
        builder.at = file
        builder.note('no image lists its "readers", so all are taken to have seen all', mended=True)

    for number, annotation in enumerate(annotations, 1):
        builder.at = f"{file}, annotation {number} (id {annotation.get('id')})"
        entry, label = entries.get(_id(annotation["image_id"])), label_of(annotation)
        if entry is None:
            builder.note(f"left out: no image has the id {annotation['image_id']}")
        elif label is None:
            builder.note(f"left out: no category has the id {annotation.get('category_id')}")
        else:
            _mark(builder, entry, label, annotation, reader_of(annotation) or _sole_reader(entry))


def read_results(builder: Builder, detections: list[dict[str, Any]]) -> None:
    """A results list covers every image of the truth, and speaks in its ids and its frames."""
    file, truth = builder.at, builder.like
    has_ids = isinstance(truth, NumberedLabelSet) and truth.category_names
    if truth is None or (detections and not has_ids):
        raise ValueError(
            "a COCO results list holds only ids, so it needs the COCO file that they refer to, "
            "as the truth (or --like, in convert)"
        )
    ids = [case.source_id for case in truth.cases if case.source_id is not None]
    if len(set(ids)) < len(ids):
        raise ValueError("the truth is several files whose image ids repeat. Give only one of them")
    entries: dict[Id | None, Entry | None] = {}
    labels: dict[Id, int] = {}
    warps = truth.image_warps if isinstance(truth, NumberedLabelSet) else {}
    if isinstance(truth, NumberedLabelSet):
        entries = dict.fromkeys(warps)  # Those that stay None were excluded since.
        labels = {key: builder.label(name) for key, name in truth.category_names.items()}
    builder.folder = ""
    for case in truth.cases:
        entry = builder.image(case.name, *case.size or (), patient=case.patient)
        entry.path, entry.source_id = case.path, case.source_id
        if case.source_id is not None and (warp := warps.get(case.source_id)):
            entry.warp = warp
            builder.note(f"the boxes on {case.name} were moved as the truth's were", mended=True)
        entry.readers.add(builder.reader)
        entries[case.source_id] = entry
        entries.setdefault(without_suffix(case.name.rpartition("/")[2]), entry)

    for number, detection in enumerate(detections, 1):
        builder.at = f"{file}, entry {number}"
        image, category = _id(detection["image_id"]), _id(detection["category_id"])
        if image not in entries:
            raise ValueError(f"the truth has no image with the id {image}")
        if category not in labels:
            raise ValueError(f"the truth has no category {category}, only {some([*labels], 9)}")
        if found := entries[image]:
            _mark(builder, found, labels[category], detection, None)


def _images(builder: Builder, file: str, images: list[Any], readers: set[str]) -> dict[Id, Entry]:
    entries: dict[Id, Entry] = {}
    seen = set()
    for number, image in enumerate(images, 1):
        builder.at = f"{file}, image {number}"
        entry = builder.image(
            image.get("file_name") or str(image["id"]),
            image.get("width"),
            image.get("height"),
            patient=image.get("patient", image.get("patient_id")),
            subset=image.get("subset") and image["subset"].strip(),
        )
        key = _id(image["id"])
        if entries.setdefault(key, entry) is not entry:
            raise ValueError(f"{entry.name} and {entries[key].name} share the id {key}")
        if entry in seen:
            builder.note(f"{entry.name} is listed twice; its boxes were joined", mended=True)
        seen.add(entry)
        entry.source_id = key
        rejected_by = _names(image, "rejected_by")
        entry.rejected_by |= rejected_by
        entry.readers |= _names(image, "readers") if "readers" in image else readers - rejected_by
        if not image.keys().isdisjoint(("sha256", "saw_suggestions", "suggested_by")):
            entry.viewing = _viewing(image, entry.readers | entry.rejected_by)
    return entries


def _viewing(image: dict[str, Any], readers: set[str]) -> Viewing:
    saw = image.get("saw_suggestions", {})
    by_reader = saw if isinstance(saw, dict) else dict.fromkeys(sorted(readers), saw)
    if not all(isinstance(seen, bool) for seen in by_reader.values()):
        raise ValueError('"saw_suggestions" is true or false, or one of those for each reader')
    models = frozenset(_names(image, "suggested_by"))
    return Viewing(_text(image.get("sha256")) or None, by_reader, models)


def _mark(
    builder: Builder, entry: Entry, label: int, annotation: dict[str, Any], reader: str | None
) -> None:
    box = None
    if bbox := annotation.get("bbox"):
        if len(bbox) != 4 or isinstance(bbox, str):
            raise ValueError("a bbox needs four numbers: x, y, width and height")
        x, y, width, height = map(float, bbox)
        box = x, y, x + width, y + height
    segmentation = annotation.get("segmentation")
    builder.mark(
        entry,
        label,
        box,
        reader=reader,
        outline=_outline(segmentation) if segmentation else (),
        score=annotation.get("score"),
        votes=annotation.get("votes"),
        ignored=annotation.get("iscrowd") in (1, "1"),
    )


def _outline(segmentation: Any) -> Outline:
    if isinstance(segmentation, dict):
        counts = segmentation["counts"]
        runs = unpack_runs(counts) if isinstance(counts, str) else counts
        return trace_runs(runs, int(segmentation["size"][0]), by_column=True)
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return tuple(points for part in parts for points in polygon(part))


def _labels(builder: Builder, document: dict[str, Any]) -> Callable[[Any], int | None]:
    categories = document.get("categories") or []
    if any(category.get("supercategory") == "none" for category in categories):
        # Roboflow adds an unused category as the parent of all the real ones.
        parents = {category.get("supercategory") for category in categories} - {"none"}
        used = {annotation.get("category_id") for annotation in document.get("annotations") or []}
        categories = [c for c in categories if c["id"] in used or c["name"] not in parents]
    labels: dict[Id, int] = {}
    file = builder.at
    for number, category in enumerate(categories, 1):
        builder.at = f"{file}, category {number}"
        key, label = _id(category["id"]), builder.label(category["name"])
        if labels.setdefault(key, label) != label:
            raise ValueError(f"two categories share the id {key}")
        builder.category_names[key] = builder.classes[label]
    return lambda annotation: labels.get(_id(annotation["category_id"]))


def _dentex_labels(builder: Builder, document: dict[str, Any]) -> Callable[[Any], int | None]:
    """The class is the diagnosis, or in a file without diagnoses the FDI number."""
    levels = [3] if "categories_3" in document else [1, 2]
    names = {
        level: {_id(each["id"]): str(each["name"]) for each in document[f"categories_{level}"]}
        for level in levels
    }
    if 3 in names:
        builder.note("the class is the diagnosis; tooth numbers are not kept", mended=True)
        builder.category_names |= names[3]
        every = list(names[3].values())
    elif len(names[1]) * len(names[2]) > _MOST_TOOTH_NUMBERS:
        raise ValueError("categories_1 and categories_2 are too many for quadrants and positions")
    else:
        every = sorted(
            first + second for first in names[1].values() for second in names[2].values()
        )
    for name in every:
        builder.label(name)

    def label_of(annotation: Any) -> int | None:
        parts = [names[level].get(_id(annotation[f"category_id_{level}"]), "") for level in levels]
        return builder.label("".join(parts)) if all(parts) else None

    return label_of


def _reader_lookup(annotations: list[Any]) -> Callable[[Any], str]:
    """How to get an annotation's reader. CVAT puts a user's own fields under `attributes`."""
    keys = set().union(*annotations)
    if key := next((key for key in _READER_KEYS if key in keys), ""):
        return lambda annotation: _text(annotation.get(key))
    keys = set().union(*map(_attributes, annotations)) if "attributes" in keys else set()
    if key := next((key for key in _READER_KEYS if key in keys), ""):
        return lambda annotation: _text(_attributes(annotation).get(key))
    return lambda annotation: ""


def _attributes(annotation: Any) -> Mapping[str, Any]:
    attributes = annotation.get("attributes")
    return attributes if isinstance(attributes, dict) else _NONE


def _sole_reader(entry: Entry) -> str | None:
    return next(iter(entry.readers)) if len(entry.readers) == 1 else None


def _credits(info: Any) -> list[str]:
    if not isinstance(info, dict):
        return []
    if "credits" in info:
        credits = info["credits"]
        return [_text(each) for each in (credits if isinstance(credits, list) else [credits])]
    parts = [_text(info.get(key)) for key in ("description", "contributor", "url")]
    return [", ".join(filter(None, parts))] if any(parts) else []


def _names(image: dict[str, Any], key: str) -> set[str]:
    if not isinstance(names := image.get(key, []), list):
        raise ValueError(f'"{key}" is a list of names')
    return {_text(name) for name in names} - {""}


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _id(value: Any) -> Id:
    """7, 7.0 and "7" are one id: scripts and spreadsheets turn each into the others."""
    if type(value) is int:
        return value
    text = str(value).strip().removesuffix(".0")
    return int(text) if text.isdecimal() and (text == "0" or text[0] != "0") else text
