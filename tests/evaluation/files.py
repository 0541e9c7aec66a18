"""Label files as other tools write them, from {image: [(class, box) or (class, box, score)]}."""

import json

from tests.evaluation.scenes import SIZE


def write_coco(path, images, classes=("caries",)):
    annotations = [
        {"image_id": number, "category_id": classes.index(name), "bbox": [x, y, x1 - x, y1 - y]}
        | ({"score": score[0]} if score else {})
        for number, found in enumerate(images.values())
        for name, (x, y, x1, y1), *score in found
    ]
    document = {
        "images": [
            {"id": number, "file_name": name, "width": SIZE[0], "height": SIZE[1]}
            for number, name in enumerate(images)
        ],
        "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
        "annotations": [entry | {"id": number} for number, entry in enumerate(annotations)],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def write_detections(path, images):
    """The output of `detect --json`. None stands for a rejected image."""
    results = (
        {"image": name, "status": "rejected" if found is None else "analysed"}
        | {"findings": found and [{"label": n, "box": b, "score": s} for n, b, s in found]}
        for name, found in images.items()
    )
    path.write_text("\n".join(map(json.dumps, results)), encoding="utf-8")
    return path
