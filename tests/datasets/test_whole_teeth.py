import json

import pytest

import cariesight
from cariesight.datasets.class_maps import ClassMap
from cariesight.labels.joining import join
from cariesight.labels.reading import read_labels
from tests.evaluation.files import write_coco

TEETH = [("Tooth", (0, 0, 40, 40)), ("Tooth", (40, 0, 80, 40))]
IMAGES = {
    "a.png": [
        *TEETH,
        ("caries", (30, 5, 44, 9)),
        ("caries", (5, 5, 9, 9)),
        ("crack", (50, 5, 60, 9)),
    ],
    "b.png": TEETH,
    "toothless.png": [("caries", (5, 5, 9, 9))],
    "empty.png": [],
}


@pytest.fixture
def labels(tmp_path):
    return write_coco(tmp_path / "labels.json", IMAGES, ("caries", "Tooth", "crack"))


def test_a_tooth_that_holds_a_lesions_centre_is_carious(labels, tmp_path, cli):
    document, outline = json.loads(labels.read_text()), [[0, 0, 40, 0, 20, 40]]
    document["annotations"][0]["segmentation"] = outline
    labels.write_text(json.dumps(document))
    outcome = cli("convert", labels, "--whole-teeth", "--out", tmp_path / "teeth.json")
    cases = read_labels(tmp_path / "teeth.json").cases
    names = {"a.png": ["caries", "normal"], "b.png": ["normal", "normal"], "empty.png": []}
    assert {case.name: case.findings.names for case in cases} == names
    assert [part.ravel().tolist() for part in cases[0].findings.outlines[0]] == outline
    assert "caries and no tooth" in outcome.err


def test_labels_without_teeth_are_refused(labels, tmp_path):
    with pytest.raises(cariesight.InputError, match="NAME=tooth"):
        cariesight.convert(labels, tmp_path / "out.json", classes="tooth=drop", whole_teeth=True)


def test_the_extent_outlives_class_maps_joins_and_folds(labels):
    once = ClassMap.parse("tooth=drop").apply(read_labels(labels))
    twice = ClassMap.parse("crack=drop").apply(once)
    hulls = {"a.png": (0, 0, 80, 40), "b.png": (0, 0, 80, 40), "toothless.png": (5, 5, 9, 9)}
    for fold in cariesight.split(join([twice, twice]), folds=3).folds:
        cases = [case for part in fold.parts.values() for case in part.cases]
        assert {case.name: case.extent for case in cases} == hulls | {"empty.png": None}
