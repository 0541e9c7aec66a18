"""Photos through `gate` and `detect`. Stub networks stand in, except on the real photos."""

import io
import json
import pickle
import shutil
from dataclasses import astuple
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFilter
import PIL.ImageOps
import pytest

import cariesight
from cariesight import GateLimits
from cariesight.core import boxes
from cariesight.core.card import Preparation
from cariesight.runtime import picture as pictures
from cariesight.runtime import registry
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Model
from cariesight.workflows import batches
from tests.reports.examples import card

WHOLE = Preparation(channels=3, span=192, square=True, min_share=(1, 1))
ORIENTATION, GPS = 0x0112, 0x8825


def photo(share=0.6, size=(800, 600), centre=(0.5, 0.5)):
    """White teeth on red gums, in a bluish room with a door."""
    picture = PIL.Image.new("RGB", size, (110, 130, 170))
    draw, width = PIL.ImageDraw.Draw(picture), share * size[0]
    draw.rectangle((0, 0, size[0] * 0.04, size[1] * 0.9), (40, 60, 90))
    draw.rectangle((size[0] * 0.96, size[1] * 0.1, *size), (40, 60, 90))
    left, top = centre[0] * size[0] - width / 2, centre[1] * size[1] - width / 4
    draw.rectangle((left, top, left + width, top + width / 2), (190, 60, 70))
    for row, column in np.ndindex(2, 6) if share else ():
        x, y = left + width * (0.03 + column * 0.16), top + width * (0.05 + row * 0.21)
        draw.rounded_rectangle((x, y, x + width * 0.14, y + width * 0.19), width * 0.04, "ivory")
    return picture


def blurred(picture, grain=0):
    soft = np.asarray(picture.filter(PIL.ImageFilter.GaussianBlur(picture.width / 60)))
    noise = np.random.default_rng(0).normal(0, grain, (*soft.shape[:2], 1))
    return (soft + noise).clip(0, 255).astype(np.uint8)


def shaken(picture):
    pixels = np.asarray(picture)
    return np.mean([np.roll(pixels, step, 0) for step in range(-30, 30)], 0).astype(np.uint8)


def darkened(picture):
    return picture.point(lambda level: level // 5)


def jpeg(picture, orientation=1):
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[ORIENTATION], exif[GPS] = orientation, {1: "N", 2: (52.0, 1.0, 1.0)}
    picture.save(file, "JPEG", quality=92, exif=exif, comment="Jane Doe")
    return file.getvalue()


def find_gums(images):
    """A mouth is a red patch of more than a few pixels; a grey picture is a radiograph."""
    red, _, blue = images[0]
    rows, columns = np.nonzero(red - blue > 0.5)
    if len(rows) < 60:
        return np.array([[[0, 0, 192, 192]]]), np.array([[[0.9 * (red == blue).all(), 0.1]]])
    box = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
    return np.array([[box]]), np.array([[[0, 0.9]]])


def mark_one_spot(images):
    return np.array([[[100, 40, 130, 70]]]), np.array([[[0.6]]])


def write_bundle(folder, **fields):
    fields |= {"name": folder.name, "thresholds": dict.fromkeys(fields["classes"], 0.5)}
    return Bundle.write(folder, card(classes=("caries",)).model_copy(update=fields), b"stub")


@pytest.fixture
def stubs(tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("bundled")
    kinds = ("panoramic", "photo")
    write_bundle(folder / "locator", role="locator", kind=None, classes=kinds, preparation=WHOLE)
    write_bundle(folder / "spots", kind="photo", classes=("caries",))
    networks = {
        "locator": find_gums,
        "spots": mark_one_spot,
        "mine": lambda images: (np.array([[[48, 48, 144, 144]]]), np.array([[[0.7]]])),
    }
    monkeypatch.setattr(registry, "BUNDLED", folder)
    monkeypatch.setattr(registry, "_bundled", lambda: registry.bundles_in(folder))
    monkeypatch.setattr(
        Bundle, "load", lambda self, threads: Model(self.card, networks[self.card.name])
    )
    yield
    batches._pipeline.cache_clear()


@pytest.fixture
def decoded(monkeypatch):
    """The longer side of each decoding."""
    sides, read = [], pictures.read_image

    def recorded(source, min_side):
        image = read(source, min_side=min_side)
        sides.append(max(image.pixels.shape))
        return image

    monkeypatch.setattr(pictures, "read_image", recorded)
    return sides


@pytest.fixture(scope="module")
def twelve_megapixels():
    return photo(size=(3024, 4032), centre=(0.45, 0.7))


POOR_PHOTOS = [
    (lambda: photo(0.1), "too_far", "closer"),
    (lambda: photo(size=(64, 48)), "too_small", "thumbnail"),
    (lambda: darkened(photo()), "too_dark", "flash"),
    (lambda: blurred(photo()), "too_blurred", "focus"),
    (lambda: blurred(photo(), grain=10), "too_blurred", "focus"),
    (lambda: shaken(photo()), "too_blurred", "still"),
]
NO_MOUTH_FOUND = [
    (lambda: photo(0), "no_mouth", "show your teeth"),
    (lambda: PIL.Image.new("RGB", (90, 90), "white"), "no_mouth", "show your teeth"),
    (lambda: PIL.Image.new("RGB", (1, 1)), "too_dark", "No teeth could be seen"),
    (lambda: photo().convert("L"), "radiograph", "X-ray"),
    (lambda: photo(0.04, (1600, 1200)), "too_far", "closer"),
    (lambda: darkened(photo(0)), "too_dark", "No teeth could be seen"),
    (lambda: blurred(photo(0)), "too_blurred", "No teeth could be seen"),
]


@pytest.mark.usefixtures("stubs")
class TestGate:
    @pytest.mark.parametrize("share", [0.15, 0.6, 1])
    def test_a_clear_mouth_is_accepted_near_or_far(self, share):
        result = cariesight.gate(photo(share))
        assert (result.accepted, result.score, result.reason) == (True, 0.9, None)
        assert result.quality.size == pytest.approx(share, abs=0.02)

    @pytest.mark.parametrize(("make", "problem", "advice"), POOR_PHOTOS + NO_MOUTH_FOUND)
    def test_a_refusal_says_what_to_do(self, make, problem, advice):
        result = cariesight.gate(make())
        assert (result.accepted, result.problem) == (False, problem)
        assert advice in result.reason
        assert (result.box is None) == ((make, problem, advice) in NO_MOUTH_FOUND)
        with pytest.raises(cariesight.UsageError, match="no crop"):
            result.crop()

    @pytest.mark.parametrize("border", [0, 40])
    def test_a_black_and_white_picture_is_never_a_mouth_photo(self, border, monkeypatch):
        def see_a_mouth(images):
            return np.array([[[48, 48, 144, 144]]]), np.array([[[0, 0.9]]])

        monkeypatch.setattr(Bundle, "load", lambda self, threads: Model(self.card, see_a_mouth))
        file = jpeg(PIL.ImageOps.expand(photo().convert("L").convert("RGB"), border, "red"))
        assert cariesight.gate(file).problem == "no_colour"
        for assume in (None, "photo"):
            assert "black and white" in cariesight.detect(file, assume=assume).reason

    def test_limits_are_the_apps_to_set(self):
        assert cariesight.gate(photo(0.9), limits=GateLimits(max_size=0.8)).problem == "too_close"
        off = GateLimits(min_size=0, min_brightness=0, min_sharpness=0)
        for poor in (photo(0.1), darkened(photo()), blurred(photo())):
            assert cariesight.gate(poor, limits=off).accepted

    def test_a_turned_jpeg_is_decoded_small_and_cropped_whole(self, twelve_megapixels, decoded):
        file = jpeg(twelve_megapixels.rotate(90, expand=True), orientation=6)
        result = cariesight.gate(file)
        assert decoded == [1008]
        assert result.box == pytest.approx((454, 2369, 2268, 3276), abs=25)
        crop = np.asarray(pickle.loads(pickle.dumps(result)).crop(), int)
        assert np.abs(crop - np.asarray(twelve_megapixels.crop(result.box))).mean() < 2

    def test_quality_does_not_depend_on_resolution(self, twelve_megapixels):
        small = PIL.ImageOps.contain(twelve_megapixels, (448, 448))
        whole, *others = (
            cariesight.gate(source).quality
            for source in (twelve_megapixels, jpeg(twelve_megapixels), jpeg(small))
        )
        for quality in others:
            assert quality.sharpness == pytest.approx(whole.sharpness, abs=0.03)
            assert quality.brightness == pytest.approx(whole.brightness, abs=0.02)

    def test_a_large_array_measures_like_its_jpeg(self):
        near = photo(0.9, size=(4032, 3024))
        whole, reduced = map(cariesight.gate, (near, jpeg(near)))
        assert whole.accepted
        assert astuple(whole.quality) == pytest.approx(astuple(reduced.quality), abs=0.02)

    def test_a_margin_stops_at_the_edge(self):
        assert cariesight.gate(photo()).crop(margin=1).size == (800, 600)

    def test_a_replaced_file_gives_no_crop(self, tmp_path):
        photo().save(tmp_path / "a.png")
        result = cariesight.gate(tmp_path / "a.png")
        photo(size=(600, 800)).save(tmp_path / "a.png")
        with pytest.raises(cariesight.InputError, match="changed"):
            result.crop()

    def test_a_users_gate_takes_over_but_not_for_radiographs(self, tmp_path):
        mine = tmp_path / "mine"
        write_bundle(mine, role="locator", kind="photo", classes=("mouth",), preparation=WHOLE)
        result = cariesight.gate(photo(), models=mine)
        assert (result.score, result.box) == (0.7, (200, 150, 600, 450))
        cariesight.add_model(mine)
        assert cariesight.gate(photo()) == result
        assert cariesight.gate(photo().convert("L")).problem == "radiograph"


@pytest.mark.usefixtures("stubs")
class TestCommand:
    @pytest.fixture
    def folder(self, tmp_path):
        root = tmp_path / "photos é"
        (root / "later").mkdir(parents=True)
        (root / "a.JPG").write_bytes(jpeg(photo()))
        (root / "cut.jpg").write_bytes(jpeg(photo())[:5000])
        darkened(photo()).save(root / "dark.png")
        shutil.copy(root / "a.JPG", root / "later")
        return root

    def test_json_and_crops(self, cli, folder, tmp_path):
        outcome = cli("gate", folder, "--json", "--out", tmp_path / "crops")
        results = [json.loads(line) for line in outcome.out.splitlines()]
        assert list(results[0])[:6] == ["image", "accepted", "score", "box", "reason", "problem"]
        assert [each["problem"] for each in results] == [None, "unreadable", "too_dark", None]
        assert [each["accepted"] for each in results] == [True, False, False, True]
        assert (outcome.status, "cut.jpg" in outcome.err) == (1, True)
        crops = [Path(each["crop_file"]) for each in results if each["accepted"]]
        assert sorted(crops) == sorted((tmp_path / "crops").iterdir())
        for crop in crops:
            assert b"Exif" not in crop.read_bytes()
            assert b"Jane" not in crop.read_bytes()

    def test_a_refusal_is_a_result(self, cli, folder):
        outcome = cli("gate", folder / "a.JPG", folder / "dark.png")
        assert outcome.status == 0
        assert "dark.png: Refused. The photo is too dark." in outcome.out
        assert "1 accepted, 1 refused" in outcome.out

    def test_no_file_is_replaced_and_no_crop_repeated(self, folder):
        def crop_file(**options):
            (result,) = cariesight.gate_all(folder / "a.JPG", out=folder, **options)
            return Path(result.crop_file)

        first = crop_file()
        content = first.read_bytes()
        assert crop_file() == first
        assert crop_file(margin=0.1) != first
        assert first.read_bytes() == content

    @pytest.mark.parametrize(
        "options", [["--min-size", "nan"], ["--max-size", "0.1"], ["--margin", "-1"]]
    )
    def test_wrong_usage_is_status_2(self, cli, folder, options):
        outcome = cli("gate", folder, *options)
        assert (outcome.status, outcome.out) == (2, "")


@pytest.mark.usefixtures("stubs")
class TestDetect:
    @pytest.mark.parametrize("assume", [None, "photo"])
    @pytest.mark.parametrize("make", [row[0] for row in POOR_PHOTOS])
    def test_it_refuses_what_the_gate_refuses(self, make, assume):
        poor = make()
        result = cariesight.detect(poor, assume=assume)
        assert (result.status, result.kind, result.findings) == ("rejected", "photo", None)
        assert result.reason == cariesight.gate(poor).reason

    def test_an_assumed_photo_is_judged_whole_where_no_mouth_is_found(self):
        assert cariesight.detect(photo(0), assume="photo").status == "analysed"
        assert "too dark" in cariesight.detect(darkened(photo(0)), assume="photo").reason

    def test_a_dark_picture_without_a_mouth_is_called_dark(self):
        result = cariesight.detect(darkened(photo(0)))
        assert (result.kind, "too dark" in result.reason) == ("other", True)

    def test_a_small_web_picture_is_analysed(self):
        assert cariesight.detect(photo(size=(200, 150))).status == "analysed"

    @pytest.mark.parametrize(("share", "sides"), [(0.8, [1008]), (0.4, [1008, 2016])])
    def test_a_photo_is_decoded_no_larger_than_needed(self, decoded, share, sides):
        assert cariesight.detect(jpeg(photo(share, (4032, 3024)))).status == "analysed"
        assert decoded == sides

    def test_a_patient_is_told_the_same_everywhere(self, cli, tmp_path):
        photo().save(tmp_path / "a.png")
        said = cli("detect", tmp_path / "a.png", "--out", tmp_path / "out").out
        page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
        summary = json.loads((tmp_path / "out" / "results.jsonl").read_bytes())["summary"]
        assert "1 spot that may be tooth decay" in summary
        assert summary in said
        assert summary in page
        for word in ("radiograph", "Patient's", "(R)", "machine"):
            assert word not in page + said

    def test_no_mark_is_not_good_news(self):
        assert "cannot rule it out" in cariesight.detect(photo(), threshold=0.9).summary


def test_real_mouths_pass_and_spoilt_copies_do_not(shared_data):
    pack = shared_data / "photo-mouths"
    labels = json.loads((pack / "train.json").read_bytes())
    names = {each["id"]: each["file_name"] for each in labels["images"]}
    for mouth in labels["annotations"][:5]:
        picture = PIL.Image.open(pack / names[mouth["image_id"]])
        result, (x, y, width, height) = cariesight.gate(picture), mouth["bbox"]
        assert result.accepted
        assert boxes.iou(np.array(result.box), np.array([x, y, x + width, y + height])) > 0.5
        assert not cariesight.gate(picture.convert("L")).accepted
        assert cariesight.gate(darkened(picture)).problem == "too_dark"
        assert cariesight.gate(blurred(picture, grain=6)).problem == "too_blurred"
