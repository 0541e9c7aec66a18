import json
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cariesight
from cariesight.training.plan import gate_kind, load_plan
from tests.evaluation.files import write_coco
from tests.evaluation.scenes import SIZE

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
PLAN = """
data = "train.json"
consensus = "test.json"
recipes = ["mouth-yolov3"]
models = ["locator"]
folds = 3
run_folds = [1, 2]
bootstrap = 50
groups = { odd = ["test-1.png", "test-3.*"] }
[settings]
backbone = "mobilenetv4_conv_small.e2400_r224_in1k"
pretrained = false
width = 8
span = 64
patch = 64
steps = 2
batch = 2
validations = 1
widen = [1.5, 2]
"""


def write_photos(folder, name, count):
    """Blotches, of which every other is labelled as a mouth."""
    random = np.random.default_rng(count)
    images = {f"{name}-{n}.png": [("mouth", (60, 60, 140, 100))][n % 2 :] for n in range(count)}
    for file in images:
        Image.fromarray(random.integers(256, size=(8, 8, 3), dtype=np.uint8)).resize(SIZE).save(
            folder / file
        )
    return write_coco(folder / f"{name}.json", images, ("mouth",))


def test_gates_get_the_gates_tables_against_widened_truth(tmp_path):
    write_photos(tmp_path, "train", 18)
    test = write_photos(tmp_path, "test", 6)
    (tmp_path / "plan.toml").write_text(PLAN)
    done = cariesight.experiment(tmp_path / "plan.toml", tmp_path / "out")

    assert sum(astuple(done.gates["test"]["mouth-yolov3"].confusion)) == 12
    rows = done.gates["consensus"]
    assert list(rows) == ["mouth-yolov3, fold 1", "mouth-yolov3, fold 2", "locator (existing)"]
    assert [one.groups["odd"].spreads["anomaly_score"].count for one in rows.values()] == [2] * 3
    assert (tmp_path / "out" / "roc.png").exists()

    wide = json.loads(test.read_text())
    for annotation in wide["annotations"]:
        annotation["bbox"] = [40, 40, 120, 80]
    test.write_text(json.dumps(wide))
    run = tmp_path / "out" / "runs" / "mouth-yolov3" / "fold-2"
    found = run / "predictions-consensus.json"
    alone = cariesight.evaluate(test, found, protocol="gate", threshold=run, bootstrap=50).scores
    assert alone.confusion == rows["mouth-yolov3, fold 2"].confusion
    assert alone.spreads["giou"] == rows["mouth-yolov3, fold 2"].spreads["giou"]


@pytest.mark.parametrize("name", ["mouth-gate.toml", "mouth-gate-small.toml"])
def test_the_papers_experiment_has_eight_gates(name):
    arms = load_plan(EXPERIMENTS / name).arms(EXPERIMENTS)
    settings = {(arm.recipe.lambda_conf, arm.recipe.class_term, arm.recipe.widen) for arm in arms}
    assert (len(settings), gate_kind(arms)) == (8, "photo")


@pytest.mark.parametrize(
    ("old", "new"),
    [("mouth-yolov3", "default"), ("locator", "panoramic-caries"), ('consensus = "test.json"', "")],
)
def test_models_that_cannot_be_scored_fail_before_any_training(tmp_path, old, new):
    (tmp_path / "plan.toml").write_text(PLAN.replace(old, new))
    with pytest.raises(cariesight.UsageError, match=r"locator|consensus"):
        cariesight.experiment(tmp_path / "plan.toml", tmp_path / "out")
