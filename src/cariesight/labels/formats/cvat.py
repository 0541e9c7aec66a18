"""CVAT for images 1.1: one XML file for a task or a project."""

from xml.etree.ElementTree import Element

from cariesight.core.findings import Outline
from cariesight.labels import shapes
from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.names import means_rejected, some, subset_in
from cariesight.labels.tracing import trace_runs


def read(builder: Builder, root: Element) -> None:
    file = builder.at
    if root.find("track") is not None:
        raise ValueError('this is CVAT for video. Export as "CVAT for images 1.1"')
    if fields := {each.get("name", "") for each in root.iterfind("image/*/attribute")}:
        builder.note(f"attributes are not kept: {some(sorted(fields))}", mended=True)
    tags = {tag.get("label") for tag in root.iterfind("image/tag")}
    for label in root.iterfind("meta/*/labels/label"):
        name = label.findtext("name", "")
        if label.findtext("type") != "tag" and name not in tags:
            builder.label(name)

    for number, image in enumerate(root.iterfind("image"), 1):
        builder.at = f"{file}, image {number}"
        subset = subset_in(image.get("subset", ""))
        entry = builder.image(
            image.attrib["name"], image.get("width"), image.get("height"), subset=subset
        )
        if any(means_rejected(tag.get("label", "")) for tag in image.iterfind("tag")):
            entry.rejected_by.add(builder.reader)
        else:
            entry.readers.add(builder.reader)
        for count, shape in enumerate(image, 1):
            builder.at = f"{file}, image {entry.name}, shape {count}"
            if shape.tag != "tag":
                _mark(builder, entry, shape)


def _mark(builder: Builder, entry: Entry, shape: Element) -> None:
    def numbers(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    box = None
    outline: Outline = ()
    degrees = float(shape.get("rotation", 0))
    if shape.tag == "box" and not degrees:
        box = numbers("xtl", "ytl", "xbr", "ybr")
    elif shape.tag == "box":
        outline = shapes.rectangle(*numbers("xtl", "ytl", "xbr", "ybr"))
        outline = shapes.turned(outline, degrees, *outline[0].mean(axis=0))
    elif shape.tag == "ellipse":
        outline = shapes.ellipse(*numbers("cx", "cy", "rx", "ry"))
        outline = shapes.turned(outline, degrees, *numbers("cx", "cy"))
    elif shape.tag == "polygon":
        outline = polygon(shape.attrib["points"].replace(";", ",").split(","))
    elif shape.tag == "mask":
        runs = [int(run) for run in shape.attrib["rle"].split(",")]
        left, top, width = numbers("left", "top", "width")
        outline = trace_runs(runs, int(width), by_column=False, left=left, top=top)
    else:
        builder.note(f"left out a {shape.tag} shape, which encloses no area")
        return
    builder.mark(entry, builder.label(shape.attrib["label"]), box, outline=outline)
