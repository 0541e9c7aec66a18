import json
import shutil

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import cariesight
from cariesight.core import boxes
from cariesight.core.errors import InputError, UsageError
from cariesight.imaging.prepare import Scene
from cariesight.training import footprint, loop, measuring, run
from cariesight.training.checkpoint import Checkpoint
from cariesight.training.monitor import Monitor


@pytest.fixture(scope="module")
def bundle(labels, tiny, tmp_path_factory):
    return cariesight.train("default", labels, tmp_path_factory.mktemp("run"), settings=tiny)


def checkpoint_of(folder):
    return Checkpoint.read(folder / "checkpoint.safetensors")


def test_the_run_ends_with_a_model_that_detect_takes(bundle, study, cli):
    outcome = cli("detect", study / "images" / "p001-left.jpg", "--model", bundle.folder, "--json")
    result = json.loads(outcome.out)
    assert (result["status"], result["kind"]) == ("analysed", "intraoral")
    assert result["models"] == ["locator@1", "default@1"]


def test_the_card_tells_how_it_was_made_and_names_no_folder(bundle, study):
    card = bundle.card
    assert "validation images" in card.thresholds_from
    assert {measured.split for measured in card.measurements} == {"validation"}
    assert card.command.startswith("cariesight train default --data labels.json")
    assert card.exclusive == ("enamel", "dentine")
    assert set(card.calibration) == set(card.classes)
    assert "Synthetic" in card.credits[0]
    assert study.name not in card.model_dump_json()


def test_curves_are_logged_and_no_pixels_are_left(bundle):
    curves = EventAccumulator(str(bundle.folder / "curves")).Reload()
    assert [point.step for point in curves.Scalars("validation/mean_ap")] == [2, 4, 6, 8]
    assert curves.Scalars("loss/score")
    assert not list(bundle.folder.glob("*.tmp"))


def test_an_interrupted_run_ends_as_if_it_had_not_been(bundle, labels, tiny, tmp_path, monkeypatch):
    steps = []

    def stepped(self, progress, done, figures):
        steps.append(progress.step)
        if len(steps) == 5:
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "stepped", stepped)
    with pytest.raises(KeyboardInterrupt):
        cariesight.train("default", labels, tmp_path, settings=tiny)
    resumed = cariesight.train("default", labels, tmp_path, settings=tiny)

    assert steps == [1, 2, 3, 4, 5, 5, 6, 7, 8]
    whole, pieced = checkpoint_of(bundle.folder), checkpoint_of(tmp_path)
    torch.testing.assert_close(dict(pieced.groups), dict(whole.groups))
    assert pieced.progress.best_score == whole.progress.best_score
    assert resumed.card.thresholds == bundle.card.thresholds


def test_plateaus_and_early_stopping_resume_too(labels, tiny, tmp_path, monkeypatch):
    settings = {key: value for key, value in tiny.items() if key != "validations"}
    settings |= {"steps": None, "epochs": 9, "batch": 10, "optimizer": "sgd"}
    settings |= {"schedule": "plateau", "plateau_patience": 1, "patience": 2}
    monkeypatch.setattr(measuring, "mean_ap", lambda *_: 0.5)
    rates = {}

    def stepped(self, progress, done, figures):
        seen = progress.step in rates
        rates[progress.step] = figures["learning_rate"]
        if progress.step == 5 and not seen:
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "stepped", stepped)
    with pytest.raises(KeyboardInterrupt):
        cariesight.train("default", labels, tmp_path, settings=settings)
    cariesight.train("default", labels, tmp_path, settings=settings)
    assert list(rates.values())[1:] == pytest.approx([1e-3] * 3 + [1e-4] * 2)
    assert "momentum_buffer" in checkpoint_of(tmp_path).groups["optimizer/0"]


def test_a_checkpoint_from_before_a_key_existed_resumes(bundle, labels, tiny, tmp_path):
    checkpoint = checkpoint_of(bundle.folder)
    for key in ("optimizer", "region", "masks", "margin_down"):
        del checkpoint.identity[key]
    checkpoint.identity["validations"] = 8
    checkpoint.write(tmp_path / "checkpoint.safetensors")
    with pytest.raises(UsageError, match="other optimizer"):
        cariesight.train("default", labels, tmp_path, settings=tiny | {"optimizer": "sgd"})
    with pytest.raises(UsageError, match="other margin_down"):
        cariesight.train("default", labels, tmp_path, settings=tiny | {"margin_down": 0})
    cariesight.train("default", labels, tmp_path, settings=tiny | {"steps": 9, "margin_down": 0.05})
    assert checkpoint_of(tmp_path).progress.step == 9


def test_a_budget_cut_short_still_exports_trained_weights(labels, tiny, tmp_path, monkeypatch):
    settings = tiny | {"validations": 1}
    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    with monkeypatch.context() as patched:
        patched.setattr(Monitor, "stepped", lambda self, progress, *_: 1 / (progress.step != 2))
        with pytest.raises(ZeroDivisionError):
            cariesight.train("default", labels, tmp_path, settings=settings)
    cariesight.train("default", labels, tmp_path, settings=settings | {"steps": 1})
    progress = checkpoint_of(tmp_path).progress
    assert progress.best_step == progress.step == 2


@pytest.mark.parametrize("backbone", ["nothing", "resnet18.no_tag", "vit_tiny_patch16_224"])
def test_an_unusable_backbone_is_named(labels, tiny, tmp_path, backbone):
    with pytest.raises(UsageError, match=backbone):
        cariesight.train("default", labels, tmp_path, settings=tiny | {"backbone": backbone})


def test_another_run_is_never_overwritten(bundle, labels, tiny, tmp_path):
    with pytest.raises(UsageError, match="other seed"):
        cariesight.train("default", labels, bundle.folder, settings=tiny | {"seed": 1})
    shutil.copy(bundle.folder / "card.json", tmp_path)
    with pytest.raises(UsageError, match="already holds a model"):
        cariesight.train("default", labels, tmp_path, settings=tiny)


def test_a_time_budget_ends_the_run_in_mixed_precision_too(labels, tiny, tmp_path, cli):
    settings = {key: value for key, value in tiny.items() if key != "steps"}
    settings |= {"precision": "bf16-mixed", "ious": "[0.4]"}
    changes = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    outcome = cli(
        "train", "default", "--data", labels, "--out", tmp_path, "--minutes", 0.02, *changes
    )
    assert outcome.status == 0
    assert "VOC at IoU 0.4" in outcome.out
    assert checkpoint_of(tmp_path).progress.seconds >= 0.6


def test_a_run_can_start_from_a_bundled_model(labels, tiny, tmp_path):
    settings = tiny | {"start_from": "panoramic-caries", "steps": 1}
    card = cariesight.train("default", labels, tmp_path, settings=settings).card
    assert any("disproje" in credit for credit in card.credits)


def test_a_leak_is_refused(labels, tiny, tmp_path):
    with pytest.raises(InputError, match="overlap"):
        cariesight.train("default", labels, tmp_path, val=labels, settings=tiny)


@pytest.mark.skipif(torch.cuda.is_available(), reason="a GPU reports its own want of memory")
def test_a_step_too_large_for_memory_shrinks_under_minutes_and_is_otherwise_refused(
    labels, tmp_path, monkeypatch, caplog
):
    settings = {"pretrained": False, "patch": "whole", "span": 1024}
    monkeypatch.setattr(footprint, "_memory", lambda: 2e7)
    with pytest.raises(UsageError, match="--set batch=2 --set span=") as refusal:
        cariesight.train("default", labels, tmp_path, settings=settings | {"steps": 1})
    card = cariesight.train("default", labels, tmp_path, settings=settings, minutes=0.001).card
    assert f"span={card.preparation.span}." in str(refusal.value)
    assert f"batch=2 and span={card.preparation.span} instead" in caplog.text

    monkeypatch.undo()
    more = {"steps": checkpoint_of(tmp_path).progress.step + 1}
    resumed = cariesight.train("default", labels, tmp_path, settings=settings | more)
    assert resumed.card.preparation == card.preparation
    assert "batch = 2\n" in (tmp_path / "recipe.toml").read_text(encoding="utf-8")


def test_an_object_outside_the_view_is_not_taught(labels, tiny, tmp_path, monkeypatch):
    def stop(views, *_):
        inside = [boxes.hold(np.array([0, 0, *v.size]), v.findings.boxes[:, :2]) for v in views]
        assert np.concatenate(inside).all()
        raise KeyboardInterrupt

    monkeypatch.setattr(Scene, "window", lambda self, *_: np.array(self.frame) / 2)
    monkeypatch.setattr(run, "Batches", stop)
    with pytest.raises(KeyboardInterrupt):
        cariesight.train("default", labels, tmp_path, settings=tiny | {"kind": "intraoral"})
