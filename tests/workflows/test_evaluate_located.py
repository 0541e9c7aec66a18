"""`evaluate` on the regions and the teeth that `detect` gives."""

import json

import pytest
from PIL import Image

import cariesight
from tests.evaluation.files import write_coco
from tests.evaluation.scenes import SIZE

PAIR = [("normal", (20, 20, 60, 70)), ("caries", (80, 30, 120, 70))]  # Their hull is 100 x 50.


def write_results(path, results):
    common = {"status": "analysed", "findings": [], "region": None, "teeth": []}
    lines = (json.dumps({"image": name} | common | own) for name, own in results.items())
    path.write_text("\n".join(lines))
    return path


def values(result):
    return {name: estimate.value for name, estimate in result.scores.metrics.items()}


@pytest.fixture
def regions(tmp_path):
    images = {f"{name}.png": PAIR for name in "abcde"} | {"toothless.png": []}
    for name in images:
        Image.new("L", SIZE, 90).save(tmp_path / name)
    results = {
        "a.png": {"region": [20, 20, 120, 70]},
        "b.png": {"region": [20, 20, 145, 70], "status": "rejected", "findings": None},
        "c.png": {"region": [25, 20, 120, 70]},
        "d.png": {"status": "error", "findings": None},
    }
    truth = write_coco(tmp_path / "truth.json", images, ("normal", "caries"))
    return truth, write_results(tmp_path / "found.jsonl", results)


@pytest.mark.parametrize("classes", [None, "panoramic-1"])
def test_regions_by_hand_whatever_the_class_map_drops(regions, classes):
    result = cariesight.evaluate(*regions, protocol="region", margin=0.06, classes=classes)
    shares = {"iou70": 0.6, "iou80": 0.6, "iou90": 0.4, "larger": 0.4, "held": 0.6}
    assert values(result) == pytest.approx({"iou": (1 + 0.8 + 0.95) / 5} | shares)
    scores = result.scores
    assert (scores.images, scores.without_region, scores.best, scores.worst) == (5, 2, 1, 0)
    assert scores.metrics["iou"].low < 0.55 < scores.metrics["iou"].high


def test_the_margin_is_a_share_of_the_proposed_region(regions):
    # c.png lacks 5 px, and 0.05 of its 95 px is less.
    assert values(cariesight.evaluate(*regions, protocol="region", margin=0.05))["held"] == 0.4


def test_a_label_file_proposes_its_best_box(regions, tmp_path):
    found = {"a.png": [("teeth", (0, 0, 9, 9), 0.2), ("teeth", (20, 20, 120, 70), 0.9)]}
    file = write_coco(tmp_path / "boxes.json", found, ("teeth",))
    assert values(cariesight.evaluate(regions[0], file, protocol="region"))["iou"] == 0.2


def test_the_region_report_shows_the_best_and_the_worst(regions, tmp_path, cli):
    outcome = cli("evaluate", *regions, "--protocol", "region", "--json", "--out", tmp_path / "out")
    assert json.loads(outcome.out)["protocol"]["name"] == "region"
    best, worst = (tmp_path / "out/region-evaluation.html").read_text().split("The worst regions")
    assert "IoU 1.000" in best
    assert ("IoU 1.000" in worst, worst.count("<img")) == (False, 4)


@pytest.mark.parametrize(
    "options",
    ["--margin 0.1", "--protocol region --iou 0.5", "--protocol region --margin 2"],
)
def test_options_that_do_not_fit_are_refused(regions, cli, options):
    assert cli("evaluate", *regions, *options.split()).status == 2


def test_numbering_by_hand(tmp_path, cli):
    def at(place):
        return [20 * place, 10, 20 * place + 18, 50]

    numbers = ("11", "12", "13", "14", "15", "unnumbered")
    mouth = [(number, at(place)) for place, number in enumerate(numbers)]
    truth = write_coco(tmp_path / "truth.json", {"a.png": mouth, "b.png": mouth[:3]}, numbers)
    # Two right, one withheld, one wrong, one missed; one on a tooth of unknown number; two strays.
    said = {0: "11", 1: "12", 2: None, 3: "24", 5: "16", 7: "15", 8: None}
    teeth = [{"number": number, "score": 0.9, "box": at(place)} for place, number in said.items()]
    results = {"a.png": {"teeth": teeth}, "b.png": {"status": "rejected", "teeth": None}}
    found = write_results(tmp_path / "found.jsonl", results)

    result = cariesight.evaluate(truth, found, protocol="numbering")
    shares = {"recall": 2 / 8, "unnumbered": 1 / 8, "wrongly": 1 / 8, "missed": 4 / 8}
    assert values(result) == pytest.approx({"precision": 2 / 4, "f1": 4 / 12} | shares)
    outcome = cli("evaluate", truth, truth, "--protocol", "numbering", "--json", "--out", tmp_path)
    f1 = json.loads(outcome.out)["metrics"]["f1"]
    assert f1["low"] < f1["value"] == 1
    assert "Wrong number" in (tmp_path / "numbering-evaluation.html").read_text()


def test_numbering_needs_numbers_in_the_truth(regions):
    with pytest.raises(cariesight.InputError, match="FDI"):
        cariesight.evaluate(*regions, protocol="numbering")


def test_no_teeth_at_all_are_all_missed(tmp_path):
    truth = write_coco(tmp_path / "truth.json", {"a.png": [("36", (0, 0, 9, 9))]}, ("36",))
    found = write_results(tmp_path / "found.jsonl", {"a.png": {}})
    figures = values(cariesight.evaluate(truth, found, protocol="numbering"))
    assert (figures["missed"], figures["f1"], figures["precision"]) == (1, 0, None)


def test_the_outlines_of_findings_are_read(tmp_path):
    outline = [[[0, 0], [9, 0], [0, 9]]]
    finding = {"label": "caries", "score": 0.5, "box": [0, 0, 9, 9], "outline": outline}
    found = write_results(tmp_path / "found.jsonl", {"a.png": {"findings": [finding]}})
    (case,) = cariesight.convert(found, tmp_path / "out.json").cases
    assert [part.tolist() for part in case.findings.outlines[0]] == outline
