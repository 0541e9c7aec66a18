import json

import PIL.Image
import pytest

import cariesight
from cariesight.core.case import Case, LabelSet
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle


@pytest.fixture
def smaller(tmp_path):
    """The bundled detector at another scale."""
    bundle = find_bundle("panoramic-caries")
    preparation = bundle.card.preparation.model_copy(update={"span": 640})
    card = bundle.card.model_copy(update={"name": "smaller", "preparation": preparation})
    return Bundle.write(tmp_path / "smaller", card, bundle.graph()).folder


def test_an_ensemble_is_a_bundle_like_any_other(smaller, tmp_path, cli):
    assert cli("ensemble", "panoramic-caries", smaller, "--out", tmp_path / "both").status == 0
    assert cli("models", "add", tmp_path / "both").status == 0
    PIL.Image.fromarray(draw_panoramic(1).image.pixels).save(tmp_path / "a.png")
    done = cli("detect", tmp_path / "a.png", "--json", "--out", tmp_path / "results", "--explain")
    result = json.loads(done.out)
    assert "both@1" in result["models"]
    alone = [cariesight.detect(tmp_path / "a.png", models=m) for m in ("panoramic-caries", smaller)]
    best = result["findings"][0]["score"]
    assert 0.5 < best <= max(one.findings[0].score for one in alone)


def test_validation_images_choose_its_thresholds(smaller, tmp_path):
    cases = []
    for seed in range(3):
        drawn, path = draw_panoramic(seed), tmp_path / f"{seed}.png"
        PIL.Image.fromarray(drawn.image.pixels).save(path)
        cases.append(Case(path.name, {"truth": drawn.findings}, path, drawn.image.size))
    labels = LabelSet(drawn.findings.classes, tuple(cases))
    card = cariesight.ensemble(["panoramic-caries", smaller], tmp_path / "both", val=labels).card
    assert card.thresholds_from.endswith("on 3 validation images")
    assert card.measurements[0].classes["restoration"].ap.value > 0.3


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        (["panoramic-caries"], "two or more"),
        (["panoramic-caries"] * 2, "all different"),
        (["panoramic-caries", "photo-caries"], "same kind"),
        (["panoramic-caries", "locator"], "same kind"),
    ],
)
def test_models_that_do_not_go_together_are_refused(models, cause, tmp_path, cli):
    refused = cli("ensemble", *models, "--out", tmp_path / "out")
    assert (refused.status, cause in refused.err) == (2, True)
    assert not (tmp_path / "out").exists()
