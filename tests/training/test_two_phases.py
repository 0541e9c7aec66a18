import json
import shutil

import numpy as np
import pytest

import cariesight
from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.datasets.class_maps import ClassMap
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.training.data import as_taught
from cariesight.training.monitor import Monitor
from cariesight.training.networks import parameters_of
from cariesight.training.plan import Plan
from cariesight.training.recipe import load_recipe
from cariesight.training.region import detector_phase, given_region, region_phase


@pytest.fixture(scope="module")
def settings(tiny):
    region = {"steps": 2, "batch": 2, "span": 64, "patch": 64, "validations": 2}
    changes = {f"region.{key}": value for key, value in region.items()}
    return tiny | changes | {"region_recipe": "locator", "steps": 2, "patch": "whole"}


@pytest.fixture(scope="module")
def interrupted(labels, settings, tmp_path_factory):
    """A run that was stopped once in each phase, and the steps that it took."""
    out, steps = tmp_path_factory.mktemp("run"), []

    def stepped(self, progress, done, figures):
        steps.append(progress.step)
        if len(steps) in (2, 5):
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Monitor, "stepped", stepped)
        for _ in range(2):
            with pytest.raises(KeyboardInterrupt):
                cariesight.train("default", labels, out, settings=settings)
        return cariesight.train("default", labels, out, settings=settings), steps


def test_either_phase_resumes(interrupted):
    assert interrupted[1] == [1, 2, 2, 1, 2, 2]


def test_the_bundle_carries_its_region_model(interrupted, study, tmp_path, cli):
    bundle, _ = interrupted
    card, region = bundle.card, Bundle.open(bundle.folder / "region").card
    assert card.stage == region
    assert (region.role, region.kind, region.classes) == ("locator", "intraoral", ("region",))
    assert region.preparation.channels == card.preparation.channels == 1
    assert card.preparation.min_share == (0, 0)

    for name in ("card.json", *(weights.file for weights in card.all_weights)):
        shutil.copy(bundle.folder / name, tmp_path)
    outcome = cli("detect", study / "images" / "p001-left.jpg", "--model", tmp_path, "--json")
    assert json.loads(outcome.out)["status"] == "analysed"


def test_a_trained_region_replaces_phase_1_and_no_truth_is_cropped(
    interrupted, labels, tiny, tmp_path
):
    region = interrupted[0].folder / "region"
    lent = load_recipe("default").changed({"region_recipe": str(region.parent)})
    assert given_region(lent).card == Bundle.open(region).card
    short = tiny | {"steps": 1}
    plain = cariesight.train("default", labels, tmp_path / "plain", settings=short).card
    card = cariesight.train(
        "default", labels, tmp_path / "two", settings=short | {"region_recipe": str(region)}
    ).card
    assert card.stage == Bundle.open(region).card
    assert not (tmp_path / "two" / "region").exists()
    assert region.parent.name not in card.command
    assert card.parameters == plain.parameters + card.stage.parameters
    truths = [[of.truths for of in one.measurements[0].classes.values()] for one in (card, plain)]
    assert truths[0] == truths[1]


def test_a_lent_region_keeps_its_own_recipe_and_a_detector_is_none(interrupted):
    lent = load_recipe("default").changed({"region_recipe": str(interrupted[0].folder)})
    assert parameters_of(lent.changed({"channels": 1}), 3) == interrupted[0].card.parameters
    with pytest.raises(UsageError, match="is a detector"):
        given_region(lent.changed({"region_recipe": str(find_bundle("photo-caries").folder)}))


def test_a_folder_with_a_recipes_name_does_not_replace_phase_1(interrupted, tmp_path, monkeypatch):
    shutil.copytree(interrupted[0].folder / "region", tmp_path / "region-proi")
    monkeypatch.chdir(tmp_path)
    settings = {"region_recipe": "region-proi"}
    (arm,) = Plan(data="", recipes=["default"], settings=settings).arms(tmp_path)
    assert given_region(arm.recipe) is None
    assert given_region(arm.recipe.changed({"region_recipe": "./region-proi"}))


def test_the_phases_share_minutes_but_not_steps():
    recipe = load_recipe("default").changed({"region_recipe": "locator", "region_share": 0.2})
    assert (region_phase(recipe).minutes, region_phase(recipe).steps) == (3, None)
    assert detector_phase(recipe).minutes == 12
    counted = recipe.changed({"steps": 5})
    assert region_phase(counted).steps == load_recipe("locator").steps
    assert region_phase(counted.changed({"region": {"steps": 7}})).steps == 7


def test_changes_to_the_region_survive_the_file_and_are_checked(labels, settings, tmp_path):
    recipe = load_recipe("default").changed(settings)
    (tmp_path / "a.toml").write_text(recipe.to_toml(), encoding="utf-8")
    assert load_recipe(str(tmp_path / "a.toml")) == recipe
    with pytest.raises(UsageError, match="lr: no such key"):
        cariesight.train("default", labels, tmp_path, settings=settings | {"region.lr": 1})
    with pytest.raises(UsageError, match="there is none"):
        cariesight.train("default", labels, tmp_path, settings={"region.steps": 1})


def test_the_hull_holds_boxes_that_a_class_map_dropped():
    classes, marks = ("caries", "crown"), np.array([[10.0, 20, 30, 40], [50, 10, 70, 30]])
    both = Findings(marks, np.array([0, 1]), classes)
    readings = [both, both.select(np.array([1])), Findings.empty(classes)]
    cases = tuple(Case(str(i), {"reader": found}) for i, found in enumerate(readings))
    mapped = ClassMap.parse("crown=drop").apply(LabelSet(classes, cases))

    taught = as_taught(mapped, load_recipe("default").changed({"hull": True, "widen": [2, 1]}))
    hulls = [case.findings.boxes.tolist() for case in taught.cases]
    assert hulls == [[[-20, 10, 100, 40]], [[40, 10, 80, 30]], []]
