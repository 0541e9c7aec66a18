import base64
import hashlib
import io
import json
import re

import numpy as np
import PIL.Image
import pytest
from fastapi.testclient import TestClient

import cariesight
from cariesight.core.request import Request
from cariesight.datasets.drawn.bitewing import draw_bitewing
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.reports import wording
from cariesight.service.app import create_app
from cariesight.service.page import opening
from cariesight.service.settings import Settings
from cariesight.workflows.loading import load_labels
from tests.imaging.dicoms import dicom
from tests.reports.examples import analysed, mouth
from tests.service import forms
from tests.service.page import scripted


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app(Settings()), base_url=forms.LOCAL)


def opened(client, file):
    return client.post("/page/open", files={"image": file}).json()


def picture_in(reply):
    return PIL.Image.open(io.BytesIO(base64.b64decode(reply["picture"]["data"])))


def reviewed(name, marks=(), status="done", **fields):
    boxes = {str(n): {"label": label, "box": box} for n, (label, box) in enumerate(marks)}
    digest = hashlib.sha256(name.encode()).hexdigest()
    return {"name": name, "sha256": digest, "status": status, "marks": boxes} | fields


def label_file(client, path, reader, images):
    reply = client.post("/page/labels", json={"reader": reader, "images": images})
    path.write_bytes(reply.raise_for_status().content)
    return path


def test_the_page_loads_only_its_own_files_each_under_its_type(client):
    types = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
    named = re.findall(r'(?:href|src)="(.*?)"', client.get("/").text)
    assert "static/main.js" in named
    for name in named:
        assert client.get(f"/{name}").headers["content-type"].startswith(types[name.split(".")[1]])
    assert client.get("/static/routes.py").status_code == 404


class TestOpening:
    def test_it_starts_where_detect_does_and_only_gains_marks_with_sensitivity(self, client):
        opinion = opened(client, forms.panoramic())["opinion"]
        result = cariesight.detect(forms.panoramic())
        shown = [each for each in opinion["suggestions"] if each["level"] <= 0]
        assert shown
        assert [(each["label"], tuple(each["box"]), each["place"]["tooth"]) for each in shown] == [
            (each.label, each.box, each.tooth) for _, each in wording.numbered(result)
        ]
        assert opinion["levels"][opening.LEVELS.index(0)]["summary"] == result.summary

    def test_the_mirrored_words_are_those_of_a_mirrored_request(self):
        pipeline, file = scripted.Scripted(), scripted.panoramic()
        suggestions = opening.opened(pipeline, file)["opinion"]["suggestions"]
        for mirrored in (False, True):
            result, _ = pipeline.run(file, "a", Request(0, mirrored=mirrored))
            said = {each.box: wording.place(each, result, "universal") for each in result.findings}
            assert said == {
                each["box"]: each["place"]["words"]["universal"][mirrored] for each in suggestions
            }

    def test_a_drawn_box_is_placed_as_a_suggested_one(self, client):
        reply = opening.opened(scripted.Scripted(), scripted.panoramic())
        for each in reply["opinion"]["suggestions"]:
            body = {"result": reply["result"], "box": each["box"]}
            assert client.post("/page/place", json=body).json() == each["place"]

    def test_a_box_at_a_tooths_edge_is_near_it_but_not_on_it(self, client):
        result = opening.opened(scripted.Scripted(), scripted.panoramic())["result"]
        body = {"result": result, "box": [271, 280, 301, 310]}
        place = client.post("/page/place", json=body).json()
        assert (place["tooth"], place["near"]) == (None, ["46"])

    def test_a_place_that_makes_no_sense_is_refused(self, client):
        forms.assert_failure(client.post("/page/place", json={"box": [1]}), 400, "result")

    def test_it_says_how_far_to_trust_tooth_numbers_and_what_a_score_means(self, client):
        *_, numbers, scores = opened(client, forms.panoramic())["opinion"]["accuracy"]
        assert numbers.startswith("Tooth numbers: panoramic-teeth")
        assert "1 in 4" in scores

    def test_a_tooth_without_a_number_still_has_its_jaw(self, monkeypatch):
        pipeline, result = scripted.Scripted(), analysed(teeth=mouth(unnumbered=("15", "44")))
        monkeypatch.setattr(pipeline, "run", lambda *_: (result, None))
        assert opening.opened(pipeline, b"")["chart"]["lower"] == [False] * 16 + [True] * 16

    @pytest.mark.parametrize(
        ("pixels", "assumable"),
        [
            (lambda: draw_bitewing(0).image.pixels, []),
            (lambda: draw_panoramic(0).image.pixels.T, ["panoramic"]),
            (lambda: np.zeros((99, 99), np.uint8), []),
        ],
    )
    def test_a_rejection_names_no_command(self, client, pixels, assumable):
        reply = opened(client, forms.encoded(PIL.Image.fromarray(pixels())))
        assert not re.search("--|`", reply["result"]["reason"])
        assert list(reply["assumable"]) == assumable

    def test_a_dicom_file_becomes_a_picture_without_its_patient(self, client):
        samples = np.tile(np.arange(0, 4096, 16, np.uint16), (64, 1))
        reply = opened(client, dicom(samples, bits=12, PatientName="Doe^Jane"))
        picture = picture_in(reply)
        assert (picture.size, picture.getextrema(), picture.info) == ((256, 64), (0, 255), {})
        assert "Jane" not in json.dumps(reply)
        assert reply["opinion"] is reply["result"]["findings"] is None

    def test_a_phones_photo_is_upright_detailed_and_without_its_tags(self, client):
        exif, file = PIL.Image.Exif(), io.BytesIO()
        exif[0x0112] = 6
        PIL.Image.new("RGB", (4000, 3000), "navy").save(file, "JPEG", exif=exif)
        reply = opened(client, file.getvalue())
        assert (reply["result"]["width"], reply["result"]["height"]) == (3000, 4000)
        assert (picture_in(reply).size, dict(picture_in(reply).getexif())) == ((1500, 2000), {})


class TestLabelFiles:
    @pytest.fixture
    def readers(self, client, tmp_path):
        """Ann and Bo agree on eight images. Ann also rejects one, clears one and leaves one."""
        rng, box = np.random.default_rng(0), [30, 30, 60, 60]
        for number in range(11):
            coarse = PIL.Image.fromarray(rng.integers(0, 255, (8, 8), np.uint8))
            coarse.resize((128, 96)).save(tmp_path / f"{number}.png")
        size = {"width": 128, "height": 96}
        both = [reviewed(f"{n}.png", [("caries", box)], **size) for n in range(8)]
        rest = [
            reviewed("8.png", [("caries", box)], "unreadable", **size),
            reviewed("9.png", **size),
            reviewed("10.png", [("restoration", box)], None, **size),
        ]
        return [
            label_file(client, tmp_path / "first.json", "Ann", both + rest),
            label_file(client, tmp_path / "second.json", "Bo", both),
        ]

    def test_read_rejected_and_unfinished_images_stay_apart(self, readers):
        labels = load_labels(readers[0])
        *_, rejected, cleared = labels.cases
        assert (len(labels.cases), labels.classes, labels.notes) == (10, ("caries",), ())
        assert (rejected.readings, rejected.rejected_by) == ({}, {"Ann"})
        assert (cleared.name, len(cleared.readings["Ann"])) == ("9.png", 0)

    def test_fuse_and_study_read_them(self, readers, cli, tmp_path):
        assert cli("fuse", *readers, "--out", tmp_path / "fused.json").status == 0
        fused = json.loads((tmp_path / "fused.json").read_bytes())["annotations"]
        assert [(each["bbox"], each["votes"]) for each in fused] == [([30, 30, 30, 30], 2)] * 8
        outcome = cli("study", tmp_path / "fused.json", *readers, "--bootstrap", 0)
        assert outcome.status == 0
        assert re.search(r"Ann .*1\.00", outcome.out)

    def test_train_reads_one(self, readers, tmp_path):
        settings = {"pretrained": False, "steps": 1, "batch": 2, "span": 64, "patch": 64}
        settings |= {"kind": "intraoral", "validations": 1, "validation_share": 0.3}
        bundle = cariesight.train("default", readers[0], tmp_path / "run", settings=settings)
        assert bundle.card.classes == ("caries",)

    def test_a_namesake_is_never_matched_to_the_other_image(self, client, tmp_path):
        (tmp_path / "x.png").write_bytes(forms.blank())
        twins = [reviewed("x.png"), reviewed("X.png")]
        labels = load_labels(label_file(client, tmp_path / "ann.json", "Ann", twins))
        assert [case.path for case in labels.cases] == [None, None]

    def test_classes_that_differ_only_in_spelling_are_one(self, client, tmp_path):
        marks = [(name, [1, 1, 9, 9]) for name in ("Deep caries", "deep_caries")]
        file = label_file(client, tmp_path / "ann.json", "Ann", [reviewed("a.png", marks)])
        assert len(json.loads(file.read_bytes())["categories"]) == 1

    def test_one_saved_again_by_an_editor_reopens(self, client, readers):
        reply = client.post("/page/review", content=readers[0].read_text().encode("utf-8-sig"))
        assert reply.json()["images"][-1]["marks"]["0"]["label"] == "restoration"

    @pytest.mark.parametrize(
        ("content", "words"),
        [
            (b'{"images": [], "annotations": []}', "holds no review"),
            (b'{"review": {"reader": "Ann", "ima', "Invalid JSON"),
            (b'{"review": {"reader": " ", "images": []}}', "review.reader"),
        ],
    )
    def test_another_file_is_refused_with_the_cause(self, client, content, words):
        forms.assert_failure(client.post("/page/review", content=content), 422, words)
