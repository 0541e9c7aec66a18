import csv
import json

import PIL.Image
import pytest

import cariesight
from cariesight.core.card import ModelCard
from cariesight.workflows.loading import load_labels
from tests.evaluation.files import write_coco, write_detections
from tests.evaluation.scenes import SIZE, cell

TRUTH = {
    "p1_a.png": [("caries", cell(0)), ("caries", cell(1))],
    "p1_b.png": [("caries", cell(0))],
    "p2_a.png": [("caries", cell(0))],
    "p3_a.png": [],
}
FOUND = {
    "p1_a.png": [("caries", cell(0), 0.9), ("caries", cell(1), 0.1)],
    "p1_b.png": [("caries", cell(0), 0.8)],
    "p2_a.png": [],
    "p3_a.png": [("caries", cell(3), 0.6)],
}
AP = (1 + 1 + 3 / 4) / 4


@pytest.fixture
def truth(tmp_path):
    return write_coco(tmp_path / "truth.json", TRUTH)


@pytest.fixture
def model(tmp_path):
    return write_detections(tmp_path / "model.jsonl", FOUND)


@pytest.fixture
def evaluate(cli, truth):
    def run(predictions, *options):
        outcome = cli("evaluate", truth, predictions, "--json", *options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def values(result, *metrics):
    return pytest.approx([result["mean"][metric]["value"] for metric in metrics])


@pytest.mark.parametrize("form", ["detect", "results list", "coco elsewhere"])
@pytest.mark.parametrize("job", ["evaluate", "study"])
def test_a_truth_that_ignores_exif_rotation_is_mended(tmp_path, form, job):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    truth = write_coco(tmp_path / "set/truth.json", {"a.jpg": [("caries", (10, 20, 30, 50))]})
    PIL.Image.new("L", SIZE).save(tmp_path / "set/a.jpg", exif=exif)
    found = tmp_path / "runs/found.json"
    write_coco(found, {"a.jpg": [("caries", (10, 20, 30, 50), 0.9)]})
    if form == "results list":
        found.write_text(json.dumps(json.loads(found.read_text())["annotations"]))
    if form == "detect":
        upright = SIZE[1] - 50, 10, SIZE[1] - 20, 30
        write_detections(found, {"a.jpg": [("caries", upright, 0.9)]})
    result = getattr(cariesight, job)(truth, found, iou=0.99)
    scores = result if job == "evaluate" else result.raters["found"].scores
    assert scores.mean["ap"].value == 1


@pytest.mark.parametrize("job", ["evaluate", "study"])
def test_a_models_class_never_drops_an_image(truth, tmp_path, job):
    unsure = {name: [*found, ("unknown", cell(5), 0.1)] for name, found in FOUND.items()}
    model = write_detections(tmp_path / "net.jsonl", unsure)
    result = getattr(cariesight, job)(truth, model, classes="unknown=drop-image")
    scores = result if job == "evaluate" else result.raters["net"].scores
    assert scores.mean["ap"].value == pytest.approx(AP)


def test_likely_slips_are_pointed_out(truth, model, tmp_path):
    assert cariesight.evaluate(truth, model).notes == ()
    assert "truth must come first" in cariesight.evaluate(model, truth).notes[0]
    astray = {name: [("caries", cell(7), 0.9)] for name in TRUTH}
    (note,) = cariesight.evaluate(truth, write_detections(tmp_path / "x.jsonl", astray)).notes
    assert "No box of x matches" in note


def test_the_json(evaluate, model):
    result = evaluate(model)
    protocol = result["protocol"]
    assert (protocol["name"], protocol["iou"], protocol["unit"]) == ("voc", 0.3, "image")
    assert values(result, "ap", "f1", "fnr", "fp_per_image") == [AP, 0.75, 0.25, 0.25]
    assert result["classes"] == {"caries": result["mean"]}
    assert result["mean"]["f1"]["low"] < 0.75 < result["mean"]["f1"]["high"]
    assert result["thresholds"] is None
    assert result["best_f1"]["chosen_on"] == "test data"
    assert result["notes"] == []


def test_every_form_of_predictions_gives_the_same_figures(evaluate, truth, model, tmp_path):
    shuffled = {f"C:\\scans\\{name}": FOUND[name] for name in reversed(FOUND)}
    renamed = {name: [("CARIES", *one[1:]) for one in found] for name, found in shuffled.items()}
    labels = write_coco(tmp_path / "labels.json", renamed, ("unused", "CARIES"))
    results = tmp_path / "results.json"
    in_order = json.loads(write_coco(results, FOUND).read_text())["annotations"]
    results.write_text(json.dumps(in_order))
    expected = evaluate(model)["mean"]
    assert evaluate(labels)["mean"] == evaluate(results)["mean"] == expected
    in_python = cariesight.evaluate(load_labels(truth), load_labels(labels))
    assert in_python.to_dict()["mean"] == expected


def test_no_predictions_at_all(evaluate, tmp_path):
    (tmp_path / "none.json").write_text("[]")
    result = evaluate(tmp_path / "none.json", "--bootstrap", 0, "--out", tmp_path / "out")
    assert result["mean"]["ap"] == {"value": 0, "low": None, "high": None}
    assert (result["mean"]["fnr"]["value"], result["mean"]["precision"]["value"]) == (1, None)


def test_coco_averages_over_ious_unless_given_one(evaluate, model):
    assert {"ap50", "ap75"} <= evaluate(model, "--protocol", "coco")["mean"].keys()
    assert "ap50" not in evaluate(model, "--protocol", "coco", "--iou", 0.5)["mean"]


def test_masks_tell_apart_what_boxes_cannot(cli, tmp_path):
    paths = []
    for name, triangle in (("a", [0, 0, 50, 0, 0, 50]), ("b", [50, 50, 50, 0, 0, 50])):
        paths.append(write_coco(tmp_path / f"{name}.json", {"x.png": [("caries", (0, 0, 50, 50))]}))
        document = json.loads(paths[-1].read_text())
        document["annotations"][0]["segmentation"] = [triangle]
        paths[-1].write_text(json.dumps(document))
    by_box, by_mask = (cariesight.evaluate(*paths, masks=masks) for masks in (False, True))
    assert (by_box.mean["ap"].value, by_mask.mean["ap"].value) == (1, 0)


def test_every_form_of_threshold(evaluate, cli, truth, model, tmp_path):
    card = ModelCard(
        **dict.fromkeys(["name", "thresholds_from", "backbone", "licence", "command"], "x"),
        role="detector",
        kind="panoramic",
        classes=("Caries", "restoration"),
        boxes="lesion",
        preparation={"channels": 1, "span": 64},
        nms_iou=0.5,
        thresholds={"Caries": 0.7, "restoration": 0.1},
        parameters=1,
    )
    (tmp_path / "card.json").write_text(card.model_dump_json())
    for threshold in ("0.7", "Caries = 0.7", tmp_path, tmp_path / "card.json"):
        result = evaluate(model, "--threshold", threshold)
        assert result["thresholds"] == {"caries": 0.7}
        assert values(result, "ap", "fnr", "precision") == [AP, 0.5, 1]
    renamed = evaluate(model, "--threshold", tmp_path, "--classes", "caries=decay")
    assert renamed["thresholds"] == {"decay": 0.7}
    joined = cli("evaluate", truth, model, "--threshold", tmp_path, "--classes", "*=decay")
    assert (joined.status, "thresholds in" in joined.err) == (2, True)
    assert "threshold (0.7)" in cli("evaluate", truth, model, "--threshold", 0.7).out
    assert "all the predictions given" in cli("evaluate", truth, model).out


def test_patients_are_the_unit_and_stay_unnamed(cli, evaluate, truth, model):
    assert evaluate(model, "--patients", "{patient}_*")["protocol"]["units"] == 3
    tables = cli("evaluate", truth, model, "--patients", "{patient}_*").out
    assert "The unit is the patient (n = 3)" in tables


def test_an_absent_image_is_missed_by_a_model_and_skipped_by_a_reader(evaluate, tmp_path):
    scored = evaluate(write_coco(tmp_path / "m.json", {"p1_a.png": FOUND["p1_a.png"]}))
    assert values(scored, "fnr") == [0.5]
    assert "3 of the images" in scored["notes"][0]
    reader = write_coco(tmp_path / "r.json", {"p1_a.png": TRUTH["p1_a.png"], "p1_b.png": []})
    unscored = evaluate(reader)
    assert values(unscored, "fnr") == [1 / 3]
    assert (unscored["images"], unscored["not_read"]) == (2, ["p2_a.png", "p3_a.png"])
    assert values(evaluate(reader, "--as-model"), "fnr") == [0.5]


def test_an_image_that_was_not_analysed_never_helps_the_model(evaluate, tmp_path):
    found = FOUND | {"p1_a.png": None, "p2_a.png": None}
    result = evaluate(write_detections(tmp_path / "m.jsonl", found))
    assert result["not_analysed"] == ["p1_a.png", "p2_a.png"]
    assert values(result, "fnr", "fp_per_image") == [3 / 4, 1 / 2]
    assert "Not analysed" in result["notes"][0]


def test_unknown_images_and_classes_are_reported(evaluate, tmp_path):
    found = FOUND | {"stray.png": [("caries", cell(0), 1)], "p2_a.png": [("crown", cell(0), 1)]}
    result = evaluate(write_detections(tmp_path / "m.jsonl", found))
    assert values(result, "ap") == [AP]
    assert "stray.png" in result["notes"][0]
    assert "crown (1)" in result["notes"][1]


@pytest.mark.parametrize(
    ("found", "cause"),
    [
        ({"other.png": []}, "no image name in common"),
        ({"p1_a.png": [("decay", cell(0), 0.5)]}, '--classes "decay=caries"'),
    ],
)
def test_nothing_in_common_is_an_error(cli, truth, tmp_path, found, cause):
    outcome = cli("evaluate", truth, write_detections(tmp_path / "m.jsonl", found))
    assert (outcome.status, outcome.out) == (1, "")
    assert cause in outcome.err


@pytest.mark.parametrize(
    "options",
    [
        "--protocol pascal",
        "--iou 30",
        "--bootstrap -1",
        "--threshold 0,5",
        "--threshold nan",
        "--threshold decay=0.5",
        "--threshold caries=high",
        "--masks",
    ],
)
def test_wrong_usage(cli, truth, model, options):
    assert cli("evaluate", truth, model, *options.split()).status == 2


def test_the_report(cli, tmp_path):
    name = "<b>$\\x{$_"
    truth = {image: [(name, box) for _, box in found] for image, found in TRUTH.items()}
    found = {image: [(name, *one[1:]) for one in found] for image, found in FOUND.items()}
    PIL.Image.new("L", SIZE, 90).save(tmp_path / "p2_a.png")
    (tmp_path / "p3_a.png").write_bytes(b"broken")
    files = (
        write_coco(tmp_path / "t.json", truth, (name,)),
        write_detections(tmp_path / "m.jsonl", found),
    )
    assert cli("evaluate", *files, "--threshold", 0.5, "--out", tmp_path / "out").status == 0

    page = (tmp_path / "out" / "evaluation.html").read_text(encoding="utf-8")
    assert name not in page
    assert "The worst misses (2 of 2)" in page
    assert page.count("data:image/jpeg") == 1
    assert "chosen on the test data" in (tmp_path / "out" / "evaluation-best-f1.tex").read_text()
    with (tmp_path / "out" / "evaluation-mistakes.csv").open(encoding="utf-8-sig") as file:
        assert [(row["image"], row["mistake"], row["score"]) for row in csv.DictReader(file)] == [
            ("p2_a.png", "miss", ""),
            ("p1_a.png", "miss", "0.1"),
            ("p3_a.png", "false alarm", "0.6"),
        ]


def test_the_report_never_overwrites_an_input(cli, truth, tmp_path):
    predictions = write_coco(tmp_path / "evaluation-results.json", FOUND)
    before = predictions.read_bytes()
    assert cli("evaluate", truth, predictions, "--out", tmp_path).status == 2
    assert predictions.read_bytes() == before
