"""Writing COCO. Readers, patients, votes and rejections go in keys that other tools pass over."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from cariesight.core.case import Case, LabelSet
from cariesight.core.files import write_atomically
from cariesight.core.findings import Findings, Outline
from cariesight.labels.locating import names_from
from cariesight.labels.numbering import NumberedLabelSet

DECIMALS = 6


def write(labels: LabelSet, path: Path) -> list[str]:
    """Returns what the format could not hold, which is nothing."""
    content = document(labels, names_from(path.parent, labels.cases))
    write_atomically(path, json.dumps(content, separators=(",", ":"), allow_nan=False) + "\n")
    return []


def document(labels: LabelSet, names: Sequence[str]) -> dict[str, Any]:
    """`names` are the images' file names, in the order of the cases."""
    image_ids, category_ids = _image_ids(labels), _category_ids(labels)
    annotations: list[dict[str, Any]] = []
    for image_id, case in zip(image_ids, labels.cases, strict=True):
        for reader, findings in case.readings.items():
            for label, fields in _objects(findings):
                ids = {"id": len(annotations) + 1, "image_id": image_id}
                annotations.append(
                    {**ids, "category_id": category_ids[label], **fields, "reader": reader}
                )
    return {
        "info": {"credits": labels.credits},
        "licenses": [],
        "categories": [
            {"id": key, "name": name}
            for key, name in zip(category_ids, labels.classes, strict=True)
        ],
        "images": list(map(_image, image_ids, names, labels.cases)),
        "annotations": annotations,
    }


def _image_ids(labels: LabelSet) -> list[int]:
    """Ids are kept where they can be, so that results lists for the source stay valid."""
    ids = [case.source_id for case in labels.cases if isinstance(case.source_id, int)]
    return ids if len(set(ids)) == len(labels.cases) else list(range(1, len(labels.cases) + 1))


def _category_ids(labels: LabelSet) -> list[int]:
    known = labels.category_names if isinstance(labels, NumberedLabelSet) else {}
    ids = {name: key for key, name in known.items() if isinstance(key, int)}
    if len(known) == len(ids) and set(labels.classes) <= set(ids):
        return [ids[name] for name in labels.classes]
    return list(range(1, len(labels.classes) + 1))


def _image(key: int, name: str, case: Case) -> dict[str, Any]:
    width, height = map(int, case.size or (0, 0))
    optional = {
        "width": width,
        "height": height,
        "rejected_by": sorted(case.rejected_by),
        "patient": case.patient,
        "subset": case.subset,
    }
    given = {field: value for field, value in optional.items() if value}
    return {"id": key, "file_name": name, **given, "readers": list(case.readings), **_viewing(case)}


def _viewing(case: Case) -> dict[str, Any]:
    if not (viewing := case.viewing):
        return {}
    keys: dict[str, Any] = {"sha256": viewing.sha256} if viewing.sha256 else {}
    if saw := viewing.saw_suggestions:
        is_plain = len(saw) == 1 and saw.keys() == {*case.readings, *case.rejected_by}
        keys["saw_suggestions"] = any(saw.values()) if is_plain else dict(saw)
    return keys | {"suggested_by": sorted(viewing.suggested_by)}


def _objects(findings: Findings) -> Iterator[tuple[int, dict[str, Any]]]:
    # Python's floats, since NumPy's overhead on a few boxes at a time would dominate.
    for row, (x0, y0, x1, y1) in enumerate(findings.boxes.tolist()):
        x, y = round(x0, DECIMALS), round(y0, DECIMALS)
        width, height = round(x1 - x, DECIMALS), round(y1 - y, DECIMALS)
        outline = findings.outlines[row] if findings.outlines else ()
        fields: dict[str, Any] = {
            "bbox": [x, y, width, height],
            "area": round(_area(outline) if outline else width * height, 2),
            "iscrowd": 0 if findings.ignored is None else int(findings.ignored[row]),
        }
        if outline:
            fields["segmentation"] = [part.round(DECIMALS).ravel().tolist() for part in outline]
        if findings.scores is not None:
            fields["score"] = float(findings.scores[row])
        if findings.votes is not None:
            fields["votes"] = int(findings.votes[row])
        yield int(findings.labels[row]), fields


def _area(outline: Outline) -> float:
    """By the shoelace formula."""
    twice = (part[:, 0] @ (np.roll(part[:, 1], 1) - np.roll(part[:, 1], -1)) for part in outline)
    return float(sum(map(abs, twice))) / 2
