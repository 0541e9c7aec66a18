import math
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import cariesight
from cariesight.core.errors import UsageError
from cariesight.nets.contract import Candidates
from cariesight.nets.heads import PupilHead
from cariesight.training.plan import Plan
from cariesight.training.recipe import load_recipe
from cariesight.training.teachers import Teachers
from tests.nets.test_contract import batch_of

CELLS = np.array([[x, y, x + 8, y + 8] for y in (0, 8) for x in (0, 8, 16)], np.float32)


def teacher(classes, gains):
    """Its boxes are its cells and its scores their brightness, so a flip should change nothing."""

    def forward(images):
        means = images.reshape(len(images), 2, 8, 3, 8).mean(axis=(2, 4)).reshape(-1, 6, 1)
        return np.tile(CELLS, (len(images), 1, 1)), means * np.float32(gains)

    model = SimpleNamespace(forward=forward, card=SimpleNamespace(classes=classes))
    return SimpleNamespace(load=lambda threads: model)


@pytest.mark.parametrize(("across", "down"), [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_the_opinion_is_the_mean_by_class_name_under_any_flip(across, down):
    recipe = load_recipe("default").changed({"flip_across": across, "flip_down": down})
    panel = teacher(("a", "b"), (1, 0)), teacher(("B", "c", "a"), (0.2, 1, 0.6))
    levels = np.arange(1, 7, dtype=np.float32) / 10
    images = np.kron(levels.reshape(1, 1, 2, 3), np.ones((8, 8), np.float32))
    boxes, scores = Teachers(panel, ("a", "b"), recipe).opinion(images, np.random.default_rng(0))
    assert boxes[0].numpy() == pytest.approx(CELLS)
    assert scores[0].numpy() == pytest.approx(levels[:, None] * (0.8, 0.1))


def test_the_pupils_losses_equal_values_worked_by_hand():
    head = PupilHead(4, 1, 8, 0.2, 1)
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)  # Scores of one half, and boxes of 32 around each cell.
    batch = batch_of(0)
    boxes = torch.tensor([[[-12.0, -12, 4, 20], [0, 0, 1, 1]]])
    batch.taught = Candidates(boxes, torch.tensor([[[1.0], [0.1]]]))
    losses = head.losses([torch.zeros(1, 4, 1, 2)], batch)
    assert losses["taught_score"].item() == pytest.approx(4 * 1.1 * math.log(2) / 1.01)
    assert losses["taught_box"].item() == pytest.approx(0.5)


def test_an_experiment_takes_no_teachers(tmp_path):
    plan = Plan(data="labels.json", recipes=["default"], settings={"teachers": ["a"]})
    with pytest.raises(UsageError, match="no teachers"):
        plan.arms(tmp_path)


def test_a_pupil_trains_and_owes_its_teachers_credits(labels, tiny, tmp_path):
    settings = tiny | {"steps": 2}
    first = cariesight.train("default", labels, tmp_path / "a", settings=settings, credits=["Ann"])
    taught = settings | {"teachers": str(first.folder)}
    pupil = cariesight.train("default", labels, tmp_path / "b", settings=taught).card
    assert "Ann" in pupil.credits
    assert pupil.parameters == first.card.parameters
    assert tmp_path.name not in pupil.command

    settled = load_recipe(str(tmp_path / "b" / "recipe.toml"))
    for changes, classes, cause in [
        ({"span": 256}, pupil.classes, "needs a pupil with span=128"),
        ({"min_share": [0.1, 0.1]}, pupil.classes, "needs a pupil with min_share"),
        ({"kind": "photo"}, pupil.classes, "another kind"),
        ({"strides": [16, 32]}, pupil.classes, "other strides"),
        ({}, ("implant",), "does not know implant"),
    ]:
        with pytest.raises(UsageError, match=cause):
            Teachers.of(settled.changed(changes), classes)
