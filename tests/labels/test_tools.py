"""VOC, CVAT, LabelMe, Label Studio, masks and the output of detect."""

import base64

import numpy as np
import PIL.Image
import pytest

from cariesight.core.errors import InputError
from cariesight.core.result import Finding, Result
from cariesight.labels.reading import read_labels
from tests.labels import samples
from tests.labels.making import contents, picture, said, write
from tests.labels.samples import RECTANGLE, brush, labelme, region, task

CARIES = ("caries", 20, 10, 60, 50)
EXPECTED = {"a.png": [CARIES], "b.png": []}


@pytest.mark.parametrize("name", samples.FORMATS)
def test_every_format_gives_the_same(tmp_path, name):
    for file, content in samples.export(name).items():
        write(tmp_path / file, content)
    paths = [picture(tmp_path / "images" / image) for image in EXPECTED]
    labels = read_labels(tmp_path)
    assert (contents(labels), labels.classes, labels.notes) == (EXPECTED, ("caries",), ())
    assert [(case.path, case.size) for case in labels.cases] == [(p, (200, 100)) for p in paths]


@pytest.mark.parametrize("name", ["voc", "cvat", "labelme", "label studio", "csv"])
def test_formats_with_sizes_need_no_images(tmp_path, name):
    for file, content in samples.export(name).items():
        write(tmp_path / file, content)
    assert contents(read_labels(tmp_path)) == EXPECTED


def test_voc_goes_by_the_files_own_name_and_keeps_subsets_and_difficulty(tmp_path):
    difficult = samples.VOC_OBJECT.replace("<difficult>0", "<difficult>1")
    write(tmp_path / "Annotations/a.xml", samples.VOC.format(name="old.png", objects=difficult))
    write(tmp_path / "ImageSets/Main/val.txt", "a\n")
    picture(tmp_path / "JPEGImages/a.png")
    picture(tmp_path / "JPEGImages/never-opened.png")
    labels = read_labels(tmp_path)
    (case,) = labels.cases
    assert (case.name, case.subset, case.findings.ignored.tolist()) == ("a.png", "val", [True])
    assert "unread, for want of a label file: never-opened.png" in said(labels)


@pytest.mark.parametrize("tag", ["confidence", "score"])
def test_voc_predictions_keep_their_scores(tmp_path, tag):
    scored = samples.VOC_OBJECT.replace("<difficult>", f"<{tag}>0.25</{tag}><difficult>")
    path = write(tmp_path / "a.xml", samples.VOC.format(name="a.png", objects=scored))
    assert read_labels(path).cases[0].findings.scores.tolist() == [0.25]


def test_xml_entities_are_refused(tmp_path):
    text = '<!DOCTYPE a [<!ENTITY x "y">]><annotation>&x;</annotation>'
    with pytest.raises(InputError, match="XML"):
        read_labels(write(tmp_path / "a.xml", text))


@pytest.mark.parametrize(
    "shape",
    [
        '<polygon label="caries" points="20,10;60,10;30.5,50"/>',
        '<ellipse label="caries" cx="40" cy="30" rx="20" ry="20"/>',
        '<mask label="caries" rle="1, 39, 1520, 1, 39" left="20" top="10" width="40" height="40"/>',
    ],
)
def test_cvat_shapes(tmp_path, shape):
    line = '<polyline label="caries" points="0,0;5,5"/>'
    labels = read_labels(write(tmp_path / "l.xml", samples.CVAT.format(shapes=shape + line)))
    assert (contents(labels), labels.cases[0].subset) == (EXPECTED, "val")
    assert labels.cases[0].findings.outlines[0]
    assert "image a.png, shape 2: left out a polyline" in said(labels)


def test_cvat_turns_a_box_about_its_centre(tmp_path):
    box = '<box label="caries" xtl="20" ytl="20" xbr="60" ybr="40" rotation="90"/>'
    labels = read_labels(write(tmp_path / "l.xml", samples.CVAT.format(shapes=box)))
    assert contents(labels)["a.png"] == [("caries", 30, 10, 50, 50)]


def test_cvat_rejection(tmp_path):
    text = samples.CVAT.format(shapes='<tag label="Rejected"/>')
    case = read_labels(write(tmp_path / "ann.xml", text)).cases[0]
    assert (case.readings, case.rejected_by) == ({}, {"ann"})


def test_labelme_shapes(tmp_path):
    patch = picture(tmp_path / "x/patch.png", pixels=np.ones((40, 40), np.uint8)).read_bytes()
    document = labelme(
        "..\\store\\scan.png",
        {"shape_type": "circle", "points": [[40, 30], [52, 46]]},
        {
            "shape_type": "mask",
            "points": [[20, 10], [59, 49]],
            "mask": base64.b64encode(patch).decode(),
        },
        {"points": [[20, 10], [30, 10], [30, 20]], "group_id": 0},
        {"points": [[50, 40], [60, 40], [60, 50]], "group_id": 0},
        {"shape_type": "point", "points": [[1, 1]]},
    )
    path = picture(tmp_path / "store/scan.png")
    labels = read_labels(write(tmp_path / "ann/a.json", document))
    assert (contents(labels), labels.cases[0].path) == ({"../store/scan.png": [CARIES] * 3}, path)
    assert [len(outline) for outline in labels.cases[0].findings.outlines] == [1, 1, 2]
    assert "shape 5: left out a point" in said(labels)


def lesion(value=255, dtype=np.uint8):
    pixels = np.zeros((100, 200, *np.shape(value)), dtype)
    pixels[10:50, 20:60] = value
    return pixels


@pytest.mark.parametrize(
    "regions",
    [
        [region("polygonlabels", {"points": [[10, 10], [30, 10], [30, 50]]})],
        [region("ellipselabels", {"x": 20, "y": 30, "radiusX": 10, "radiusY": 20, "rotation": 0})],
        [region("rectanglelabels", RECTANGLE | {"x": 30, "rotation": 90})],
        [region("rectangle", RECTANGLE), region("labels", RECTANGLE)],
        [region("brushlabels", {"format": "rle", "rle": brush(lesion())})],
    ],
)
def test_label_studio_shapes(tmp_path, regions):
    path = write(tmp_path / "l.json", [task("s3://bucket/my%20scan.png?signature=x", regions)])
    assert contents(read_labels(path)) == {"my scan.png": [CARIES]}


def test_label_studio_readers(tmp_path):
    rejection = {"type": "choices", "value": {"choices": ["Unusable"]}}
    read = task(
        "a.png", [region("rectanglelabels", RECTANGLE) | {"score": 0.4}], [], [], [rejection]
    )
    read["annotations"][1]["completed_by"] = {"id": 2, "email": "bo@example.org"}
    read["annotations"][2]["was_cancelled"] = True
    read["predictions"] = [{"model_version": "m", "result": []}]
    labels = read_labels(write(tmp_path / "l.json", [read, task("b.png")]))
    (case,) = labels.cases
    assert {who: len(f) for who, f in case.readings.items()} == {
        "annotator 1": 1,
        "bo@example.org": 0,
    }
    assert (case.rejected_by, case.readings["annotator 1"].scores) == ({"annotator 4"}, None)
    assert "nobody submitted them: b.png" in said(labels)


def test_label_studio_uploads_of_one_name_stay_apart(tmp_path):
    tasks = [task(f"/data/upload/1/{prefix * 8}-a.png", []) for prefix in "01"]
    labels = read_labels(write(tmp_path / "l.json", tasks))
    assert list(contents(labels)) == ["00000000-a.png", "11111111-a.png"]


@pytest.mark.parametrize(
    ("mask", "value", "names"),
    [
        ("masks/a.png", 255, {}),
        ("masks/a.png", 1, {}),
        ("masks/a.png", 255, {"classes.txt": "caries"}),
        ("masks/a.png", 2, {"classes.txt": "background\ncrown\ncaries"}),
        ("masks/caries/a.png", 255, {"classes.txt": "crown\nfilling"}),
        (
            "a_mask.png",
            2,
            {"_classes.csv": "Pixel Value, Class\n0, background\n1, x\n2, caries"},
        ),
        (
            "SegmentationClass/a.png",
            (250, 50, 83),
            {"labelmap.txt": "# label:color_rgb:parts:actions\nx:1,1,2::\ncaries:250,50,83::"},
        ),
    ],
)
def test_masks(tmp_path, mask, value, names):
    for file, text in names.items():
        write(tmp_path / file, text)
    picture(tmp_path / mask, pixels=lesion(value))
    picture(tmp_path / mask.replace("a.", "b.").replace("a_", "b_"), pixels=lesion(0))
    paths = [picture(tmp_path / "images" / image) for image in EXPECTED]
    labels = read_labels(tmp_path)
    assert (contents(labels), [case.path for case in labels.cases]) == (EXPECTED, paths)


def test_a_mask_is_not_its_own_image_and_each_patch_is_an_object(tmp_path):
    pixels = lesion(1, np.uint16)
    pixels[60:62, 70:73], pixels[62, 73], pixels[0, 0] = 1, 1, 300
    picture(tmp_path / "a.png", pixels=pixels)
    labels = read_labels(tmp_path)
    assert contents(labels) == {
        "a": [("1", *CARIES[1:]), ("1", 70, 60, 74, 63), ("300", 0, 0, 1, 1)]
    }
    assert labels.cases[0].path is None


def test_a_jpeg_mask_at_half_size(tmp_path):
    picture(tmp_path / "masks/a.jpg", pixels=lesion()[::2, ::2])
    picture(tmp_path / "images/a.png")
    assert contents(read_labels(tmp_path / "masks")) == {"a.png": [CARIES]}


def test_radiographs_are_not_masks(tmp_path):
    PIL.Image.linear_gradient("L").save(tmp_path / "a.png")
    with pytest.raises(InputError, match="no mask, and the folder holds no other labels"):
        read_labels(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])  # The latter is PowerShell's `>`.
def test_an_image_that_detect_did_not_analyse_is_rejected_not_healthy(tmp_path, encoding):
    found = (Finding("caries", 0.8, (20, 10, 60, 50)),)
    results = [
        Result(image="a.png", width=200, height=100, status="analysed", findings=found),
        Result(image="b.png", width=200, height=100, status="analysed", findings=()),
        Result(image="c.png", width=200, height=100, status="rejected", reason="a cat"),
        Result(image="d.png", status="error", reason="cut short"),
    ]
    text = "".join(result.to_json() + "\r\n" for result in results)
    labels = read_labels(write(tmp_path / "model.jsonl", text.encode(encoding)))
    assert contents(labels.with_cases(labels.cases[:2])) == EXPECTED
    assert labels.cases[0].findings.scores.tolist() == [0.8]
    assert [(c.readings, c.rejected_by) for c in labels.cases[2:]] == [({}, {"model"})] * 2


def test_a_grade_beside_the_class_is_not_dropped_in_silence(tmp_path):
    box = '<box label="caries" xtl="1" ytl="1" xbr="9" ybr="9"><attribute name="grade"/></box>'
    cvat = f'<annotations><image name="a.png">{box}</image></annotations>'
    assert "not kept: grade" in said(read_labels(write(tmp_path / "cvat.xml", cvat)))

    def region(key, **value):
        place = {"x": 5, "y": 5, "width": 9, "height": 9}
        return {"id": key, "original_width": 99, "original_height": 99, "value": place | value}

    result = [region("a", rectanglelabels=["caries"]), region("a", choices=["G3"])]
    result += [region("b"), region("b", choices=["G1"])]
    task = {"data": {"image": "a.png"}, "annotations": [{"result": result}]}
    labels = read_labels(write(tmp_path / "studio.json", [task]))
    assert labels.cases[0].findings.names == ["caries", "G1"]
    assert "G3 is not kept" in said(labels)
