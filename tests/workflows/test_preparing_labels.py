"""`audit`, `fuse` and `split`, from files to files."""

import inspect
import json
from itertools import permutations

import numpy as np
import pytest
from PIL import Image, ImageOps

import cariesight
from cariesight.cli import fuse as fuse_command
from cariesight.datasets.fusion_settings import FusionSettings

LEFT, RIGHT = [10, 10, 20, 20], [60, 10, 20, 20]


def coco(path, images, **image_keys):
    """`images` maps a name to its (class, bbox) pairs. `image_keys` maps a key to {name: value}."""
    classes = list(dict.fromkeys(name for marks in images.values() for name, _ in marks))
    document = {
        "categories": [{"id": key, "name": name} for key, name in enumerate(classes)],
        "images": [
            {"id": number, "file_name": name, "width": 128, "height": 96}
            | {key: values[name] for key, values in image_keys.items() if name in values}
            for number, name in enumerate(images)
        ],
        "annotations": [
            {"id": 0, "image_id": number, "category_id": classes.index(name), "bbox": box}
            for number, marks in enumerate(images.values())
            for name, box in marks
        ],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def picture(seed):
    coarse = np.random.default_rng(seed).integers(256, size=(24, 32), dtype=np.uint8)
    return Image.fromarray(coarse).resize((128, 96), Image.Resampling.BICUBIC)


def loaded(path):
    return json.loads(path.read_text(encoding="utf-8"))


def file_names(path):
    return {image["file_name"].rpartition("/")[2] for image in loaded(path)["images"]}


@pytest.fixture
def readers(tmp_path):
    """Ann and Bo read all three images. Cy skipped c.png."""
    ann = {"a.png": [("enamel", LEFT), ("dentine", RIGHT)], "b.png": [], "c.png": []}
    bo = {"c.png": [("dentine", LEFT)], "b.png": [], "a.png": [("dentine", LEFT)]}
    cy = {"a.png": [], "b.png": []}
    marks = {"ann": ann, "bo": bo, "cy": cy}
    return [coco(tmp_path / f"{name}.json", images) for name, images in marks.items()]


def test_fuse_keeps_votes_and_healthy_images_and_reports_agreement(cli, readers, tmp_path):
    outcome = cli("fuse", *readers, "--out", tmp_path / "fused.json", "--json")
    fused, summary = loaded(tmp_path / "fused.json"), json.loads(outcome.out)
    classes = {category["id"]: category["name"] for category in fused["categories"]}
    assert [image["file_name"] for image in fused["images"]] == ["a.png", "b.png", "c.png"]
    assert [(classes[a["category_id"]], a["bbox"], a["votes"]) for a in fused["annotations"]] == [
        ("dentine", LEFT, 2),
        ("dentine", LEFT, 1),
    ]
    # Ann and Bo drew two boxes each, and one pair meets. Cy is not blamed for c.png.
    assert [list(pair.values()) for pair in summary["agreement"]] == [
        ["ann", "bo", 3, 0.5, 0],
        ["ann", "cy", 2, 0, 0],
        ["bo", "cy", 2, 0, 0],
    ]
    assert summary["disputed"] == [
        {"image": "a.png", "dissent": 3},
        {"image": "c.png", "dissent": 1},
    ]


def test_fuse_writes_the_same_bytes_for_any_order_of_files(readers, tmp_path):
    written = set()
    for order in permutations(readers):
        cariesight.fuse(order, tmp_path / "fused.json")
        written.add((tmp_path / "fused.json").read_bytes())
    assert len(written) == 1


def test_fuse_counts_each_exclusion_and_one_unknown_grade_drops_the_image(readers, tmp_path):
    marks = {"a.png": [("unknown", RIGHT)], "b.png": [], "d.png": [], "e.png": []}
    di = coco(tmp_path / "di.json", marks, rejected_by={"d.png": ["di"]})
    fused = cariesight.fuse([*readers, di], classes="bitewing", min_votes=2)
    assert [case.name for case in fused.labels.cases] == ["b.png", "c.png"]
    assert [(step.reason[:8], step.remaining) for step in fused.summary.exclusions] == [
        ("holding ", 4),
        ("rejected", 3),
        ("read by ", 2),
    ]


def test_the_fusion_report_draws_disputes_and_keeps_names_as_text(cli, tmp_path):
    name = "=a&b.png"
    picture(0).save(tmp_path / name)
    files = [
        coco(tmp_path / "ann.json", {name: [("<i>$x^$", LEFT)], "gone.png": [("b", LEFT)]}),
        coco(tmp_path / "bo.json", {name: [], "gone.png": []}),
    ]
    assert cli("fuse", *files, "--out", tmp_path / "f.json", "--report", tmp_path / "r").status == 0
    page = (tmp_path / "r/fusion.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 6
    assert page.count("no picture") == 1
    assert "=a&amp;b.png" in page
    assert "<i>" not in page
    assert "\n=a" not in (tmp_path / "r/disputed.csv").read_text(encoding="utf-8")


def test_fuse_refuses_to_lose_or_double_a_reader(cli, readers, tmp_path):
    before, out = readers[0].read_bytes(), tmp_path / "fused.json"
    assert cli("fuse", *readers, "--out", readers[0]).status == 2
    assert readers[0].read_bytes() == before
    assert "vote twice" in cli("fuse", *readers, readers[0], "--out", out).err
    assert "fewer than 9 readers" in cli("fuse", *readers, "--out", out, "--min-votes", 9).err
    assert not out.exists()
    assert "No image has two readers" in cli("fuse", readers[0], "--out", out).err
    assert "include fused labels" in cli("fuse", *readers, out, "--out", tmp_path / "2.json").err


def test_the_command_has_the_defaults_of_the_settings():
    options = inspect.signature(fuse_command.command).parameters
    for name in ("method", "iou", "p", "min_votes", "keep_rejected"):
        assert options[name].default == getattr(FusionSettings(), name)


def test_real_readers_agree_as_published(shared_data):
    fused = cariesight.fuse(
        shared_data / "bitewing-readers/readers.json", readers_from_classes=True
    )
    f1 = [pair.f1 for pair in fused.summary.agreement]
    assert (len(f1), min(f1), max(f1)) == pytest.approx((28, 0.26, 0.78), abs=0.015)


@pytest.fixture
def clinic(tmp_path):
    """Ten patients with two images each. zed9_1 is zed0_0 in a mirror."""
    names = [f"zed{patient}_{side}.png" for patient in range(10) for side in range(2)]
    for seed, name in enumerate(names):
        picture(seed).save(tmp_path / name)
    ImageOps.mirror(picture(0)).save(tmp_path / names[-1])
    marks = {name: [("caries", LEFT)] * (number % 2) for number, name in enumerate(names)}
    return coco(tmp_path / "all.json", marks)


def test_folds_keep_patients_and_copies_together_and_pass_an_audit(cli, clinic, tmp_path):
    out = tmp_path / "folds"
    assert cli("split", clinic, "--out", out, "--folds", 3, "--patients", "{patient}_*").status == 0
    tests = [file_names(out / f"fold-{number}/test.json") for number in (1, 2, 3)]
    assert sorted(name for test in tests for name in test) == sorted(file_names(clinic))
    assert any({"zed0_0.png", "zed0_1.png", "zed9_0.png", "zed9_1.png"} <= test for test in tests)
    audit = cariesight.audit(sorted((out / "fold-2").iterdir()))
    assert (audit.images, audit.patients, audit.leaks, audit.unchecked) == (20, 10, [], [])


def test_the_consensus_set_needs_no_patients_of_its_own(clinic, tmp_path):
    with_ids = cariesight.fuse(clinic, patients="{patient}_*").labels
    consensus = coco(tmp_path / "far/away.json", {r"C:\scans\zed0_1.png": []})
    summary = cariesight.split(with_ids, consensus=consensus).summary
    assert summary.kept_out == ["zed0_0.png", "zed0_1.png", "zed9_0.png", "zed9_1.png"]
    assert sum(part.images for part in summary.parts.values()) == 16


def test_split_works_without_images_and_says_what_it_could_not_check(cli, tmp_path):
    marks = {f"{number}.png": [] for number in range(21)}
    labels = coco(tmp_path / "all.json", marks, rejected_by={"20.png": ["all"]})
    outcome = cli("split", labels, "--out", tmp_path / "s", "--val", 0.2, "--test", 0.1)
    sizes = [len(file_names(tmp_path / f"s/{role}.json")) for role in ("train", "val", "test")]
    assert sizes == [14, 4, 2]
    assert "Near copies were not checked for 21 image files" in outcome.err
    assert "No patient is known" in outcome.err


def test_split_replaces_only_a_whole_split_of_its_own(cli, clinic, tmp_path):
    own = coco(tmp_path / "test.json", {"precious.png": []})
    assert cli("split", clinic, "--out", tmp_path).status == 2
    assert file_names(own) == {"precious.png"}

    out = tmp_path / "s"
    assert [cli("split", clinic, "--out", out, "--seed", n).status for n in (1, 2)] == [0, 0]
    assert cli("split", clinic, "--out", out, "--folds", 3).status == 2
    assert cli("split", out / "train.json", "--out", out).status == 2


@pytest.fixture
def leaky(clinic, tmp_path):
    (tmp_path / "zed5_0.png").write_bytes(b"")
    train = {
        "zed0_0.png": [("caries", LEFT), ("caries", LEFT), ("crown", [0, 0, 40, 10])],
        "zed1_0.png": [("caries", [5, 5, 0, 9])],
        "zed5_0.png": [],
        "zed7_gone.png": [],
    }
    test = {"zed9_1.png": [("Caries", RIGHT)], "zed1_1.png": []}
    return coco(tmp_path / "train.json", train), coco(tmp_path / "test.json", test)


def test_audit_counts_and_finds_problems_copies_and_leaks(cli, leaky):
    outcome = cli("audit", *leaky, "--patients", "{patient}_*", "--json")
    audit = json.loads(outcome.out)
    assert [audit[key] for key in ("images", "boxes", "patients", "empty_images")] == [6, 4, 5, 4]
    assert audit["classes"]["caries"]["images"] == 2
    assert audit["classes"]["crown"]["width"] == [40, 40, 40]
    assert audit["subsets"]["test"]["boxes"] == {"caries": 1, "crown": 0}
    assert audit["leaks"] == [
        {"cause": "one patient", "images": {"test": ["zed1_1.png"], "train": ["zed1_0.png"]}},
        {"cause": "one picture", "images": {"test": ["zed9_1.png"], "train": ["zed0_0.png"]}},
    ]
    problems = " | ".join(f"{each['where']}: {each['problem']}" for each in audit["problems"])
    for part in ("zero area", "twice", "zed5_0.png: ", "not found", "labelled with crown"):
        assert part in problems
    assert '"zed1"' not in outcome.out


def test_audit_tells_skipped_from_empty_from_rejected(readers, tmp_path):
    di = coco(tmp_path / "di.json", {"a.png": []}, rejected_by={"a.png": ["di"]})
    audit = cariesight.audit([*readers, di])
    rows = {row[0]: row[1:] for row in audit.tables()["readers"].rows}
    assert [rows[name] for name in ("ann", "cy", "di")] == [
        (3, 2, 0, 0, 2),
        (2, 2, 0, 1, 0),
        (0, 0, 1, 2, 0),
    ]
    assert audit.images_by_readers == {2: 1, 3: 2}
    assert [(step.reason, step.remaining) for step in audit.exclusions] == [
        ("rejected by a reader", 2)
    ]
    assert audit.problems == []
    assert "leak" not in audit.verdict


def test_the_audit_report_shows_the_copies_and_a_contact_sheet(cli, leaky, tmp_path):
    assert "1 group of near copies, 1 leak" in cli("audit", *leaky, "--out", tmp_path / "r").out
    page = (tmp_path / "r/audit.html").read_text(encoding="utf-8")
    assert page.count("data:image/jpeg") == 2 + 5
    assert "The splits overlap" in page
    assert "zed9_1.png,test" in (tmp_path / "r/copies.csv").read_text(encoding="utf-8")


@pytest.mark.parametrize("options", [[], ["--classes", "caries=drop-image"]])
def test_an_audit_of_nothing_but_healthy_or_excluded_images_is_written(cli, tmp_path, options):
    labels = coco(tmp_path / "all.json", {"a.png": [("caries", LEFT)] if options else []})
    assert "with 0 boxes" in cli("audit", labels, "--out", tmp_path / "r", *options).out
    assert (tmp_path / "r/audit.html").exists()
