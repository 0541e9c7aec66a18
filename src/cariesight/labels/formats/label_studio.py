"""Label Studio's JSON export: a list of tasks, each with an annotation by each reader."""

import re
from collections import Counter
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np

from cariesight.core.boxes import Bools, Size
from cariesight.core.findings import Outline
from cariesight.imaging.limits import MAX_PIXELS
from cariesight.labels import shapes
from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.locating import locate
from cariesight.labels.names import means_rejected, some, without_suffix
from cariesight.labels.tracing import trace

_UPLOAD = re.compile(r"(?:^|/)upload/(?:\d+/)?((?:[0-9a-f]{8}-)?([^/]+))$")


def read(builder: Builder, tasks: list[dict[str, Any]]) -> None:
    """Predictions are read only from a file without annotations: they are not a reader's work."""
    file = builder.at
    if any("data" not in task and "annotation_id" in task for task in tasks):
        raise ValueError("Label Studio's JSON-MIN leaves out too much. Export as JSON")
    key = next((k for k in ("annotations", "completions") if any(t.get(k) for t in tasks)), None)
    unread = []
    for number, (task, name) in enumerate(zip(tasks, _names(builder, tasks), strict=True), 1):
        builder.at = place = f"{file}, task {task.get('id', number)}"
        works = [w for w in task.get(key or "predictions") or [] if not w.get("was_cancelled")]
        if not works:
            unread.append(name)
            continue
        data = task["data"]
        entry = builder.image(name, patient=data.get("patient", data.get("patient_id")))
        for work in sorted(works, key=lambda work: work.get("updated_at") or "", reverse=True):
            builder.at, reader = place, _reader(work) or builder.reader
            if reader in entry.readers | entry.rejected_by:
                builder.note(f"left out a further annotation of {name} by {reader}")
            else:
                _read_work(builder, entry, reader, work)
    if unread:
        builder.at = file
        builder.note(f"left out as unread, since nobody submitted them: {some(unread)}")


def _names(builder: Builder, tasks: list[dict[str, Any]]) -> list[str]:
    """An upload gets a random prefix. It goes, unless the file has it or the name needs it."""
    stored, original = [], []
    for task in tasks:
        texts = [value for value in task["data"].values() if isinstance(value, str)]
        images = [text for text in texts if without_suffix(_path(text)) != _path(text)]
        path = _path(task["data"].get("image") or (images or texts)[0])
        upload = _UPLOAD.search(path)
        stored.append(upload[1] if upload else path)
        original.append(upload[2] if upload else path)
    uses = Counter(dict(zip(stored, original, strict=True)).values())
    found = locate(stored, builder.source, builder.images)
    return [
        whole if files or uses[short] > 1 else short
        for whole, short, files in zip(stored, original, found, strict=True)
    ]


def _path(address: str) -> str:
    if "://" not in address and not address.startswith("/data/"):
        return address
    parts = urlsplit(address)
    return parse_qs(parts.query).get("d", [unquote(parts.path).lstrip("/")])[0]


def _reader(work: dict[str, Any]) -> str:
    person = work.get("completed_by")
    if isinstance(person, dict):
        person = person.get("email") or person.get("id")
    if isinstance(person, int):
        return f"annotator {person}"
    return str(person or work.get("model_version") or "")


def _read_work(builder: Builder, entry: Entry, reader: str, work: dict[str, Any]) -> None:
    # With separate <Rectangle> and <Labels> tags, one region is two results with one id.
    regions: dict[object, dict[str, Any]] = {}
    for number, result in enumerate(work["result"], 1):
        region = regions.setdefault(result.get("id") or number, {})
        region |= {"score": work.get("score"), **result, **result.get("value", {})}
        if "completed_by" in work:
            region["score"] = None  # A reader's box keeps the score of the prediction it came from.
    wholes = [region for region in regions.values() if not _is_drawn(region)]
    if any(means_rejected(choice) for whole in wholes for choice in whole.get("choices", ())):
        entry.rejected_by.add(reader)
        return
    entry.readers.add(reader)
    task = builder.at
    for key, region in regions.items():
        builder.at = f"{task}, region {key}"
        if _is_drawn(region):
            _mark(builder, entry, reader, region)


def _is_drawn(region: dict[str, Any]) -> bool:
    return not region.keys().isdisjoint(("x", "points", "rle", "vertices", "imageDataURL"))


def _mark(builder: Builder, entry: Entry, reader: str, region: dict[str, Any]) -> None:
    entry.declare_size(region.get("original_width"), region.get("original_height"))
    names = [name for key in region if key.endswith("labels") for name in region[key]]
    if names and "choices" in region:
        builder.note(f"the choice {some(region['choices'])} is not kept", mended=True)
    names = names or region.get("choices", [])[:1]
    if not names and str(region.get("type")).endswith("labels"):
        builder.note("left out a region without a label")
        return
    if entry.size is None:
        raise ValueError("the region lacks its original_width and original_height")
    across, down = entry.size[0] / 100, entry.size[1] / 100
    box = None
    outline: Outline = ()
    if "points" in region:
        outline = tuple(part * (across, down) for part in polygon(region["points"]))
    elif "rle" in region:
        outline = trace(_brush(region["rle"], entry.size))
    elif "height" in region or "radiusX" in region:
        x, y, degrees = region["x"] * across, region["y"] * down, region.get("rotation") or 0
        if "radiusX" in region:
            outline = shapes.ellipse(x, y, region["radiusX"] * across, region["radiusY"] * down)
        else:
            box = x, y, x + region["width"] * across, y + region["height"] * down
        if degrees:  # About the ellipse's centre, but about the rectangle's first corner.
            outline = shapes.turned(shapes.rectangle(*box) if box else outline, degrees, x, y)
            box = None
    score = region.get("score")
    for name in names or [region["from_name"]]:
        builder.mark(entry, builder.label(name), box, reader=reader, outline=outline, score=score)


def _brush(packed: list[int], size: Size) -> Bools:
    """A brush stroke is an RGBA picture in runs, packed bit by bit. Its alpha is the mask."""
    if not all(type(byte) is int and 0 <= byte < 256 for byte in packed):
        raise ValueError("a brush's run lengths are a list of bytes")
    bits, position = "".join(f"{byte:08b}" for byte in packed), 0

    def take(count: int) -> int:
        nonlocal position
        position += count
        if position > len(bits):
            raise ValueError("the brush's run lengths are cut short")
        return int(bits[position - count : position], 2)

    total, value_bits, length_bits = take(32), take(5) + 1, [take(4) + 1 for _ in range(4)]
    if total != size[0] * size[1] * 4 or total > MAX_PIXELS * 4:
        raise ValueError("the brush's mask does not have the image's size")
    painted, done = np.zeros(total // 4, np.bool_), 0
    while done < total:
        is_repeat, length = take(1), take(length_bits[take(2)]) + 1
        for step in [length] if is_repeat else [1] * length:
            painted[done // 4 : (done + step) // 4] = take(value_bits) > 127
            done += step
    return painted.reshape(size[1], size[0])
