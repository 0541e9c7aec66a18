"""Small label files and images for the tests."""

import json

import numpy as np
import PIL.Image

from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not isinstance(content, str | bytes):
        content = json.dumps(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def picture(path, size=(200, 100), orientation=None, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    image = PIL.Image.new("L", size, 128) if pixels is None else PIL.Image.fromarray(pixels)
    exif = PIL.Image.Exif()
    if orientation:
        exif[0x0112] = orientation
    image.save(path, exif=exif)
    return path.resolve()


def coco(images, classes=("caries",), size=(200, 100)):
    """From {name: [bbox or annotation fields]}. Ids start at 0, and annotation ids repeat."""
    return {
        "images": [
            {"id": number, "file_name": name, "width": size[0], "height": size[1]}
            for number, name in enumerate(images)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
        "annotations": [
            {"id": 0, "image_id": number, "category_id": 0}
            | (fields if isinstance(fields, dict) else {"bbox": fields})
            for number, objects in enumerate(images.values())
            for fields in objects
        ],
    }


def label_set(images, classes=("caries",), reader="ann", **fields):
    """From {name: [class names]}, with one box for each."""

    def findings(names):
        labels = np.array([classes.index(name) for name in names], np.int64)
        return Findings(np.tile([1.0, 2, 3, 4], (len(names), 1)), labels, classes)

    cases = (Case(name, {reader: findings(names)}, **fields) for name, names in images.items())
    return LabelSet(classes, tuple(cases))


def objects(findings):
    return [
        (name, *box)
        for name, box in zip(findings.names, findings.boxes.round(3).tolist(), strict=True)
    ]


def contents(labels):
    """{image: [(class, x0, y0, x1, y1)]} for a set with one reading of each image."""
    return {case.name: objects(case.findings) for case in labels.cases}


def said(labels):
    return "\n".join(map(str, labels.notes))
