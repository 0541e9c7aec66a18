import csv
import json
import statistics

import numpy as np
import pytest

import cariesight
from cariesight.core.findings import Findings
from cariesight.evaluation.folds import Fold, score_folds
from cariesight.evaluation.matching import Protocol, match
from cariesight.training import trial


def test_means_and_deviations_over_folds_by_hand():
    lesion = Findings(np.array([[0.0, 0, 9, 9]]), np.array([0]), ("caries",))
    nothing = Findings.empty(("caries",))
    folds = [
        Fold(match([lesion] * 4, [lesion] * hits + [nothing] * (4 - hits), Protocol()), {}, "abcd")
        for hits in (1, 3)
    ]
    scores = score_folds(folds, resamples=200, seed=0)
    fnr = scores.means["caries"]["fnr"]
    assert fnr.low < fnr.value == 0.5 < fnr.high
    assert scores.deviations[None]["fnr"].value == pytest.approx(statistics.stdev([0.75, 0.25]))


def test_an_experiment_runs_resumes_and_agrees_with_evaluate(
    study, tiny, tmp_path, monkeypatch, cli
):
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in tiny.items())
    plan, consensus = study / "plan.toml", study / "shouted.json"
    document = json.loads((study / "consensus.json").read_text())
    for category in document["categories"]:
        category["name"] = category["name"].upper()
    consensus.write_text(json.dumps(document))
    plan.write_text(
        'data = "readers/labels.json"\nconsensus = "shouted.json"\npatients = "{patient}-*"\n'
        f'recipes = ["default"]\nfolds = 3\nrun_folds = [2]\n[settings]\n{settings}\n'
        "[vary]\nwidth = [8, 16]\n"
    )
    narrow, wide = cariesight.experiment(plan, tmp_path).arms
    assert (narrow.name, wide.name) == ("default width=8", "default width=16")
    assert narrow.parameters < wide.parameters
    assert 0 < narrow.gflops < wide.gflops

    run = tmp_path / "runs" / "default_width=8" / "fold-2"
    files = consensus, run / "predictions-consensus.json"
    evaluated = json.loads(cli("evaluate", *files, "--json", "--threshold", run).out)["mean"]
    for metric, estimate in narrow.scores["consensus"].means[None].items():
        assert estimate.value == pytest.approx(evaluated[metric]["value"])

    monkeypatch.delattr(trial, "run")
    outcome = cli("experiment", plan, "--out", tmp_path)
    assert (outcome.status, "the unit is the patient" in outcome.out) == (0, True)
    with (tmp_path / "test.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 2 * 4


@pytest.mark.parametrize(
    "line", ["fold = 3", "run_folds = [6]", "[vary]\nrate = [1]", "[vary]\nseed = [1, 1]"]
)
def test_a_wrong_plan_fails_before_any_training(tmp_path, cli, line):
    (tmp_path / "plan.toml").write_text(f'data = "absent.json"\nrecipes = ["default"]\n{line}')
    assert cli("experiment", tmp_path / "plan.toml", "--out", tmp_path / "out").status == 2
    assert not (tmp_path / "out").exists()
