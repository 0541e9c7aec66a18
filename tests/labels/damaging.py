"""Files that use every feature of each format, and ways to damage them."""

import base64
import copy
import io
import json
import math
import re

import numpy as np
import PIL.Image

from tests.labels import samples
from tests.labels.making import coco
from tests.labels.samples import RECTANGLE, region

NUMBERS = [0, -1, 0.5, 1e-300, 5000, 999_999, 10**8, 2**31, 10**12, 10**30, 1e300, -1e308]
NUMBERS += [math.inf, -math.inf, math.nan]
TEXTS = ["", " ", "x", "é", "\ud800", "\0/a", "..", "a/", "a\nb", "=1", "'", "²", "a" * 300]
VALUES = [*NUMBERS, *TEXTS, None, True, [], [[]], [1], ["x"], {}, {"a": 1}]
WORDS = [*map(str, NUMBERS), *TEXTS, "1e999", "9" * 5000, *'\n\r,;"<>&*[{:|%', "[" * 50]


def png(pixels):
    buffer = io.BytesIO()
    PIL.Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


_PATCH = np.pad(np.full((20, 30), 255, np.uint8), ((10, 70), (20, 150)))
_BAND = np.pad(np.full((1, 200), 255, np.uint8), ((50, 49), (0, 0)))
_TRIANGLE = [[20, 10], [60, 10], [60, 50]]
_BOX = {"bbox": [20, 10, 40, 40], "score": 0.5}
_FOUND = {"label": "caries", "score": 0.5, "box": [20, 10, 60, 50], "outline": [_TRIANGLE]}
_DETECTED = samples.result("a.png") | {
    "findings": [_FOUND],
    "region": [5, 5, 150, 90],
    "teeth": [{"number": "36", "score": 0.9, "box": [10, 5, 70, 60]}],
}
_VERDICT = {"accepted": True, "score": 0.9, "box": [20, 10, 60, 50], "width": 200, "height": 100}

TRUTH = coco({"a.png": [[20, 10, 40, 40]], "b.png": []}, ["36"])
_COCO = coco(
    {
        "a.png": [
            _BOX | {"reader": "Ann", "votes": 2, "iscrowd": 1},
            {"segmentation": [[20, 10, 60, 10, 60, 50]], "reader": "Bo"},
            {"segmentation": {"counts": [2010, 40, 60, 40], "size": [100, 200]}, "reader": "Bo"},
            {"segmentation": {"counts": "jn1X1l10", "size": [100, 200]}, "reader": "Bo"},
        ],
        "b.png": [],
    }
) | {"info": {"credits": ["Us"]}}
_COCO["images"][0] |= {"sha256": "0" * 64, "saw_suggestions": True, "suggested_by": ["net@1"]}
_COCO["images"][1] |= {"readers": ["Ann"], "rejected_by": ["Bo"], "patient": 7, "subset": "val"}
_DENTEX = coco({"a.png": [_BOX | {"category_id_1": 0, "category_id_2": 0}]})
_DENTEX |= {f"categories_{level}": [{"id": 0, "name": "3"}] for level in (1, 2)}

FILES = {
    "coco": {"l.json": _COCO},
    "dentex": {"l.json": _DENTEX},
    "results": {"l.json": [_BOX | {"image_id": 0, "category_id": 0}]},
    "detect": {"l.jsonl": [_DETECTED, {"image": "b.png", "status": "error", "findings": None}]},
    "gate": {"l.jsonl": [_VERDICT | {"image": name} for name in ("a.png", "b.png")]},
    "voc": {
        "a.xml": samples.VOC.format(name="a.png", objects=samples.VOC_OBJECT),
        "b.xml": samples.VOC.format(
            name="b.png",
            objects="<object><name>caries</name><score>0.5</score><polygon><x1>2</x1><y1>1</y1>"
            "<x2>60</x2><y2>1</y2><x3>60</x3><y3>50</y3></polygon></object>",
        ),
    },
    "cvat": {
        "l.xml": samples.CVAT.format(
            shapes=samples.CVAT_BOX
            + '<box label="caries" xtl="20" ytl="10" xbr="60" ybr="50" rotation="30"/>'
            '<ellipse label="caries" cx="40" cy="30" rx="20" ry="10" rotation="30"/>'
            '<polygon label="caries" points="20,10;60,10;60,50"/><tag label="fine"/>'
            '<mask label="caries" rle="1, 6, 2, 3" left="20" top="10" width="4" height="3"/>'
        )
    },
    "labelme": {
        "a.json": samples.labelme(
            "a.png",
            {"shape_type": "rectangle", "points": _TRIANGLE[::2]},
            {"shape_type": "circle", "points": _TRIANGLE[:2], "group_id": 1},
            {"shape_type": "polygon", "points": _TRIANGLE, "group_id": 1},
            {
                "shape_type": "mask",
                "points": [[0, 0]],
                "mask": base64.b64encode(png(_PATCH)).decode(),
            },
        ),
        "b.json": samples.labelme("b.png") | {"flags": {"rejected": True}},
    },
    "label studio": {
        "l.json": [
            samples.task(
                "/data/upload/3/0a1b2c3d-a.png",
                [
                    region("rectanglelabels", RECTANGLE | {"rotation": 30}),
                    region("polygonlabels", {"points": _TRIANGLE}, "r2"),
                    region("ellipselabels", {"x": 9, "y": 9, "radiusX": 5, "radiusY": 5}, "r3"),
                    region("brushlabels", {"rle": samples.brush(_BAND)}, "r4"),
                ],
                [region("choices", {"choices": ["rejected"]})],
            )
        ]
    },
    "yolo": {
        "data.yaml": "path: .\nnames: {0: caries, 1: crown}\nroboflow: {url: a, license: b}",
        "labels/a.txt": "0 .2 .3 .2 .4\n1 .2 .3 .2 .4 .5\n0 .1 .1 .3 .1 .3 .5 .9",
        "val.txt": "images/a.png",
    },
    "yolo predictions": {"labels/a.txt": "0 .2 .3 .2 .4 .5\n0 .1 .1 .3 .1 .3 .5 .9\n" * 2},
    "annotationweb": {"labels.txt": "caries\n", "7/0.txt": "0 40 30 40 40\n", "8/0.txt": ""},
    "csv": {
        "l.csv": "image,reader,status,class,x0,y0,x1,y1,score,votes,ignored,image_width,"
        "image_height,patient,subset,outline\n"
        "a.png,Ann,read,caries,20,10,60.5,50,0.5,2,0,200,100,7,val,20 10 60 10 60 50\n"
        "b.png,Ann,read\nb.png,Bo,rejected\n"
    },
    "spreadsheet": {"l.csv": "Study 1\n\nFile;cx;cy;w;h;conf\na.png;0,2;0,3;0,2;0,4;50%\nb.png\n"},
    "masks": {"masks/a.png": png(_PATCH), "labelmap.txt": "background:0,0,0::\nc:255,255,255::"},
    "colour masks": {
        "a_mask.png": png(np.dstack([_PATCH, _PATCH // 2, _PATCH])),
        "_classes.csv": "Pixel Value,Class\n0,background\n1,caries\n",
    },
}


def as_bytes(name, content):
    if not isinstance(content, str | bytes):
        is_lines = name.endswith(".jsonl") and isinstance(content, list)
        content = "\n".join(map(json.dumps, content if is_lines else [content]))
    return content if isinstance(content, bytes) else content.encode(errors="surrogatepass")


def damaged(name, content, chance):
    """The file after up to three changes to its structure, and sometimes one to its bytes."""
    content = copy.deepcopy(content)
    for _ in range(0 if isinstance(content, bytes) else chance.choice([1, 1, 2, 3])):
        content = (_in_text if isinstance(content, str) else _in_tree)(content, chance)
    if isinstance(content, bytes) or chance.random() < 0.1:
        return _in_bytes(as_bytes(name, content), chance)
    return as_bytes(name, content)


def _places(node):
    if isinstance(node, dict | list):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from _places(node[key])


def _in_tree(tree, chance):
    (parent, key), (other, its_key) = chance.choices([*_places(tree)] or [([0], 0)], k=2)
    old, how = parent[key], chance.random()
    if how < 0.15:
        del parent[key]
    elif how < 0.25 and isinstance(parent, list):
        parent.append(copy.deepcopy(old))
    else:
        alike = {int: NUMBERS, float: NUMBERS, str: TEXTS}.get(type(old), VALUES)
        options = alike if how > 0.55 else VALUES if how > 0.35 else [[old], other[its_key]]
        parent[key] = copy.deepcopy(chance.choice(options))
    return tree


def _in_text(text, chance):
    pieces = (
        r"[\d.]+",
        r"[\d.]+",
        r"[\w.]+",
        r'(?<=")[^"=]*(?=")',
        r"<(\w+)[^>]*(/>|>.*?</\1>)|.+\n?",
    )
    found = [*re.finditer(chance.choice(pieces), text)] or [re.match("", text)]
    match = chance.choice(found)
    new = chance.choice(chance.choice([WORDS, WORDS[: len(NUMBERS)], ["", match[0] * 2]]))
    return text[: match.start()] + new + text[match.end() :]


def _in_bytes(content, chance):
    at, text = chance.randrange(len(content) + 1), content.decode(errors="replace")
    encoding = chance.choice(["utf-8-sig", "utf-16", "utf-32-be", "cp1252"])
    options = content[:at], content[:at] + chance.randbytes(1) + content[at + 1 :], content * 2
    return chance.choice([*options, text.encode(encoding, "replace")])
