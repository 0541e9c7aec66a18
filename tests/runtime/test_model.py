import json

import numpy as np
import pytest

import cariesight
from cariesight.core.card import Preparation
from cariesight.core.errors import InputError, UsageError
from cariesight.core.image import Image
from cariesight.imaging.prepare import Scene
from cariesight.reports.model_card import card_summary
from cariesight.runtime import registry
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Model
from cariesight.runtime.registry import BUNDLED, bundles_in, bundles_in_use, find_bundle

IMAGE = Image(np.zeros((400, 800), np.uint8), (800, 400))
SCENE = Scene((0, 0, 800, 400), (100, 100, 356, 228))


@pytest.fixture
def model():
    """Sees the region at half size, and always answers with the same candidates."""
    candidates = np.array(
        [[10, 10, 30, 30], [12, 10, 32, 30], [14, 14, 30, 30], [100, 40, 140, 60]]
    )
    scores = np.array([[0.8, 0], [0.8, 0.6], [0.3, 0], [0.4, 0]])
    settings = {
        "classes": ("a", "b"),
        "thresholds": {"a": 0.5, "b": 0.5},
        "calibration": {},
        "preparation": Preparation(channels=1, span=128),
    }
    card = find_bundle("panoramic-caries").card.model_copy(update=settings)
    return Model(card, lambda images: (candidates[None], scores[None]))


def test_candidates_vote_within_their_class_and_map_back(model):
    found = model.find(IMAGE, SCENE)
    assert found.names == ["a", "b"]
    assert found.boxes == pytest.approx(np.array([[122, 120, 162, 160], [124, 120, 164, 160]]))


def test_a_mark_inside_a_better_one_is_dropped_but_not_one_around_it(model):
    candidates = np.array([[[0, 0, 60, 60], [10, 10, 20, 20]]])
    for scores, count in (([[0.9, 0], [0.8, 0]], 1), ([[0.8, 0], [0.9, 0]], 2)):
        nested = Model(model.card, lambda images, scores=scores: (candidates, np.array([scores])))
        assert len(nested.find(IMAGE, SCENE)) == count


def test_a_lower_threshold_adds_findings_and_moves_none(model):
    usual, more = model.find(IMAGE, SCENE), model.find(IMAGE, SCENE, threshold=0)
    assert more.boxes.tolist() == [*usual.boxes.tolist(), [300, 180, 356, 220]]
    assert len(model.find(IMAGE, SCENE, threshold=1)) == 0


@pytest.fixture
def copy(tmp_path):
    bundle = find_bundle("panoramic-caries")
    return Bundle.write(
        tmp_path / "mine", bundle.card.model_copy(update={"name": "mine"}), bundle.graph()
    )


def test_bundled_models_stay_under_20_megabytes():
    assert {bundle.card.name for bundle in bundles_in(BUNDLED)} == {
        "locator",
        "panoramic-caries",
        "panoramic-teeth",
        "photo-caries",
    }
    assert sum(path.stat().st_size for path in BUNDLED.rglob("*")) < 20e6


def test_damaged_weights_are_refused(copy):
    (copy.folder / copy.card.weights[0].file).write_bytes(copy.graph()[:-1])
    with pytest.raises(InputError, match="does not match its card"):
        copy.load(threads=1)


@pytest.mark.parametrize(
    "change",
    [{"format": 2}, {"thresholds": {}}, {"weights": [{"file": "../a.onnx", "sha256": ""}]}],
)
def test_a_card_that_cannot_be_trusted_is_refused(copy, change):
    (copy.folder / "card.json").write_text(json.dumps(copy.card.model_dump() | change))
    with pytest.raises(InputError, match="damaged, or from a later"):
        Bundle.open(copy.folder)


def test_parts_that_would_be_ignored_or_misused_are_refused(copy):
    own, locator, photo = (
        bundle.card.model_dump()
        for bundle in (copy, *map(find_bundle, ("locator", "photo-caries")))
    )
    both = {"members": [own, own], "calibration": {}}
    for change, words in (
        ({"stage": photo}, "a stage is a locator"),
        (both | {"stage": locator}, "are its members'"),
        ({"members": [own, own]}, "are its members'"),
        (both | {"members": [own, own | {"kind": "photo"}]}, "detectors for its kind"),
        ({"calibration": {"caries": [1, float("nan")]}}, "finite"),
    ):
        (copy.folder / "card.json").write_text(json.dumps(own | change))
        with pytest.raises(InputError, match=words):
            Bundle.open(copy.folder)


def test_a_card_that_drops_a_class_does_not_rename_another(copy):
    card = copy.card.model_copy(update={"classes": ("caries",), "thresholds": {"caries": 0.2}})
    with pytest.raises(InputError, match="does not score the classes"):
        Bundle(copy.folder, card).load(1).find(IMAGE, SCENE)


def test_a_diverged_network_does_not_pass_for_one_that_found_nothing(copy, monkeypatch):
    outputs = np.array([[[0, 0, 9, 9]]]), np.full((1, 1, 2), np.nan)
    monkeypatch.setattr("cariesight.runtime.bundle.open_session", lambda *_: lambda _: outputs)
    with pytest.raises(InputError, match="not numbers"):
        copy.load(1).find(IMAGE, SCENE)


@pytest.mark.parametrize("order", [1, -1])
def test_a_chosen_locator_follows_a_chosen_numberer(order):
    names = [bundle.card.name for bundle in bundles_in_use(["locator", "panoramic-teeth"][::order])]
    assert names.index("locator") > names.index("panoramic-teeth")


def test_a_gate_is_not_described_as_a_detector():
    gate = find_bundle("photo-caries").card.model_copy(update={"role": "locator"})
    assert "locator for each mouth photo" in card_summary(gate)


def test_two_models_for_one_job_are_refused(copy):
    with pytest.raises(UsageError, match="panoramic detector"):
        bundles_in_use([str(copy.folder), "panoramic-caries"])


def test_an_added_model_takes_over_until_it_is_removed(copy, cli):
    def names():
        return [json.loads(line)["name"] for line in cli("models", "--json").out.splitlines()]

    assert cli("models", "add", copy.folder).status == 0
    assert names() == ["locator", "panoramic-teeth", "photo-caries", "mine"]
    assert cli("models", "remove", "mine").status == 0
    assert names() == ["locator", "panoramic-caries", "panoramic-teeth", "photo-caries"]
    assert cli("models", "remove", "locator").status == 2


def test_a_damaged_added_model_stops_detection_until_it_is_removed(copy, cli):
    (cariesight.add_model(copy.folder).folder / "card.json").write_text("{")
    assert "models remove mine" in cli("models").err
    assert cli("models", "remove", "mine").status == 0
    assert cli("models").status == 0
    assert cli("models", "remove", "..").status == 2


def test_adding_a_model_spares_a_namesake_with_another_job(copy, tmp_path):
    cariesight.add_model(copy.folder)
    card = copy.card.model_copy(update={"kind": "intraoral"})
    with pytest.raises(UsageError, match="taken by an added panoramic detector"):
        cariesight.add_model(Bundle.write(tmp_path / "other", card, copy.graph()).folder)
    assert find_bundle("mine").card.kind == "panoramic"


def test_a_locator_takes_over_only_the_kinds_that_it_knows(tmp_path):
    bundled = find_bundle("locator")

    def written(name, *kinds):
        fields = {"name": name, "classes": kinds, "thresholds": dict.fromkeys(kinds, 0.5)}
        return Bundle.write(tmp_path / name, bundled.card.model_copy(update=fields), b"").folder

    def locators(*asked):
        return [each.card.name for each in cariesight.models(asked) if each.card.role == "locator"]

    whole = written("whole", *bundled.card.classes)
    xrays = written("xrays", "panoramic", "intraoral")
    assert locators(xrays) == ["locator", "xrays"]
    assert locators(xrays, whole) == ["whole", "xrays"]
    registry.install(Bundle.open(xrays))
    assert locators(whole) == ["whole"]
