import json

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import cariesight
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.scores import score
from tests.evaluation.scenes import SIZE, crowded_scene, ranked


def as_coco(images):
    annotations = [
        {
            "image_id": number,
            "category_id": int(findings.labels[row]),
            "bbox": [x0, y0, x1 - x0, y1 - y0],
            "area": (x1 - x0) * (y1 - y0),
            "segmentation": findings.outlines and [findings.outlines[row][0].ravel().tolist()],
            "iscrowd": int(findings.ignored is not None and findings.ignored[row]),
            "score": None if findings.scores is None else findings.scores[row],
        }
        for number, findings in enumerate(images)
        for row, (x0, y0, x1, y1) in enumerate(findings.boxes.tolist())
    ]
    coco = COCO()
    coco.dataset = {
        "images": [
            {"id": n, "file_name": f"{n}.png", "width": SIZE[0], "height": SIZE[1]}
            for n in range(len(images))
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(images[0].classes)],
        "annotations": [entry | {"id": n} for n, entry in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco


def assert_same_as_pycocotools(truth, predictions, iou=None, masks=False):
    reference = COCOeval(as_coco(truth), as_coco(predictions), "segm" if masks else "bbox")
    reference.params.areaRng, reference.params.maxDets = [[0, 1e10]], [100]
    if iou:
        reference.params.iouThrs = np.array([iou])
    reference.evaluate()
    reference.accumulate()
    by_level = reference.eval["precision"][..., 0, 0].mean(axis=1)
    expected = {"ap": by_level.mean(axis=0), "sensitivity": reference.eval["recall"][0, :, 0, 0]}
    if not iou:
        expected |= {"ap50": by_level[0], "ap75": by_level[5]}

    scores = score(match(truth, predictions, Protocol("coco", iou, masks)))
    for metric, values in expected.items():
        ours = [by_metric[metric].value for by_metric in scores.classes.values()]
        assert ours == [None if v < 0 else pytest.approx(v, abs=1e-9) for v in values]
        assert scores.mean[metric].value == pytest.approx(values[values >= 0].mean(), abs=1e-9)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("iou", [None, 0.3])
@pytest.mark.parametrize("masks", [False, True])
def test_overlapping_objects_and_crowds(seed, iou, masks):
    assert_same_as_pycocotools(*crowded_scene(seed), iou, masks)


def test_only_a_hundred_detections_count_for_an_image_and_class():
    truth, predictions = crowded_scene(0, images=6, classes=("a", "b"), strays=400)
    assert max(np.bincount(findings.labels).max() for findings in predictions) > 150
    assert_same_as_pycocotools(truth, predictions)


def test_classes_without_truth_stay_out_of_the_mean():
    assert_same_as_pycocotools(*crowded_scene(1, images=4, classes=tuple("abcdefghijklmnop")))


@pytest.mark.parametrize("truths", [20, 25, 50, 100])
def test_recalls_that_fall_on_the_grid(truths):
    assert_same_as_pycocotools(*ranked("HF" * min(truths, 50), truths=truths), iou=0.5)


def test_a_results_list_of_run_lengths_from_file_to_figure(tmp_path):
    truth, predictions = map(as_coco, crowded_scene(2))
    results = []
    for entry in predictions.dataset["annotations"]:
        runs = predictions.annToRLE(entry)
        kept = {key: entry[key] for key in ("image_id", "category_id", "score")}
        results.append(kept | {"segmentation": runs | {"counts": runs["counts"].decode()}})
    files = tmp_path / "truth.json", tmp_path / "results.json"
    for file, document in zip(files, (truth.dataset, results), strict=True):
        file.write_text(json.dumps(document))

    truth.dataset["info"] = {}
    reference = COCOeval(truth, truth.loadRes(results), "segm")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    mean = cariesight.evaluate(*files, protocol="coco", masks=True, bootstrap=0).mean
    ours = [mean[metric].value for metric in ("ap", "ap50", "ap75")]
    assert ours == pytest.approx(reference.stats[:3], abs=1e-9)
