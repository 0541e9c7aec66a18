"""Finding the image files, and settling their sizes."""

import numpy as np
import pytest

from cariesight.imaging.reading import read_image
from cariesight.labels.reading import read_labels
from tests.labels.making import coco, contents, picture, said, write


@pytest.mark.parametrize(
    ("name", "actual"),
    [
        ("a.png", "set/a.png"),
        ("a.png", "set/images/a.png"),
        ("a.png", "set/radiographs/a.png"),
        ("a.png", "set/images/2021/a.png"),
        ("a.png", "images/a.png"),
        ("A.PNG", "set/images/a.png"),
        ("a", "set/images/a.jpg"),
        ("..\\store\\a.png", "store/a.png"),
        ("C:\\Users\\Åse\\scans\\a.png", "set/images/a.png"),
        ("/home/someone/a.png", "set/images/a.png"),
        ("caf\u00e9.png", "set/images/cafe\u0301.png"),
    ],
)
def test_images_are_found(tmp_path, name, actual):
    path = picture(tmp_path / actual)
    (case,) = read_labels(write(tmp_path / "set/l.json", coco({name: []}))).cases
    assert case.path.samefile(path)
    assert case.name == name.replace("\\", "/")


def test_the_given_folder_comes_first(tmp_path):
    picture(tmp_path / "images/a.png")
    wanted = picture(tmp_path / "far/away/a.png")
    labels = write(tmp_path / "l.json", coco({"images/a.png": []}))
    assert read_labels(labels, images=tmp_path / "far").cases[0].path == wanted


def test_a_name_in_two_folders_is_not_guessed(tmp_path):
    picture(tmp_path / "images/17/left.png")
    picture(tmp_path / "images/18/left.png")
    labels = read_labels(write(tmp_path / "l.json", coco({"left.png": []})))
    assert labels.cases[0].path is None
    assert "left.png may be" in said(labels)


def test_a_missing_image_does_not_borrow_a_namesake(tmp_path):
    path = picture(tmp_path / "images/17/left.png")
    labels = write(tmp_path / "l.json", coco({"17/left.png": [], "18/left.png": []}))
    assert [case.path for case in read_labels(labels).cases] == [path, None]


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_without_regard_to_exif_are_turned(tmp_path, orientation):
    pixels = np.zeros((100, 200), np.uint8)
    pixels[20:60, 10:40] = 255
    path = picture(tmp_path / "a.png", orientation=orientation, pixels=pixels)
    lesion = {"bbox": [10, 20, 30, 40], "segmentation": [[10, 20, 40, 20, 40, 60]]}
    (case,) = read_labels(write(tmp_path / "l.json", coco({"a.png": [lesion]}))).cases
    rows, columns = np.nonzero(read_image(path).pixels)
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    (outline,) = case.findings.outlines[0]
    assert case.findings.boxes.tolist() == [box] == [[*outline.min(axis=0), *outline.max(axis=0)]]
    assert case.size == case.findings.size == (100, 200)


@pytest.mark.parametrize(
    ("actual", "bbox", "box", "word"),
    [
        ((100, 50), [10, 20, 30, 40], (5, 10, 20, 30), "scaled"),
        ((100, 200), [10, 150, 30, 40], (10, 150, 40, 190), "fit only the real size"),
        ((150, 100), [10, 20, 30, 40], (10, 20, 40, 60), "not used"),
    ],
)
def test_other_sizes(tmp_path, actual, bbox, box, word):
    picture(tmp_path / "a.png", actual)
    labels = read_labels(write(tmp_path / "l.json", coco({"a.png": [bbox]})))
    assert contents(labels) == {"a.png": [("caries", *box)]}
    assert "declared as 200 x 100" in said(labels)
    assert word in said(labels)
    assert (labels.cases[0].path is None) == (word == "not used")


def test_shares_are_of_the_upright_image_whatever_the_truth_declares(tmp_path):
    picture(tmp_path / "set/a.png", orientation=6)
    truth = read_labels(write(tmp_path / "set/l.json", coco({"a.png": []})))
    write(tmp_path / "runs/model/a.txt", "0 .5 .5 .1 .2 .9")
    predicted = read_labels(tmp_path / "runs/model", like=truth)
    assert list(contents(predicted).values()) == [[("caries", 45, 80, 55, 120)]]
