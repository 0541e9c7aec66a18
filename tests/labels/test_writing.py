import csv
import json
from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pycocotools.coco import COCO

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.labels.joining import aligned, join
from cariesight.labels.names import class_key
from cariesight.labels.pseudonyms import pseudonym
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels
from tests.labels.making import coco, contents, label_set, objects, picture, write

SIZE = (200, 100)
TEXT = st.text("aZé歯1=+@'\",;<# ", min_size=1, max_size=5).map(str.strip).filter(bool)


@st.composite
def readings(draw, classes, columns):
    count = draw(st.integers(0, 3))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    starts = random.uniform(2, 50, (count, 2)).round(2)
    boxes = np.hstack([starts, starts + random.uniform(1, 40, (count, 2)).round(2)])
    triangles = [
        (box[[0, 1, 2, 1, 0, 3]].reshape(3, 2),) * draw(st.integers(0, 2)) for box in boxes
    ]
    optional = {
        "scores": random.random(count),
        "votes": random.integers(1, 7, count),
        "outlines": tuple(triangles),
        "ignored": random.random(count) < 0.5,
    }
    labels = random.integers(0, len(classes), count)
    return Findings(boxes, labels, classes, SIZE, **{name: optional[name] for name in columns})


@st.composite
def label_sets(draw):
    classes = tuple(draw(st.lists(TEXT, min_size=1, max_size=3, unique_by=class_key)))
    readers = draw(st.lists(TEXT, min_size=1, max_size=3, unique=True))
    columns = draw(st.sets(st.sampled_from(["scores", "votes", "outlines", "ignored"])))
    cases = []
    for name in draw(st.lists(TEXT, min_size=1, max_size=3, unique=True)):
        states = {who: draw(st.sampled_from(["read", "rejected", "skipped"])) for who in readers}
        found = {
            who: draw(readings(classes, sorted(columns)))
            for who in readers
            if states[who] == "read"
        }
        rejected_by = frozenset(who for who in readers if states[who] == "rejected")
        patient = draw(st.none() | TEXT.map(pseudonym))
        subset = draw(st.sampled_from([None, "train", "val"]))
        cases.append(Case(f"{name}.png", found, None, SIZE, patient, rejected_by, subset))
    return LabelSet(classes, tuple(cases), credits=tuple(draw(st.sets(TEXT, max_size=2))))


def everything(labels):
    def of(found):
        return [
            (
                row,
                None if found.scores is None else found.scores[n],
                None if found.votes is None else found.votes[n],
                found.ignored is not None and found.ignored[n],
                [part.round(3).tolist() for part in found.outlines[n]] if found.outlines else [],
            )
            for n, row in enumerate(objects(found))
        ]

    return [
        (
            c.name,
            c.size,
            c.patient,
            c.rejected_by,
            c.subset,
            {r: of(f) for r, f in c.readings.items()},
        )
        for c in labels.cases
    ]


@pytest.mark.parametrize("suffix", [".json", ".csv"])
@given(labels=label_sets())
def test_round_trip(tmp_path_factory, suffix, labels):
    path = tmp_path_factory.getbasetemp() / "round-trip" / f"l{suffix}"
    write_labels(labels, path)
    back = read_labels(path)
    assert (everything(back), back.notes) == (everything(labels), ())
    if suffix == ".json":
        assert (back.classes, back.credits) == (labels.classes, labels.credits)


@given(
    findings=st.sets(st.sampled_from(["scores", "outlines"])).flatmap(
        lambda columns: readings(("no", "é: 1"), sorted(columns))
    )
)
def test_yolo_round_trip(tmp_path_factory, findings):
    folder = tmp_path_factory.mktemp("yolo")
    case = Case("../x/a.png", {"ann": findings}, picture(folder / "a.png"), SIZE, subset="val")
    write_labels(LabelSet(findings.classes, (case,)), folder / "out")
    (back,) = read_labels(folder / "out").cases
    assert (back.name, back.subset, objects(back.findings)) == (
        "val/a.png",
        "val",
        objects(findings),
    )
    if len(findings):
        np.testing.assert_equal(back.findings.scores, findings.scores)
    for given_parts, parts in zip(
        findings.outlines or (), back.findings.outlines or (), strict=False
    ):
        assert {tuple(p) for part in given_parts for p in part.round(2)} == {
            tuple(p) for part in parts for p in part.round(2)
        }


def test_yolo_as_others_read_it(tmp_path, caplog):
    images = {"17/l.png": [[90, 40, 20, 20]], "18/l.png": [], "18/bad.png": []}
    document = coco(images)
    document["images"][2] |= {"rejected_by": ["l"], "patient": 18}
    for name in images:
        picture(tmp_path / name)
    write_labels(read_labels(write(tmp_path / "l.json", document)), tmp_path / "out/data.yaml")
    out = tmp_path / "out"
    assert yaml.safe_load((out / "data.yaml").read_text()) == {
        "train": "images",
        "names": {0: "caries"},
    }
    assert list(map(float, (out / "labels/17/l.txt").read_text().split())) == [
        0,
        0.5,
        0.5,
        0.1,
        0.2,
    ]
    assert sorted(p.relative_to(out).as_posix() for p in out.rglob("*.*")) == [
        "data.yaml",
        "images/17/l.png",
        "images/18/l.png",
        "labels/17/l.txt",
        "labels/18/l.txt",
    ]
    assert "that were rejected" in caplog.text


def test_yolo_refuses_several_readers_and_a_used_folder(tmp_path):
    one = label_set({"a.png": ["caries"]}, size=SIZE)
    with pytest.raises(UsageError, match="fuse"):
        write_labels(join([one, one]), tmp_path / "out")
    assert not (tmp_path / "out").exists()
    write_labels(one, tmp_path / "out")
    with pytest.raises(UsageError, match="exists already"):
        write_labels(one, tmp_path / "out")


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_names_lead_to_the_images_and_match_the_originals(tmp_path, suffix):
    names = ["17/l.png", "18/l.png"]
    paths = [picture(tmp_path / "set/images" / name) for name in names]
    labels = read_labels(write(tmp_path / "set/l.json", coco(dict.fromkeys(names, ()))))
    write_labels(labels, tmp_path / f"far/away/l{suffix}")
    back = read_labels(tmp_path / f"far/away/l{suffix}")
    assert [(tmp_path / "far/away" / case.name).resolve() for case in back.cases] == paths
    without_files = back.with_cases(replace(case, path=None) for case in back.cases)
    assert list(contents(aligned(without_files, labels))) == names


def test_pycocotools_reads_it_with_the_sources_ids(tmp_path):
    document = coco({"a.png": [{"segmentation": [[0, 0, 10, 0, 0, 20]], "category_id": 5}]})
    document["categories"][0]["id"] = 5
    write_labels(read_labels(write(tmp_path / "l.json", document)), tmp_path / "out.json")
    theirs = COCO(tmp_path / "out.json")
    (annotation,) = theirs.loadAnns(theirs.getAnnIds(imgIds=[0], catIds=[5]))
    assert (annotation["id"], annotation["bbox"], annotation["area"]) == (1, [0, 0, 10, 20], 100)
    assert theirs.loadRes(
        [{"image_id": 0, "category_id": 5, "bbox": [0, 0, 1, 1], "score": 1}]
    ).anns


def test_no_cell_is_a_formula(tmp_path):
    write_labels(label_set({"=1+1": ["@x"]}, ("@x",), reader="-y"), tmp_path / "l.csv")
    _, row = csv.reader((tmp_path / "l.csv").read_text("utf-8-sig").splitlines())
    assert row[:4] == ["'=1+1", "'-y", "read", "'@x"]


class TestCommand:
    @pytest.fixture
    def source(self, tmp_path):
        boxes = [[1, 2, 3, 4], [1, 2, 0, 4]]
        return write(tmp_path / "l.json", coco({"Ola_1.png": boxes}, ("Grade 4",)))

    def test_converts_and_says_what_it_left_out(self, cli, source, tmp_path):
        out = tmp_path / "out.json"
        done = cli(
            "convert", source, "--out", out, "--classes", "bitewing", "--patients", "{patient}_*"
        )
        assert (done.status, "1 image, with 1 object by 1 reader" in done.out) == (0, True)
        assert "annotation 2 (id 0): left out a box with zero area" in done.err
        written = json.loads(out.read_text())
        assert written["images"][0]["patient"] == pseudonym("Ola")
        assert written["categories"] == [{"id": 1, "name": "dentine"}]

    @pytest.mark.parametrize("out", ["l.json", "l.xml"])
    def test_wrong_usage_loses_nothing(self, cli, source, tmp_path, out):
        before = source.read_bytes()
        assert cli("convert", source, "--out", tmp_path / out).status == 2
        assert (source.read_bytes(), list(tmp_path.iterdir())) == (before, [source])

    def test_missing_input(self, cli, tmp_path):
        done = cli("convert", tmp_path / "none.json", "--out", tmp_path / "out.json")
        assert (done.status, "none.json does not exist" in done.err) == (1, True)
