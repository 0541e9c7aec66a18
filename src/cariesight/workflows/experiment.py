"""Cross-validate recipes and settings, as one TOML file describes them."""

import logging
import os
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from cariesight.core.case import LabelSet
from cariesight.datasets.splits import folds
from cariesight.evaluation.folds import Fold, FoldScores, score_folds
from cariesight.evaluation.matching import Protocol, match
from cariesight.labels.joining import aligned
from cariesight.labels.reading import read_labels
from cariesight.reports.experiment import ArmSummary, experiment_tables, write_experiment
from cariesight.reports.tables import Table
from cariesight.training.data import divide, readable
from cariesight.training.plan import Plan, load_plan
from cariesight.workflows.extras import require_train_extra
from cariesight.workflows.loading import load_labels

log = logging.getLogger("cariesight")


@dataclass(frozen=True, slots=True)
class Experiment:
    arms: list[ArmSummary]
    tables: dict[str, Table]
    """By file name: the means and the classes for each set that was scored, and the costs."""


def experiment(
    file: str | os.PathLike[str], out: str | os.PathLike[str], *, show_progress: bool = False
) -> Experiment:
    """Train every arm on every fold under `out`, and write the tables. Called again, it resumes."""
    file, out = Path(file), Path(out)
    plan = load_plan(file)
    arms = plan.arms(file.parent)
    require_train_extra()
    from cariesight.training.trial import run_trial

    labels = _load(plan, file.parent, plan.data)
    consensus = _load(plan, file.parent, plan.consensus) if plan.consensus else None
    splits = folds(labels, plan.folds, plan.seed, consensus=consensus)
    protocol = Protocol("voc", plan.iou)
    matched: dict[str, dict[str, list[Fold]]] = defaultdict(lambda: defaultdict(list))
    costs = defaultdict(list)
    for number in plan.fold_numbers:
        split = splits[number - 1]
        data = divide(f"{Path(plan.data).name}, fold {number}", split.train, split.parts)
        targets = {"test": split.test} | ({"consensus": consensus} if consensus else {})
        for arm in arms:
            log.info("%s, fold %d", arm.name, number)
            folder = out / "runs" / arm.folder / f"fold-{number}"
            command = f"cariesight experiment {file.name}"
            trial = run_trial(arm.recipe, data, targets, folder, command, show_progress)
            costs[arm.name].append(trial.cost)
            for name, truth in targets.items():
                thresholds = trial.bundle.card.thresholds
                matched[arm.name][name].append(
                    _fold(truth, trial.predictions[name], thresholds, protocol)
                )

    summaries = [
        ArmSummary(
            arm.name,
            _scores(matched[arm.name], plan),
            parameters=costs[arm.name][0].parameters,
            gflops=fmean(cost.gflops for cost in costs[arm.name]),
            milliseconds=fmean(cost.milliseconds for cost in costs[arm.name]),
        )
        for arm in arms
    ]
    sets = {"test": labels} | ({"consensus": consensus} if consensus else {})
    units = {name: part.unit for name, part in sets.items()}
    tables = experiment_tables(summaries, units, len(plan.fold_numbers), plan.iou, plan.bootstrap)
    write_experiment(tables, file.name, out)
    return Experiment(summaries, tables)


def _load(plan: Plan, home: Path, source: str) -> LabelSet:
    def beside(name_or_file: str | None) -> str | None:
        """Class maps and patients are files, or else presets and patterns."""
        is_file = name_or_file and os.path.isfile(home / name_or_file)
        return str(home / str(name_or_file)) if is_file else name_or_file

    images = home / plan.images if plan.images else None
    classes, patients = beside(plan.classes), beside(plan.patients)
    return readable(load_labels(home / source, images=images, classes=classes, patients=patients))


def _fold(
    truth: LabelSet, predictions: Path, thresholds: dict[str, float], protocol: Protocol
) -> Fold:
    predicted = aligned(read_labels(predictions), truth)
    truth = aligned(truth, predicted)
    found = {case.name: case.findings for case in predicted.cases}
    pairs = [case.findings for case in truth.cases], [found[case.name] for case in truth.cases]
    return Fold(match(*pairs, protocol), thresholds, truth.units)


def _scores(matched: dict[str, list[Fold]], plan: Plan) -> dict[str, FoldScores]:
    return {name: score_folds(each, plan.bootstrap, plan.seed) for name, each in matched.items()}
