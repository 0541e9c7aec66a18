import json
from pathlib import Path

import numpy as np
import pytest

from cariesight.core.case import Case
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Scene
from cariesight.training.networks import parameters_of
from cariesight.training.recipe import Recipe, built_in_names, load_recipe
from cariesight.training.survey import Example, settle

FRAME = (0, 0, 2000, 1000)


@pytest.mark.parametrize("name", built_in_names())
def test_a_recipe_survives_its_own_file(name, tmp_path):
    recipe = load_recipe(name).changed({"description": 'a "é" \\'})
    (tmp_path / "copy.toml").write_text(recipe.to_toml(), encoding="utf-8-sig")
    assert load_recipe(str(tmp_path / "copy.toml")) == recipe


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"lr": 1}, "lr: no such key"),
        ({"minutes": 0}, "minutes"),
        ({"patch": 100}, "patch"),
        ({"strides": [8, 32]}, "twice"),
    ],
)
def test_a_wrong_setting_is_named(change, named):
    with pytest.raises(UsageError, match=named):
        load_recipe("default").changed(change)


def test_a_new_budget_replaces_the_old():
    assert load_recipe("locator").changed({"minutes": 1}).steps is None
    assert load_recipe("default").changed({"steps": 5}).minutes is None


def test_the_manual_explains_every_key():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    assert [key for key in Recipe.model_fields if f"`{key}`" not in manual] == []


def test_recipes_lists_names_and_sizes(cli):
    rows = [json.loads(line) for line in cli("recipes", "--json").out.splitlines()]
    sizes = {row["name"]: row["parameters"] for row in rows}
    for card in map(json.loads, cli("models", "--json").out.splitlines()):
        assert sizes[card["name"]] == card["parameters"]


@pytest.mark.parametrize(
    ("name", "millions"),
    [
        ("region-proi", 3.43),
        ("cascade-r50", 75.42),
        ("cascade-x50", 75.12),
        ("cascade-r101", 94.41),
        ("cascade-x101", 94.27),
        ("cascade-r101-proi-aux", 97.84),
    ],
)
def test_sizes_are_the_panoramic_papers(name, millions):
    assert parameters_of(load_recipe(name), 1) == pytest.approx(millions * 1e6, rel=0.025)


def test_either_way_of_cropping_adds_the_region_model_once():
    recipe = load_recipe("cascade-r101-proi-aux")
    parts = sum(parameters_of(load_recipe(name), 1) for name in ("cascade-r101", "region-proi"))
    assert parameters_of(recipe, 1) == parts
    assert parameters_of(recipe.changed({"crop_features": True}), 1) == parts


def example(side, left=900.0, kind="panoramic"):
    truth = Findings(np.array([[left, 450, left + side, 450 + side]]), np.array([0]), ("caries",))
    return Example(Case("a", {"truth": truth}), Scene(FRAME, (400, 300, 1600, 700)), kind, True)


def test_smaller_lesions_get_a_finer_scale_but_no_more_pixels_than_exist():
    spans = [settle(load_recipe("default"), [example(side)]).span for side in (80, 40, 2)]
    assert spans[1] == pytest.approx(2 * spans[0], abs=32)
    assert spans[2] == pytest.approx(1200, abs=16)


def test_labels_away_from_the_teeth_turn_the_crop_off():
    assert settle(load_recipe("default"), [example(40)]).min_share != (1, 1)
    assert settle(load_recipe("default"), [example(40, left=20)]).min_share == (1, 1)


def test_mixed_kinds_are_not_guessed_at():
    with pytest.raises(UsageError, match="kind="):
        settle(load_recipe("default"), [example(40), example(40, kind="photo")])
