"""The main job, with the bundled models, on drawn pictures that they were not trained on."""

import csv
import io
import json
import shutil

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFilter
import PIL.ImageOps
import pytest

import cariesight
from cariesight.core import boxes
from cariesight.datasets.drawn.bitewing import draw_bitewing
from cariesight.datasets.drawn.clutter import draw_non_dental
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.runtime.pipeline import Pipeline


@pytest.fixture(scope="module")
def phantom():
    return draw_panoramic(0)


@pytest.fixture(scope="module")
def picture(phantom):
    return PIL.Image.fromarray(phantom.image.pixels)


@pytest.fixture
def folder(tmp_path, picture):
    """A good, a blank and a broken file, and another good one of the same name."""
    root = tmp_path / "x rays é"
    (root / "later").mkdir(parents=True)
    picture.save(root / "a.JPG", quality=95)
    PIL.Image.new("L", (900, 500), 30).save(root / "blank.png")
    (root / "cut.jpg").write_bytes((root / "a.JPG").read_bytes()[:40_000])
    PIL.ImageOps.mirror(picture).save(root / "later" / "a.JPG", quality=95)
    return root


def clear_findings(result):
    return np.array([finding.box for finding in result.findings if finding.score > 0.6])


def test_the_demo_finds_the_lesions_that_it_drew(cli, tmp_path, phantom):
    outcome = cli("demo", "--json", "--out", tmp_path)
    result = json.loads(outcome.out)
    found = np.array([each["box"] for each in result["findings"] if each["label"] == "caries"])
    drawn = phantom.findings.boxes[np.array(phantom.findings.names) == "caries"]
    assert (boxes.iou(drawn[:, None], found).max(axis=1) > 0.3).mean() >= 0.5
    assert boxes.iou(np.array(result["region"]), np.array(phantom.region)) > 0.75
    assert "synthetic" in outcome.err
    assert "synthetic" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_path_bytes_and_arrays_give_the_same_result(tmp_path, picture):
    picture.save(tmp_path / "a.png")
    sources = [
        tmp_path / "a.png",
        (tmp_path / "a.png").read_bytes(),
        np.asarray(picture),
        picture.convert("RGBA"),
    ]
    (result,) = {cariesight.detect(source, name="a") for source in sources}
    assert result.findings


@pytest.mark.parametrize(
    ("change", "scale", "shift"),
    [
        (lambda p: PIL.ImageOps.expand(p, 200, 0), 1, 200),
        (lambda p: PIL.ImageOps.expand(p, 90, 255), 1, 90),
        (lambda p: PIL.ImageOps.scale(p, 0.5), 0.5, 0),
        (lambda p: PIL.ImageOps.scale(p, 2), 2, 0),
        (lambda p: np.asarray(p).astype(np.uint16) * 16, 1, 0),
        (lambda p: np.pad(np.asarray(p).astype(np.uint16) * 16, 50, constant_values=65535), 1, 50),
    ],
    ids=["black border", "white border", "half", "double", "12 bits", "12 bits in 16-bit white"],
)
def test_nearly_the_same_findings(picture, change, scale, shift):
    expected = clear_findings(cariesight.detect(picture)) * scale + shift
    found = np.array([finding.box for finding in cariesight.detect(change(picture)).findings])
    assert len(expected)
    assert boxes.iou(expected[:, None], found).max(axis=1).min() > 0.7


def test_a_large_turned_jpeg_gives_boxes_of_the_upright_original(picture):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    large, file = PIL.ImageOps.scale(picture, 2.5), io.BytesIO()
    large.rotate(90, expand=True).save(file, "JPEG", quality=95, exif=exif)
    result = cariesight.detect(file.getvalue())
    assert (result.width, result.height) == large.size
    expected = clear_findings(cariesight.detect(picture))[0] * 2.5
    assert boxes.iou(expected, np.array([each.box for each in result.findings])).max() > 0.7


def test_nothing_blank_or_non_dental_is_analysed(picture):
    pictures = [draw_non_dental(seed).pixels for seed in range(5000, 5040)]
    pictures += [
        np.zeros((500, 1000), np.uint8),
        PIL.ImageOps.invert(picture),
        picture.rotate(90, expand=True),
    ]
    for result in map(cariesight.detect, pictures):
        assert (result.status, result.findings) == ("rejected", None)
        assert result.reason


def test_a_thumbnail_is_too_small_to_pass_for_healthy(picture):
    result = cariesight.detect(PIL.ImageOps.scale(picture, 0.1))
    assert (result.status, result.findings) == ("rejected", None)


def painted(picture, shares, level):
    copy = picture.copy()
    PIL.ImageDraw.Draw(copy).rectangle((np.tile(copy.size, 2) * shares).tolist(), level)
    return copy


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: painted(p, (0, 0.68, 1, 1), 128), "cut off"),
        (lambda p: painted(p, (0.6, 0, 1, 1), 0), "cut off"),
        (lambda p: p.crop((0, 0, p.width * 0.6, p.height)), "cut off"),
        (lambda p: painted(p, (0, 0.52, 1, 0.55), 0), "blank"),
        (lambda p: painted(p, (0.3, 0.45, 0.45, 0.65), 128), "blank"),
        (lambda p: p.filter(PIL.ImageFilter.GaussianBlur(p.width / 120)), "blurred"),
    ],
)
def test_hidden_teeth_do_not_pass_for_sound_ones(picture, spoil, cause):
    result = cariesight.detect(spoil(picture))
    assert (result.status, result.kind, result.findings) == ("rejected", "panoramic", None)
    assert cause in result.reason
    assert cariesight.detect(spoil(picture), assume="panoramic").status == "analysed"


def test_strong_contrast_and_a_tight_crop_are_no_faults(picture, phantom):
    tight = picture.crop(tuple(np.add(phantom.region, (-15, -15, 15, 15))))
    for usual in (picture.point(lambda level: (level - 50) * 1.5), PIL.ImageOps.expand(tight, 80)):
        assert cariesight.detect(usual).status == "analysed"


def test_a_bitewing_is_named_and_rejected_unless_assumed_away():
    pixels = draw_bitewing(5000).image.pixels
    result = cariesight.detect(pixels)
    assert (result.status, result.kind, result.assumed) == ("rejected", "intraoral", False)
    assert "--model" in result.reason
    forced = cariesight.detect(pixels, assume="panoramic")
    assert (forced.status, forced.kind, forced.assumed) == ("analysed", "panoramic", True)


def test_json_lines_come_in_order_and_a_broken_file_spoils_only_the_status(cli, folder):
    outcome = cli("detect", folder, folder / "absent.png", "--json")
    results = [json.loads(line) for line in outcome.out.splitlines()]
    assert [each["status"] for each in results] == [
        "analysed",
        "rejected",
        "error",
        "analysed",
        "error",
    ]
    assert [each["findings"] is None for each in results] == [False, True, True, False, True]
    assert results[0] == cariesight.detect(folder / "a.JPG").to_dict()
    assert results[0]["models"] == ["locator@1", "panoramic-caries@2", "panoramic-teeth@1"]
    assert outcome.status == 1
    assert "cut.jpg" in outcome.err


def test_the_terminal_never_calls_an_unanalysed_image_clean(cli, folder):
    outcome = cli("detect", folder / "blank.png", folder / "a.JPG")
    assert outcome.status == 0
    assert "blank.png: Not analysed." in outcome.out
    assert "false marks per image" in outcome.out


def test_a_rerun_does_only_what_is_new(folder, tmp_path, monkeypatch):
    out = tmp_path / "results"
    first = list(cariesight.detect_all(folder, out=out))
    with (out / "summary.csv").open(encoding="utf-8-sig") as file:
        assert [row["status"] for row in csv.DictReader(file)] == [each.status for each in first]
    assert len(list(out.glob("per-image/a-*.jpg"))) == 2

    analysed, analyse = [], Pipeline.analyse
    monkeypatch.setattr(
        Pipeline, "analyse", lambda *args: analysed.append(args[2]) or analyse(*args)
    )
    shutil.copy(folder / "a.JPG", folder / "z.jpg")
    assert list(cariesight.detect_all(folder, out=out))[:-1] == first
    assert analysed == [str(folder / "z.jpg")]
    list(cariesight.detect_all(folder, out=out, threshold=0.9))
    assert len(analysed) == 5


def test_each_lesion_is_explained_beside_its_close_up(cli, folder, tmp_path):
    best = max(f.score for f in cariesight.detect(folder / "a.JPG").findings if f.label == "caries")
    explanation = cariesight.explain(folder / "a.JPG", threshold=best - 0.001)
    ((lesion, heat),) = explanation.heat_maps.items()
    assert lesion.score == best
    assert heat.falls.max() > 0.05
    assert explanation.picture(lesion).mode == "RGB"
    for options in ([], ["--explain"]):
        cli("detect", folder / "a.JPG", "--threshold", best - 0.001, "--out", tmp_path, *options)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert page.count('alt="Heat map') == page.count("model relied on") == len(options)
    assert cariesight.explain(folder / "cut.jpg").heat_maps == {}


def test_a_long_list_is_read_only_a_little_ahead(folder):
    paths = iter([folder / "blank.png"] * 1000)
    next(cariesight.detect_all(paths))
    assert len(list(paths)) > 950


@pytest.mark.parametrize(
    "options",
    [
        ["--threshold", "nan"],
        ["--assume", "ct"],
        ["--model", "none"],
        ["--notation", "palmer"],
        ["--explain"],
        ["--dicom"],
    ],
)
def test_wrong_usage_is_status_2(cli, folder, options):
    outcome = cli("detect", folder, *options)
    assert (outcome.status, outcome.out) == (2, "")


@pytest.mark.parametrize("out", ["a.JPG", "a.JPG/below"])
@pytest.mark.parametrize("command", ["detect", "gate", "demo"])
def test_an_out_that_is_no_folder_is_wrong_usage(cli, folder, command, out):
    outcome = cli(command, *([] if command == "demo" else [folder]), "--out", folder / out)
    assert (outcome.status, outcome.out) == (2, "")
    assert "--out" in outcome.err


def test_the_users_images_in_the_out_folder_are_analysed_and_overlays_are_not(folder):
    for _ in range(2):
        assert len(list(cariesight.detect_all(folder, out=folder / "later"))) == 4


def test_an_empty_folder_is_no_success(cli, tmp_path):
    assert cli("detect", tmp_path).status == 1


@pytest.mark.parametrize("pack", ["panoramic-caries", "panoramic-teeth", "panoramic-external"])
def test_real_panoramics_are_analysed(shared_data, pack):
    images = json.loads((shared_data / pack / "test.json").read_bytes())["images"]
    results = cariesight.detect_all(shared_data / pack / each["file_name"] for each in images)
    assert {result.status for result in results} == {"analysed"}
