"""YOLO, and AnnotationWeb, which looks like it."""

import pytest

from cariesight.core.errors import InputError
from cariesight.labels.pseudonyms import pseudonym
from cariesight.labels.reading import read_labels
from cariesight.workflows.loading import load_labels
from tests.labels.making import contents, picture, said, write

LINE = "1 0.5 0.5 0.1 0.2\r\n"
CARIES = ("caries", 90, 40, 110, 60)


@pytest.fixture
def roboflow(tmp_path):
    settings = (
        "path: C:\\Users\\x\\set\ntrain: /content/set/train/images\nval: ../valid/images\n"
        "nc: 2\nnames: [no, caries]\nroboflow: {license: CC BY 4.0, url: a-page}\n"
    )
    write(tmp_path / "data.yaml", settings)
    write(tmp_path / "README.roboflow.txt", "2 images")
    write(tmp_path / "train/labels/a_jpg.rf.01.txt", LINE + "\n0 0.1 0.1 0.3 0.1 0.2 0.5")
    write(tmp_path / "train/labels/empty.txt", "")
    write(tmp_path / "valid/labels/a_jpg.rf.02.txt", LINE)
    for name in ("a_jpg.rf.01", "empty", "background"):
        picture(tmp_path / f"train/images/{name}.jpg")
    picture(tmp_path / "valid/images/a_jpg.rf.02.jpg")
    return tmp_path


@pytest.mark.parametrize("start", ["", "data.yaml"])
def test_roboflow(roboflow, start):
    labels = read_labels(roboflow / start)
    assert contents(labels) == {
        "train/a_jpg.rf.01.jpg": [CARIES, ("no", 20, 10, 60, 50)],
        "train/empty.jpg": [],
        "train/background.jpg": [],
        "valid/a_jpg.rf.02.jpg": [CARIES],
    }
    assert [case.subset for case in labels.cases] == ["train", "train", "val", "train"]
    box, outline = labels.cases[0].findings.outlines
    assert (box, outline[0].tolist()) == ((), [[20, 10], [60, 10], [40, 50]])
    assert (labels.credits, labels.readers) == (("a-page, CC BY 4.0",), [roboflow.name])


@pytest.mark.parametrize("start", ["valid", "valid/labels"])
def test_one_subset_finds_the_names_above_it(roboflow, start):
    assert contents(read_labels(roboflow / start)) == {"a_jpg.rf.02.jpg": [CARIES]}


def test_ultralytics_layout_with_the_same_name_in_each_subset(tmp_path):
    write(tmp_path / "set/set.yaml", "names:\n  0: crown\n  1: caries\n")
    write(tmp_path / "elsewhere/d.yaml", "path: ../set\nnames:\n  0: crown\n  1: caries\n")
    for subset, size in (("train", (200, 100)), ("val", (400, 200))):
        write(tmp_path / f"set/labels/{subset}/1.txt", LINE)
        picture(tmp_path / f"set/images/{subset}/1.png", size)
    larger = ("caries", 180, 80, 220, 120)
    for start in ("set", "elsewhere/d.yaml"):
        assert contents(read_labels(tmp_path / start)) == {
            "train/1.png": [CARIES],
            "val/1.png": [larger],
        }
    assert contents(read_labels(tmp_path / "set/labels/val")) == {"1.png": [larger]}


def test_darknet_layout(tmp_path):
    write(tmp_path / "obj.names", "crown\ncaries\n")
    write(tmp_path / "test.txt", "data/obj/1.png\n")
    write(tmp_path / "obj/1.txt", LINE.replace(".", ","))
    picture(tmp_path / "obj/1.png")
    labels = read_labels(tmp_path)
    assert (contents(labels), labels.cases[0].subset) == ({"obj/1.png": [CARIES]}, "test")


def test_a_reader_with_shared_images_may_have_skipped_some(tmp_path):
    write(tmp_path / "ann/classes.txt", "crown\ncaries\n")
    write(tmp_path / "ann/1.txt", LINE)
    write(tmp_path / "ann/2.txt", "")
    for name in "123":
        picture(tmp_path / f"images/{name}.png")
    labels = read_labels(tmp_path / "ann")
    assert contents(labels) == {"1.png": [CARIES], "2.png": []}
    assert "unread" in said(labels)


def test_a_garbled_file_is_not_a_healthy_image(roboflow):
    write(roboflow / "train/labels/background.txt", "see the other sheet")
    labels = read_labels(roboflow)
    assert "train/background.jpg" not in contents(labels)
    assert "background.txt: left out" in said(labels)


def test_predictions_are_numbered_as_the_truth_was_before_its_class_map(roboflow, tmp_path_factory):
    run = tmp_path_factory.mktemp("run")
    write(run / "labels/a_jpg.rf.02.txt", "1 0.5 0.5 0.1 0.2 0.75\n")
    labels = read_labels(run, like=load_labels(roboflow, classes="no=drop"))
    assert contents(labels) == {"a_jpg.rf.02": [CARIES]}
    assert labels.cases[0].findings.scores.tolist() == [0.75]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LINE + "2 .5 .5 .1 .1", "line 2: class 2 has no name"),
        ("0 .5 .5 .1", "line 1: a line needs"),
        ("caries .5 .5 .1 .1", "line 1: .*caries"),
        ("0 100 50 20 20", "in pixels"),
        (LINE, "--images"),
    ],
)
def test_refusals(tmp_path, text, cause):
    write(tmp_path / "classes.txt", "crown\ncaries")
    write(tmp_path / "1.txt", text)
    with pytest.raises(InputError, match=cause):
        read_labels(tmp_path)


class TestAnnotationWeb:
    @pytest.fixture
    def export(self, tmp_path):
        write(tmp_path / "ann/labels.txt", "Grade 1\nGrade 3\n")
        return tmp_path / "ann"

    def test_subjects(self, export):
        write(export / "s1/0.txt", "1 100 50 20 21\n")
        write(export / "s1/10.txt", "")
        write(export / "s2/0.txt", "")
        for name in ("s1/bw10_0.png", "s1/bw10_10.png", "s2/left-7.png"):
            picture(export / name)
        labels = read_labels(export)
        assert contents(labels) == {
            "s1/bw10_0.png": [("Grade 3", 90, 39.5, 110, 60.5)],
            "s1/bw10_10.png": [],
            "s2/left-7.png": [],
        }
        assert [case.patient for case in labels.cases] == list(map(pseudonym, ["s1", "s1", "s2"]))
        assert labels.readers == ["ann"]

    def test_old_layout_needs_no_images(self, export):
        write(export / "17.txt", "0 100 50 20 20\n")
        assert contents(read_labels(export)) == {"17": [("Grade 1", 90, 40, 110, 60)]}

    def test_overwritten_labels_are_refused(self, export):
        write(export / "s1/0.txt", "0 100 50 20 20\n")
        picture(export / "s1/left.png")
        picture(export / "s1/right.png")
        with pytest.raises(InputError, match="any of left, right"):
            read_labels(export)
