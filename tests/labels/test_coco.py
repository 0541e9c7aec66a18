import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from cariesight.core.errors import InputError, UsageError
from cariesight.labels.reading import read_labels
from cariesight.workflows.loading import load_labels
from tests.labels.making import coco, contents, objects, picture, said, write

BOX = [10, 20, 30, 40]
CARIES = ("caries", 10, 20, 40, 60)


def read(folder, document, **options):
    return read_labels(write(folder / "ann.json", document), **options)


def test_zero_ids_repeated_ids_and_healthy_images(tmp_path):
    labels = read(tmp_path, coco({"a.png": [BOX, BOX], "healthy.png": []}))
    assert contents(labels) == {"a.png": [CARIES, CARIES], "healthy.png": []}
    assert (labels.readers, labels.notes, labels.cases[0].size) == (["ann"], (), (200, 100))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_windows_encodings(tmp_path, encoding):
    text = json.dumps(coco({"é.png": [BOX]}), ensure_ascii=False)
    assert contents(read(tmp_path, text.encode(encoding))) == {"é.png": [CARIES]}


def test_ids_and_numbers_written_as_text(tmp_path):
    fields = {"image_id": "0", "category_id": 0.0, "bbox": list(map(str, BOX))}
    assert contents(read(tmp_path, coco({"a.png": [fields]}))) == {"a.png": [CARIES]}


def test_boxes_are_mended_or_named(tmp_path):
    boxes = [[40, 60, -30, -40], [190, 90, 20, 20], [5, 5, 0, 9], [300, 5, 9, 9], [1e999, 0, 1, 1]]
    labels = read(tmp_path, coco({"a.png": [*boxes, {"bbox": BOX, "image_id": 7}]}))
    assert contents(labels) == {"a.png": [CARIES, ("caries", 190, 90, 200, 100)]}
    notes = sorted(labels.notes, key=str)
    assert [note.mended for note in notes] == [True, True, False, False, False, False]
    for number, word in enumerate(["swapped", "cut", "zero area", "outside", "impossible", "id 7"]):
        assert f"ann.json, annotation {number + 1} " in notes[number].where
        assert word in notes[number].problem


def test_scored_boxes_stay_as_the_model_gave_them(tmp_path):
    scored = [{"bbox": [190, 90, 20, 20], "score": 0.5}, {"bbox": [5, 5, 0, 9], "score": 0.25}]
    findings = read(tmp_path, coco({"a.png": scored})).cases[0].findings
    assert objects(findings) == [("caries", 190, 90, 210, 110), ("caries", 5, 5, 5, 14)]
    assert findings.scores.tolist() == [0.5, 0.25]


def test_skipping_seeing_nothing_and_rejecting_differ(tmp_path):
    document = coco({"a.png": [{"bbox": BOX, "reader": "ann"}], "b.png": []})
    document["images"][0] |= {"readers": ["ann", "bo"], "rejected_by": ["cy"]}
    document["images"][1] |= {"readers": ["cy"]}
    first, second = read(tmp_path, document).cases
    assert {who: len(found) for who, found in first.readings.items()} == {"ann": 1, "bo": 0}
    assert (first.rejected_by, list(second.readings)) == ({"cy"}, ["cy"])


def test_readers_without_a_record_of_what_they_saw(tmp_path):
    marks = [{"bbox": BOX, "attributes": {"annotator": who}} for who in (1, 2)]
    labels = read(tmp_path, coco({"a.png": marks, "b.png": []}))
    assert [list(case.readings) for case in labels.cases] == [["1", "2"], ["1", "2"]]
    assert "taken to have seen all" in said(labels)
    with pytest.raises(UsageError, match="names its readers"):
        read_labels(tmp_path / "ann.json", readers_from_classes=True)


def test_published_readers(shared_data):
    labels = read_labels(shared_data / "bitewing-readers/readers.json", readers_from_classes=True)
    assert (labels.classes, len(labels.cases)) == (("caries",), 100)
    assert {len(case.readings) for case in labels.cases} == {8}
    assert sum(len(found) for case in labels.cases for found in case.readings.values()) == 2585


def test_classes_as_readers(tmp_path):
    document = coco({"a.png": [{"bbox": BOX, "category_id": 1}]}, classes=("E0", "E1"))
    (case,) = read(tmp_path, document, readers_from_classes=True).cases
    assert {who: objects(found) for who, found in case.readings.items()} == {
        "E0": [],
        "E1": [CARIES],
    }


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_run_lengths_give_back_the_pixels_that_pycocotools_encoded(tmp_path):
    rows, columns = np.mgrid[:100, :200]
    pixels = np.hypot(rows - 40, (columns - 150) / 2) < 17
    pixels[90:, :7] = pixels[0, 0] = pixels[99, 199] = True
    packed = coco_mask.encode(np.asfortranarray(pixels, np.uint8))
    packed["counts"] = packed["counts"].decode()
    findings = read(tmp_path, coco({"a.png": [{"segmentation": packed}]})).cases[0].findings
    assert objects(findings) == [("caries", 0, 0, 200, 100)]
    parts = [part.ravel().tolist() for part in findings.outlines[0]]
    redrawn = coco_mask.decode(coco_mask.merge(coco_mask.frPyObjects(parts, 100, 200)))
    assert len(parts) == 4
    assert np.array_equal(redrawn, pixels)


def test_plain_run_lengths_go_down_the_columns(tmp_path):
    crowd = {"segmentation": {"size": [100, 200], "counts": [305, 4, 96, 4, 19591]}, "iscrowd": 1}
    findings = read(tmp_path, coco({"a.png": [crowd]})).cases[0].findings
    assert (objects(findings), findings.ignored.tolist()) == ([("caries", 3, 5, 5, 9)], [True])


def test_credits_from_a_foreign_info(tmp_path):
    info = {"description": "Bitewings", "contributor": "A clinic", "url": ""}
    assert read(tmp_path, coco({"a.png": []}) | {"info": info}).credits == ("Bitewings, A clinic",)


def test_roboflow_folder(tmp_path):
    for folder in ("train", "valid"):
        document = coco({"1.jpg": [{"bbox": BOX, "category_id": 1}]}, ("lesions", "caries"))
        document["categories"][0]["supercategory"] = "none"
        document["categories"][1]["supercategory"] = "lesions"
        write(tmp_path / folder / "_annotations.coco.json", document)
        picture(tmp_path / folder / "1.jpg")
    labels = read_labels(tmp_path)
    assert (labels.classes, labels.notes) == (("caries",), ())
    assert contents(labels) == {"train/1.jpg": [CARIES], "valid/1.jpg": [CARIES]}
    assert [(c.subset, c.path.parent.name) for c in labels.cases] == [
        ("train", "train"),
        ("val", "valid"),
    ]


def test_the_layout_of_coco_itself(tmp_path):
    for subset in ("train", "val"):
        write(tmp_path / f"annotations/instances_{subset}2017.json", coco({"1.jpg": [BOX]}))
        picture(tmp_path / f"{subset}2017/1.jpg")
    labels = read_labels(tmp_path)
    assert [case.path.parent.name for case in labels.cases] == ["train2017", "val2017"]
    assert labels.notes == ()
    (case,) = read_labels(tmp_path / "annotations/instances_val2017.json").cases
    assert case.path.parent.name == "val2017"


def test_an_image_in_two_subsets_stays_visible(tmp_path):
    write(tmp_path / "train.json", coco({"a.png": [BOX], "b.png": []}))
    write(tmp_path / "test.json", coco({"a.png": [BOX]}))
    write(tmp_path / "summary.json", {"seed": 0})
    labels = read_labels(tmp_path)
    assert contents(labels) == {"test/a.png": [CARIES], "train/a.png": [CARIES], "b.png": []}
    assert "more than one subset" in said(labels)


def test_a_folder_of_folds_is_refused(tmp_path):
    for fold in "12":
        write(tmp_path / f"fold-{fold}/train.json", coco({"a.png": []}))
    with pytest.raises(InputError, match="several data sets"):
        read_labels(tmp_path)


def test_a_folder_with_two_formats_says_which_it_read(tmp_path):
    write(tmp_path / "converted.json", coco({"a.png": []}))
    write(tmp_path / "Annotations/a.xml", "<annotation/>")
    assert "a.xml: the folder is read as converted.json" in said(read_labels(tmp_path))


def test_a_yolo_copy_further_down_does_not_take_over(tmp_path):
    write(tmp_path / "train.json", coco({"a.png": [BOX]}))
    write(tmp_path / "yolo/data.yaml", "names: [caries]")
    write(tmp_path / "yolo/labels/a.txt", "")
    assert contents(read_labels(tmp_path)) == {"a.png": [CARIES]}


def test_a_folder_of_readers(tmp_path):
    write(tmp_path / "ann/annotations.json", coco({"images/a.png": [BOX]}))
    write(tmp_path / "bo/annotations.json", coco({"a.png": []}))
    (case,) = read_labels(tmp_path).cases
    assert {who: len(found) for who, found in case.readings.items()} == {"ann": 1, "bo": 0}


@pytest.mark.parametrize(("levels", "name"), [(3, "Deep Caries"), (2, "36")])
def test_dentex(tmp_path, levels, name):
    names = [["2", "3"], ["5", "6"], ["Caries", "Deep Caries"]]
    document = coco({"a.png": [BOX]})
    del document["categories"], document["annotations"][0]["category_id"]
    for level in range(1, levels + 1):
        document[f"categories_{level}"] = [
            {"id": i, "name": n} for i, n in enumerate(names[level - 1])
        ]
        document["annotations"][0][f"category_id_{level}"] = 1
    path = picture(tmp_path / "xrays/a.png")
    labels = read(tmp_path, document)
    assert (contents(labels), labels.cases[0].path) == ({"a.png": [(name, 10, 20, 40, 60)]}, path)


class TestResultsList:
    @pytest.fixture
    def truth(self, tmp_path):
        images = {"a.png": [BOX], "b.png": [], "c.png": [{"bbox": BOX, "category_id": 2}]}
        return write(tmp_path / "truth.json", coco(images, ("crown", "decay", "unknown")))

    def detections(self, *pairs):
        return [{"image_id": i, "category_id": c, "bbox": BOX, "score": 0.5} for i, c in pairs]

    def test_ids_survive_a_class_map(self, tmp_path, truth):
        rules = "decay=caries,crown=drop,unknown=drop-image"
        path = write(tmp_path / "model.json", self.detections((0, 1), (0, 0), (2, 1)))
        labels = load_labels(path, classes=rules, like=load_labels(truth, classes=rules))
        assert contents(labels) == {"a.png": [CARIES], "b.png": []}

    def test_no_predictions_at_all(self, tmp_path, truth):
        labels = read(tmp_path, [], like=read_labels(truth))
        assert contents(labels) == {"a.png": [], "b.png": [], "c.png": []}

    @pytest.mark.parametrize(("pair", "cause"), [((9, 0), "id 9"), ((0, 3), "no category 3")])
    def test_foreign_ids(self, tmp_path, truth, pair, cause):
        with pytest.raises(InputError, match=f"entry 1.*{cause}"):
            read(tmp_path, self.detections(pair), like=read_labels(truth))

    def test_ids_that_repeat_between_subsets(self, tmp_path):
        for subset in ("train", "test"):
            write(tmp_path / f"set/{subset}.json", coco({f"{subset}.png": []}))
        with pytest.raises(InputError, match="ids repeat"):
            read(tmp_path, self.detections((0, 0)), like=read_labels(tmp_path / "set"))

    def test_needs_its_truth(self, tmp_path):
        with pytest.raises(InputError, match="holds only ids"):
            read(tmp_path, self.detections((0, 0)))
