"""The same two images in each tool's format: one with a lesion at (20, 10, 60, 50), one healthy."""

import copy

import numpy as np

from tests.labels.making import coco

VOC = """<annotation><filename>{name}</filename>
<size><width>200</width><height>100</height></size>{objects}</annotation>"""
VOC_OBJECT = """<object><name>caries</name><difficult>0</difficult>
<part><name>core</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax></bndbox></part>
<bndbox><xmin>20</xmin><xmax>60.0</xmax><ymin>10</ymin><ymax>50</ymax></bndbox></object>"""

CVAT = """<?xml version="1.0" encoding="utf-8"?><annotations><version>1.1</version>
<meta><task><labels><label><name>caries</name></label><label><name>Rejected</name><type>tag</type>
</label></labels></task></meta>
<image id="0" name="a.png" subset="Validation" width="200" height="100">{shapes}</image>
<image id="1" name="b.png" width="200" height="100"></image></annotations>"""
CVAT_BOX = '<box label="caries" occluded="0" xtl="20.00" ytl="10.00" xbr="60.00" ybr="50.00"/>'

RECTANGLE = {"x": 10, "y": 10, "width": 20, "height": 40, "rotation": 0}
TABLE = "image,class,x0,y0,x1,y1\na.png,caries,20,10,60,50\nb.png,,,,,\n"


def labelme(name, *shapes):
    drawn = [{"label": "caries", "group_id": None, "flags": {}} | shape for shape in shapes]
    size = {"imageWidth": 200, "imageHeight": 100}
    return {"version": "5.8", "flags": {}, "shapes": drawn, "imagePath": name, **size}


def region(kind, value, key="r1"):
    size = {"original_width": 200, "original_height": 100, "image_rotation": 0}
    named = {kind: ["caries"]} if kind.endswith("labels") else {}
    return {"id": key, "type": kind, "from_name": "tag", **size, "value": value | named}


def brush(pixels):
    """Label Studio's packing, with every run as a repeat and lengths of 16 bits."""
    values = np.repeat(pixels.ravel(), 4)
    starts = np.flatnonzero(np.diff(values.astype(int), prepend=-1))
    bits = f"{len(values):032b}{7:05b}" + "1111" * 4
    for start, length in zip(starts, np.diff(starts, append=len(values)), strict=True):
        bits += f"100{length - 1:016b}{values[start]:08b}"
    return np.packbits(list(map(int, bits))).tolist()


def task(address, *results):
    works = [
        {"completed_by": number, "was_cancelled": False, "result": result}
        for number, result in enumerate(results, 1)
    ]
    return {"id": 1, "data": {"image": address}, "annotations": works, "predictions": []}


def result(name, *findings):
    return {"image": name, "width": 200, "height": 100, "status": "analysed", "findings": findings}


_EXPORTS = {
    "coco": {
        "l.json": coco({"a.png": [{"segmentation": [[20, 10, 60, 10, 60, 50]]}], "b.png": []})
    },
    "voc": {
        "Annotations/a.xml": VOC.format(name="a.png", objects=VOC_OBJECT),
        "Annotations/b.xml": VOC.format(name="b.png", objects=""),
    },
    "cvat": {"annotations.xml": CVAT.format(shapes=CVAT_BOX)},
    "labelme": {
        "a.json": labelme("a.png", {"shape_type": "rectangle", "points": [[60, 10], [20, 50]]}),
        "b.json": labelme("b.png"),
    },
    "label studio": {
        "l.json": [
            task("/data/upload/3/0a1b2c3d-a.png", [region("rectanglelabels", RECTANGLE)]),
            task("/data/local-files/?d=b.png", []),
        ]
    },
    "yolo": {"data.yaml": "names: [caries]", "labels/a.txt": "0 .2 .3 .2 .4", "labels/b.txt": ""},
    "annotationweb": {"labels.txt": "caries\n", "a.txt": "0 40 30 40 40\n", "b.txt": ""},
    "csv": {"l.csv": TABLE},
    "detect": {
        "l.json": [
            result("a.png", {"label": "caries", "score": 0.5, "box": [20, 10, 60, 50]}),
            result("b.png"),
        ]
    },
}
FORMATS = list(_EXPORTS)


def export(name):
    return copy.deepcopy(_EXPORTS[name])
