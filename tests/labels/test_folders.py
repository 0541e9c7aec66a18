"""Folders as studies leave them: nothing in one is lost or overwritten without a word."""

import numpy as np
import PIL.Image
import pytest

import cariesight
from cariesight.labels.reading import read_labels
from tests.labels.making import coco, contents, picture, said, write

BOX = "0 .1 .2 .1 .2\n"
TABLE = "image,class,x0,y0,x1,y1\na.png,caries,1,2,30,40\n"


def test_readers_who_used_different_tools_are_all_read(tmp_path):
    write(tmp_path / "ann.json", coco({"a.png": []}))
    write(tmp_path / "ann.csv", TABLE)
    write(tmp_path / "bo.csv", TABLE)
    write(tmp_path / "patients.csv", "image,patient\na.png,7\n")
    write(tmp_path / "old/cy.json", coco({"a.png": []}))
    labels = read_labels(tmp_path)
    assert labels.readers == ["ann", "bo"]
    assert "ann.csv" in said(labels)
    assert "cy.json" in said(labels)


@pytest.mark.parametrize(
    ("file", "form"), [("classes.txt", "{}\n{}"), ("data.yaml", "names: [{}, {}]")]
)
def test_each_folder_has_its_own_class_list(tmp_path, file, form):
    for folder, classes in {"17": ("caries", "crown"), "18": ("crown", "caries")}.items():
        write(tmp_path / folder / file, form.format(*classes))
        write(tmp_path / folder / "left.txt", BOX)
        picture(tmp_path / folder / "left.png")
    names = {case.name: case.findings.names for case in read_labels(tmp_path).cases}
    assert names == {"17/left.png": ["caries"], "18/left.png": ["crown"]}


@pytest.mark.parametrize(
    ("tones", "readers"),
    [
        ((1, 1), {"left.png": ["17", "18"]}),
        ((1, 2), {"17/left.png": ["17"], "18/left.png": ["18"]}),
    ],
)
def test_exports_whose_namesakes_differ_are_not_readers_of_one_image(tmp_path, tones, readers):
    for folder, tone in zip(("17", "18"), tones, strict=True):
        picture(tmp_path / folder / "left.png", pixels=np.full((100, 200), tone, np.uint8))
        write(tmp_path / folder / "annotations.json", coco({"left.png": []}))
    assert {case.name: [*case.readings] for case in read_labels(tmp_path).cases} == readers


def test_a_yolo_reader_takes_the_sizes_from_another(tmp_path):
    write(tmp_path / "ann/a.txt", BOX)
    sized = write(tmp_path / "bo.json", coco({"a.png": [[10, 10, 20, 20]]}))
    (case,) = cariesight.fuse([tmp_path / "ann", sized]).labels.cases
    assert (case.findings.names, case.findings.votes.tolist()) == (["caries"], [2])


def test_a_healthy_patient_needs_no_folder_of_labels_but_a_subset_does(tmp_path):
    write(tmp_path / "data.yaml", "names: [caries]")
    write(tmp_path / "labels/train/17/left.txt", BOX)
    for name in ("train/17/left.png", "train/18/left.png", "test/19/secret.png"):
        picture(tmp_path / "images" / name)
    labels = read_labels(tmp_path)
    found = {case.name: (case.subset, len(case.findings)) for case in labels.cases}
    assert found == {"train/17/left.png": ("train", 1), "train/18/left.png": ("train", 0)}
    assert "unread, for want of a label file: secret.png" in said(labels)


def test_the_soft_edge_of_a_resized_mask_is_no_class(tmp_path):
    pixels = np.zeros((50, 100), np.uint8)
    pixels[10:30, 10:30] = 255
    soft = PIL.Image.fromarray(pixels).resize((200, 100), PIL.Image.Resampling.BILINEAR)
    picture(tmp_path / "masks/a.png", pixels=np.asarray(soft))
    assert list(contents(read_labels(tmp_path)).values()) == [[("caries", 20, 20, 60, 60)]]


@pytest.mark.parametrize(
    "command",
    [
        "fuse readers --out readers/ann.json",
        "convert readers --out readers/ann.json",
        "fuse readers --patients ids.csv --out ids.csv",
        "convert yolo/data.yaml --out yolo",
    ],
)
def test_no_input_is_overwritten(cli, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    picture(tmp_path / "yolo/train/images/a.png")
    files = {
        "readers/ann.json": coco({"a.png": []}),
        "readers/bo.json": coco({"a.png": []}),
        "ids.csv": "image,patient\na.png,7\n",
        "yolo/data.yaml": "names: [caries]",
        "yolo/train/labels/a.txt": BOX,
    }
    before = [write(tmp_path / name, content).read_bytes() for name, content in files.items()]
    assert cli(*command.split()).status == 2
    assert [(tmp_path / name).read_bytes() for name in files] == before


def test_fusion_is_in_the_upright_frame_and_counts_lone_readings(tmp_path):
    picture(tmp_path / "a.png", orientation=6)
    stored = write(tmp_path / "ann.json", coco({"a.png": [[10, 20, 30, 40]], "b.png": []}))
    upright = write(tmp_path / "bo.json", coco({"a.png": [[40, 10, 40, 30]]}, size=(100, 200)))
    fused = cariesight.fuse([stored, upright])
    assert contents(fused.labels)["a.png"] == [("caries", 40, 10, 80, 40)]
    assert "Only one reader read 1 image" in " ".join(fused.summary.sentences())
