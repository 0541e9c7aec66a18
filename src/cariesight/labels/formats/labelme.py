"""LabelMe: one JSON file for each image."""

import base64
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from cariesight.core.boxes import hull
from cariesight.core.findings import Outline
from cariesight.labels import shapes
from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.exports import Export, note_unread, unlabelled
from cariesight.labels.names import means_rejected
from cariesight.labels.tracing import read_mask, trace


def read(builder: Builder, export: Export, documents: Mapping[Path, dict[str, Any]]) -> None:
    declared = [str(document.get("imagePath") or "") for document in documents.values()]
    entries = export.entries(builder, list(documents), declared=declared)
    for entry, (file, document) in zip(entries, documents.items(), strict=True):
        builder.at = str(file)
        entry.declare_size(document.get("imageWidth"), document.get("imageHeight"))
        flags = document.get("flags") or {}
        if any(is_set and means_rejected(flag) for flag, is_set in flags.items()):
            entry.readers.discard(builder.reader)
            entry.rejected_by.add(builder.reader)
        _mark_shapes(builder, entry, document["shapes"])
    note_unread(builder, list(unlabelled(builder, entries)))


def _mark_shapes(builder: Builder, entry: Entry, drawn: list[Any]) -> None:
    file = builder.at
    objects: dict[object, tuple[str, int, Outline]] = {}
    for number, shape in enumerate(drawn, 1):
        builder.at = f"{file}, shape {number}"
        kind = shape.get("shape_type") or "polygon"
        if kind in ("point", "points", "line", "linestrip"):
            builder.note(f"left out a {kind}, which encloses no area")
            continue
        label, points = builder.label(shape["label"]), polygon(shape["points"])[0]
        if kind == "rectangle":  # Two opposite corners, in the order in which they were drawn.
            builder.mark(entry, label, hull(points))
            continue
        outline: Outline = (points,)
        if kind == "circle":
            radius = math.dist(*points)
            outline = shapes.ellipse(points[0, 0], points[0, 1], radius, radius)
        elif kind == "mask":
            mask = read_mask(base64.b64decode(shape["mask"]))[0]
            outline = trace(mask != 0, *np.trunc(points[0]))
        # Shapes with one label and one group are parts of one object.
        key = number if shape.get("group_id") is None else (label, shape["group_id"])
        where, _, parts = objects.get(key, (builder.at, label, ()))
        objects[key] = where, label, parts + outline
    for builder.at, label, outline in objects.values():
        builder.mark(entry, label, None, outline=outline)
