"""Cross-validate recipes and settings, as one TOML file describes them."""

import logging
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.datasets.splits import folds
from cariesight.evaluation.folds import Fold, FoldScores, score_folds
from cariesight.evaluation.gate import require_members
from cariesight.evaluation.matching import Protocol, match
from cariesight.reports.experiment import (
    ArmSummary,
    Gates,
    cost_table,
    experiment_tables,
    gate_experiment_tables,
    write_experiment,
)
from cariesight.reports.tables import Table
from cariesight.training.data import divide, readable, widened
from cariesight.training.plan import Plan, gate_kind, load_plan
from cariesight.workflows.experiment_runs import Run, existing_gates, gate_rows
from cariesight.workflows.extras import require_train_extra
from cariesight.workflows.loading import load_labels

log = logging.getLogger("cariesight")


@dataclass(frozen=True, slots=True)
class Experiment:
    arms: list[ArmSummary]
    tables: dict[str, Table]
    """By file name: the means and the classes for each set that was scored, and the costs."""
    gates: Gates
    """Where the arms are gates: their scores on "test" and "consensus", by the name of the row."""


def experiment(
    file: str | os.PathLike[str], out: str | os.PathLike[str], *, show_progress: bool = False
) -> Experiment:
    """Train every arm on every fold under `out`, and write the tables. Called again, it resumes."""
    file, out = Path(file), Path(out)
    plan = load_plan(file)
    arms = plan.arms(file.parent)
    kind = gate_kind(arms)
    if not kind and (plan.models or plan.groups):
        raise UsageError(f"{file}: models and groups need arms that are locators of one kind.")
    models = existing_gates(plan.models, file.parent, kind) if kind else {}
    require_train_extra()
    from cariesight.training.trial import run_trial

    labels = _load(plan, file.parent, plan.data)
    consensus = _load(plan, file.parent, plan.consensus) if plan.consensus else None
    held_out = {"consensus": consensus} if consensus else {}
    require_members(plan.groups, labels.cases + (consensus.cases if consensus else ()))
    splits = folds(labels, plan.folds, plan.seed, consensus=consensus)
    runs: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    costs = defaultdict(list)
    for number in plan.fold_numbers:
        split = splits[number - 1]
        data = divide(f"{Path(plan.data).name}, fold {number}", split.train, split.parts)
        targets = {"test": split.test} | held_out
        for arm in arms:
            log.info("%s, fold %d", arm.name, number)
            folder = out / "runs" / arm.folder / f"fold-{number}"
            command = f"cariesight experiment {file.name}"
            trial = run_trial(arm.recipe, data, targets, folder, command, show_progress)
            costs[arm.name].append(trial.cost)
            for name, truth in targets.items():
                truth, predicted = widened(truth, arm.recipe.widen), trial.predictions[name]
                runs[name][arm.name].append(Run.read(truth, predicted, trial.bundle.card))
    for name, (bundle, label) in models.items():
        assert consensus
        log.info("%s, as it is", name)
        runs["consensus"][name].append(Run.of_gate(consensus, bundle, label))

    summaries = [
        ArmSummary(
            arm.name,
            {} if kind else {name: _scores(each[arm.name], plan) for name, each in runs.items()},
            parameters=costs[arm.name][0].parameters,
            gflops=fmean(cost.gflops for cost in costs[arm.name]),
            milliseconds=fmean(cost.milliseconds for cost in costs[arm.name]),
        )
        for arm in arms
    ]
    units = {name: part.unit for name, part in ({"test": labels} | held_out).items()}
    if kind:
        gates = {name: gate_rows(each, plan, pooled=name == "test") for name, each in runs.items()}
        tables = gate_experiment_tables(gates, units, plan.bootstrap)
    else:
        gates = {}
        tables = experiment_tables(
            summaries, units, len(plan.fold_numbers), plan.iou, plan.bootstrap
        )
    tables["cost"] = cost_table(summaries)
    write_experiment(tables, gates, file.name, out)
    return Experiment(summaries, tables, gates)


def _load(plan: Plan, home: Path, source: str) -> LabelSet:
    def beside(name_or_file: str | None) -> str | None:
        """Class maps and patients are files, or else presets and patterns."""
        is_file = name_or_file and os.path.isfile(home / name_or_file)
        return str(home / str(name_or_file)) if is_file else name_or_file

    images = home / plan.images if plan.images else None
    classes, patients = beside(plan.classes), beside(plan.patients)
    return readable(load_labels(home / source, images=images, classes=classes, patients=patients))


def _scores(runs: list[Run], plan: Plan) -> FoldScores:
    protocol = Protocol("voc", plan.iou)
    matched = [
        Fold(
            match([case.findings for case in run.truth.cases], run.found, protocol),
            run.thresholds,
            run.truth.units,
        )
        for run in runs
    ]
    return score_folds(matched, plan.bootstrap, plan.seed)
