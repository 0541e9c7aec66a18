"""Pascal VOC: one XML file for each image, as LabelImg, Roboflow and CVAT write it."""

from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element

from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.exports import Export, note_unread, unlabelled


def read(builder: Builder, export: Export, documents: Mapping[Path, Element]) -> None:
    declared = [root.findtext("filename", "") for root in documents.values()]
    entries = export.entries(builder, list(documents), declared=declared)
    for entry, (file, root) in zip(entries, documents.items(), strict=True):
        builder.at = str(file)
        entry.declare_size(root.findtext("size/width"), root.findtext("size/height"))
        for number, element in enumerate(root.findall("object"), 1):
            builder.at = f"{file}, object {number}"
            _mark(builder, entry, element)
    note_unread(builder, list(unlabelled(builder, entries)))


def _mark(builder: Builder, entry: Entry, element: Element) -> None:
    # The challenge counted pixels from 1, but today's tools differ, so nothing is subtracted.
    box = None
    if (corners := element.find("bndbox")) is not None:
        values = {corner.tag: corner.text for corner in corners}
        box = [values[tag] for tag in ("xmin", "ymin", "xmax", "ymax")]
    points = [point.text for point in element.findall("polygon/*") if point.tag[0] in "xy"]
    builder.mark(
        entry,
        builder.label(element.findtext("name", "")),
        box,
        outline=polygon(points),
        score=element.findtext("confidence") or element.findtext("score") or None,
        ignored=element.findtext("difficult", "").strip().lower() in ("1", "true"),
    )
