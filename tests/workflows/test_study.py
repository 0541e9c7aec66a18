import csv
import json

import pytest

import cariesight
from cariesight.core.case import Case, LabelSet
from cariesight.service.page.reviews import ImageReview, Mark, Review, label_file
from tests.evaluation.files import write_coco, write_detections
from tests.evaluation.scenes import cell, marks

IMAGES = [f"{number}.png" for number in range(12)]


def finds(*cells, score=()):
    return [("caries", cell(number), *score) for number in cells]


@pytest.fixture
def files(tmp_path):
    """A consensus of two lesions an image, a model, a good reader, and a poor one who skipped."""
    model = finds(0, score=[0.9]) + finds(5, score=[0.6]) + finds(1, score=[0.1])
    ada = {name: finds(0, 1, *[4] * (number % 2)) for number, name in enumerate(IMAGES)}
    return [
        write_coco(tmp_path / "consensus.json", dict.fromkeys(IMAGES, finds(0, 1))),
        write_coco(tmp_path / "ada.json", ada),
        write_detections(tmp_path / "net.jsonl", dict.fromkeys(IMAGES, model)),
        write_coco(tmp_path / "bo.json", dict.fromkeys(IMAGES[1:], finds(0, 4))),
    ]


@pytest.fixture
def study(cli):
    def run(*arguments):
        outcome = cli("study", *arguments, "--json", "--bootstrap", 100)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)

    return run


def f1s(result):
    return {name: one["mean"]["f1"]["value"] for name, one in result["raters"].items()}


def test_raters_against_a_consensus(study, files):
    result = study(*files, "--threshold", 0.5)
    assert f1s(result) == pytest.approx({"net": 0.5, "ada": 48 / 54, "bo": 0.5})
    assert result["raters"]["bo"]["not_read"] == ["0.png"]
    pairs = {(one["first"], one["second"]): one for one in result["differences"]}
    assert {pair: one["images"] for pair, one in pairs.items()} == {
        ("net", "ada"): 12,
        ("net", "bo"): 11,
        ("ada", "bo"): 11,
    }
    assert pairs["net", "ada"]["mean"]["f1"]["high"] < 0
    assert [one["intervals_overlap"]["f1"] for one in pairs.values()] == [False, True, False]
    at_rate = [one["mean"]["model_sensitivity"]["value"] for one in result["at_reader_rate"]]
    assert at_rate == [0.5, 1]


def test_no_reader_votes_on_their_own_reference(cli, files):
    outcome = cli("study", files[1], *files[1:], "--leave-one-out")
    assert (outcome.status, "given twice" in outcome.err) == (2, True)


def test_an_image_that_one_of_the_panel_drops_is_dropped_for_all(study, files, tmp_path):
    unsure = dict.fromkeys(IMAGES, finds(0)) | {"3.png": [("unknown", cell(0))]}
    cy = write_coco(tmp_path / "cy.json", unsure, ("caries", "unknown"))
    result = study(*files[:2], cy, "--leave-one-out", "--classes", "unknown=drop-image")
    assert [one["images"] for one in result["raters"].values()] == [11, 11, 11]


def test_a_rater_gets_the_same_figures_as_from_evaluate(files):
    together = cariesight.study(files[0], files[1:], bootstrap=100)
    for name, file in zip(("ada", "net", "bo"), files[1:], strict=True):
        alone = cariesight.evaluate(files[0], file, bootstrap=100)
        assert together.raters[name].scores.mean == alone.mean


def test_each_model_has_its_threshold_and_its_own_name(study, cli, files):
    result = study(files[0], files[2], files[2], "--threshold", 0.5, "--threshold", 0.8)
    assert f1s(result) == pytest.approx({"net": 0.5, "net (2)": 2 / 3})
    assert cli("study", *files, "--threshold", 0.5, "--threshold", 0.8).status == 2


def test_scores_of_one_are_a_readers_unless_told_otherwise(study, files, tmp_path):
    sure = write_coco(tmp_path / "cy.json", {"0.png": finds(0, 1, score=[1.0])})
    assert f1s(study(files[0], sure)) == {"cy": 1}
    assert f1s(study(files[0], sure, "--as-model", "cy")) == {"cy": pytest.approx(4 / 26)}


def test_a_reader_has_no_vote_in_their_own_reference(study, tmp_path):
    seen = {"a": (0, 1, 5), "b": (0, 1), "c": (0, 2)}
    by_class = [(who, cell(number)) for who, cells in seen.items() for number in cells]
    one_file = write_coco(tmp_path / "all.json", {"x.png": by_class}, tuple(seen))
    one_each = [write_coco(tmp_path / f"{who}.json", {"x.png": finds(*seen[who])}) for who in seen]
    expected = pytest.approx({"a": 2 / 4, "b": 2 / 3, "c": 2 / 4})
    assert f1s(study(one_file, "--readers-from-classes", "--min-votes", 2)) == expected
    assert f1s(study(*one_each, "--leave-one-out", "--min-votes", 2)) == expected

    consensus = write_coco(tmp_path / "consensus.json", {"x.png": finds(0, 1)})
    assert f1s(study(consensus, one_file, "--readers-from-classes"))["b"] == 1


def test_a_reader_who_saw_nothing_has_a_vote(study, tmp_path):
    seen = {"a": finds(0), "b": finds(0), "c": [], "d": []}
    files = [write_coco(tmp_path / f"{who}.json", {"x.png": seen[who]}) for who in seen]
    counts = study(*files, "--leave-one-out")["raters"]["a"]["counts"]
    assert counts == {"caries": {"truths": 0, "hits": 0, "false_alarms": 1}}


def test_a_panel_with_a_model_a_rejection_and_a_lone_reading():
    lesion, scored = marks(cell(0)), marks(cell(0), cell(1), scores=[0.9, 0.4])
    cases = (
        Case("all", {"a": lesion, "b": lesion, "c": lesion, "net": scored}),
        Case("rejected", {"a": lesion, "b": lesion, "net": scored}, rejected_by=frozenset("c")),
        Case("lone", {"a": lesion, "net": scored}),
    )
    result = cariesight.study(LabelSet(("caries",), cases), bootstrap=0)
    images = {name: one.table.images for name, one in result.raters.items()}
    assert images == {"net": 3, "a": 2, "b": 2, "c": 1}
    assert [one.scores.mean["fnr"].value for one in result.raters.values()] == [0] * 4
    assert "lone" in result.notes[0]


def test_healthy_images_alone_still_count_false_positives(study, files, tmp_path):
    healthy = write_coco(tmp_path / "healthy.json", dict.fromkeys(IMAGES, ()), classes=())
    mean = study(healthy, *files[1:])["raters"]["net"]["mean"]
    assert (mean["ap"]["value"], mean["fp_per_image"]["value"]) == (None, 3)


def test_wrong_usage(cli, files):
    assert "nobody to compare" in cli("study", files[0]).err
    assert cli("study", *files, "--show", "absent.png").status == 2
    assert cli("study", *files, "--as-model", "nobody").status == 2


def test_the_report(cli, files, tmp_path):
    out = tmp_path / "out"
    printed = cli("study", *files, "--bootstrap", 50, "--show", "0", "--out", out).out
    assert "bo*" in printed
    with (out / "study-raters.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row["Rater"], float(row["FNR"])) for row in rows] == [
        ("net", 0),
        ("ada", 0),
        ("bo*", 0.5),
    ]
    assert all("The unit is the image" in table.read_text() for table in out.glob("*.tex"))
    page = (out / "study.html").read_text(encoding="utf-8")
    assert (page.count("data:image/png"), page.count("data:image/jpeg")) == (2, 2)
    assert "Not read" in page


def test_the_eight_published_readers(study, shared_data):
    result = study(shared_data / "bitewing-readers" / "readers.json", "--readers-from-classes")
    raters = result["raters"].values()
    assert [one["images"] for one in raters] == [100] * 8
    counts = [one["counts"]["caries"] for one in raters]
    assert sum(one["hits"] + one["false_alarms"] for one in counts) == 2585
    assert len(result["differences"]) == 28


def reviewed(path, seen):
    """As the page saves it, by the reader that the file is named for."""
    images = [
        ImageReview(
            name=name,
            sha256=f"{number:064x}",
            status="done",
            seen=["net@1"] * (name in seen),
            marks={"1": Mark(label="caries", box=cell(0))},
        )
        for number, name in enumerate(IMAGES)
    ]
    path.write_text(json.dumps(label_file(Review(reader=path.stem, images=images))))
    return path


def test_what_the_page_recorded_survives_conversion(tmp_path, caplog):
    saved, out = reviewed(tmp_path / "cy.json", ["1.png"]), tmp_path / "out.json"
    cariesight.convert(saved, out, classes="caries=decay")
    assert json.loads(out.read_text())["images"] == json.loads(saved.read_text())["images"]
    cariesight.convert(saved, tmp_path / "out.csv")
    assert "who saw a model's suggestions" in caplog.text


def test_a_study_says_who_saw_suggestions(study, files, tmp_path):
    readers = tmp_path / "readers"
    readers.mkdir()
    blind, aided = reviewed(readers / "cy.json", []), reviewed(readers / "di.json", IMAGES[1:3])
    said = (
        "saw the suggestions of net@1, which biases a comparison with it: "
        "2 of the images (1.png, 2.png)."
    )
    assert study(files[0], files[2], blind, aided)["notes"] == [f"di {said}"]
    assert study(files[0], files[2], readers)["notes"] == [f"di {said}"]
    cariesight.fuse(readers, tmp_path / "fused.json")
    for truth in (readers, tmp_path / "fused.json"):
        assert study(truth, files[2])["notes"] == [f"di, who helped to make the reference, {said}"]
