import csv
import filecmp
import json
import statistics
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

import cariesight
from cariesight.core.findings import Findings
from cariesight.evaluation.folds import Fold, score_folds
from cariesight.evaluation.matching import Protocol, match
from cariesight.labels.reading import read_labels
from cariesight.reports.experiment import differences_table
from cariesight.training import trial
from cariesight.training.plan import load_plan

EXPERIMENTS = Path(__file__).parents[2] / "experiments"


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


def test_paired_differences_go_by_class_name_and_say_when_they_hold_zero():
    def scored(classes, hits):
        lesion = Findings(np.array([[0.0, 0, 9, 9]]), np.array([classes.index("caries")]), classes)
        found = [lesion] * hits + [Findings.empty(classes)] * (40 - hits)
        table = match([lesion] * 40, found, Protocol())
        return score_folds([Fold(table, {}, list(map(str, range(40))))], resamples=200, seed=0)

    baseline = scored(("caries",), 20)
    differences = {
        (name, label): row
        for name, hits in (("close", 21), ("far", 28))
        for label, row in scored(("normal", "caries"), hits).minus(baseline).items()
    }
    assert list(differences) == [("close", "caries"), ("far", "caries")]
    fnr = differences["far", "caries"]["fnr"]
    # Unpaired, this interval would reach past zero.
    assert fnr.low < fnr.value == pytest.approx(-0.2)
    assert fnr.high < -0.05
    table = differences_table(differences, {"fnr": "FNR"}, "base", "test", [])
    assert (table.bold, "holds zero for close (caries: FNR)." in table.footnote) == ({(1, 2)}, True)


def write_plan(study, tiny, text):
    settings = "\n".join(f"{key} = {json.dumps(value)}" for key, value in tiny.items())
    head = 'data = "readers/labels.json"\nfolds = 3\nrun_folds = [1]\nbootstrap = 50\n'
    plan = study / "named.toml"
    plan.write_text(f'{head}{text}\n[settings]\nkind = "intraoral"\n{settings}')
    return plan


def rows_of(table):
    return [dict(zip(table.header, row, strict=True)) for row in table.rows]


def test_named_arms_train_apart_and_share_their_first_phase(study, tiny, tmp_path, cli):
    two_phases = 'recipe = "default", region_recipe = "region-proi", region = '
    two_phases += "{ steps = 2, batch = 2, width = 8, span = 64, patch = 64, validations = 1 }"
    plan = write_plan(
        study,
        tiny | {"steps": 2, "validations": 1},
        f'protocol = "coco"\nbaseline = "all"\n[arms]\nall = {{ {two_phases} }}\n'
        f'"one class" = {{ {two_phases}, classes = "dentine=dentine,*=drop" }}',
    )
    assert cli("experiment", plan, "--out", tmp_path, "--arm", "all").status == 0
    assert [path.name for path in tmp_path.glob("*/*")] == ["all"]
    assert not (tmp_path / "report.html").exists()

    done = cariesight.experiment(plan, tmp_path)
    first, second = (tmp_path / "runs" / name / "fold-1" for name in ("all", "one_class"))
    assert filecmp.cmp(*(run / "region/checkpoint.safetensors" for run in (first, second)), False)
    assert [row["Steps"] for row in rows_of(done.tables["cost"])] == [4, 4]
    assert [row[:2] for row in done.tables["test-differences"].rows] == [["one class", "dentine"]]
    (row,) = (row for row in rows_of(done.tables["test"]) if row["Arm"] == "one class")
    found = second / "predictions-test.json"
    tested = {Path(image["file_name"]).name for image in json.loads(found.read_text())["images"]}
    truth = read_labels(study / "readers/labels.json")
    truth = truth.with_cases(case for case in truth.cases if Path(case.name).name in tested)
    alone = cariesight.evaluate(truth, found, protocol="coco", threshold=second, bootstrap=0)
    counts = astuple(alone.assessment.scores.counts["dentine"])
    assert (row["TP"] + row["FN"], row["TP"], row["FP"]) == counts
    assert row["AP50"].value == pytest.approx(alone.classes["dentine"]["ap50"].value)


def test_regions_get_the_region_table_and_an_older_record_still_opens(study, tiny, tmp_path):
    settings = tiny | {"steps": 2, "validations": 1, "width": 8, "span": 64}
    plan = write_plan(study, settings, 'recipes = ["region-proi"]\nmargin = 0.1')
    done = cariesight.experiment(plan, tmp_path)
    assert list(done.tables) == ["train", "test", "cost"]
    run = tmp_path / "runs/region-proi/fold-1"
    files = study / "readers/labels.json", run / "predictions-train.json"
    alone = cariesight.evaluate(*files, protocol="region", bootstrap=0).scores
    own = done.regions["train"]["region-proi"]
    assert own.best == alone.best > 0
    assert own.images == alone.images - alone.without_region

    record = json.loads((run / "trial.json").read_text())
    del record["effort"], record["task"][0]["mosaic"]
    (run / "trial.json").write_text(json.dumps(record))
    assert cariesight.experiment(plan, tmp_path).arms[0].steps is None
    write_plan(study, settings | {"mosaic": 0.5}, 'recipes = ["region-proi"]')
    with pytest.raises(cariesight.UsageError, match="other mosaic"):
        cariesight.experiment(plan, tmp_path)


def test_a_plan_that_never_trained_can_be_mended_and_unlearnt_masks_cost_nothing(
    study, tiny, tmp_path
):
    narrow = {"backbone": "test_resnet", "width": 8, "hidden": 8, "proposals": 8, "samples": 8}
    settings = tiny | narrow | {"steps": 1, "validations": 1, "widen": [1.1, 1.1]}
    arms = 'recipes = ["cascade-r50"]\n[vary]\nmasks = [true, false]'
    plan = write_plan(study, settings | {"backbone": "misspelt"}, arms)
    with pytest.raises(cariesight.UsageError, match="misspelt"):
        cariesight.experiment(plan, tmp_path)
    asked, plain = cariesight.experiment(write_plan(study, settings, arms), tmp_path).arms
    assert (asked.parameters, asked.gflops) == (plain.parameters, plain.gflops)


@pytest.mark.parametrize("file", sorted(EXPERIMENTS.glob("*.toml")), ids=lambda file: file.stem)
def test_each_experiment_file_has_arms_that_differ(file):
    arms = load_plan(file).arms(EXPERIMENTS)
    assert len({repr((arm.recipe, arm.class_map)) for arm in arms}) == len(arms) > 1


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
    "line",
    [
        "fold = 3",
        "run_folds = [6]",
        "[vary]\nrate = [1]",
        "[vary]\nseed = [1, 1]",
        'baseline = "other"',
        "margin = 0.1",
        '[arms.".."]\nrecipe = "default"',
        '[arms.b]\nrecipe = "region-proi"',
        '[arms.b]\nrecipe = "default"\nrate = 1',
        '[arms.b]\nrecipe = "default"\nclasses = "x=drop-image"',
    ],
)
def test_a_wrong_plan_fails_before_any_training(tmp_path, cli, line):
    (tmp_path / "plan.toml").write_text(f'data = "absent.json"\nrecipes = ["default"]\n{line}')
    assert cli("experiment", tmp_path / "plan.toml", "--out", tmp_path / "out").status == 2
    assert not (tmp_path / "out").exists()
