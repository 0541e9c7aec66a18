"""Cross-validate recipes and settings, as one TOML file describes them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.evaluation.folds import FoldScores
from cariesight.evaluation.gate import require_members
from cariesight.labels.joining import concatenate
from cariesight.reports.experiment import (
    ArmSummary,
    Gates,
    cost_table,
    experiment_tables,
    gate_experiment_tables,
    write_experiment,
)
from cariesight.reports.tables import Table
from cariesight.training.data import readable
from cariesight.training.plan import Plan, gate_kind, load_plan
from cariesight.workflows.experiment_runs import (
    Run,
    TrainedArm,
    existing_gates,
    fold_scores,
    gate_rows,
    train_arms,
)
from cariesight.workflows.extras import require_train_extra
from cariesight.workflows.loading import load_labels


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
    sets = _load_sets(plan, file.parent)
    command = f"cariesight experiment {file.name}"
    trained = train_arms(plan, arms, sets, out / "runs", command, show_progress)

    units = {name: labels.unit for name, labels in sets.items()}
    if kind:
        existing = {name: Run.of_gate(sets["consensus"], *one) for name, one in models.items()}
        done = _as_gates(trained, existing, units, plan)
    else:
        done = _as_detectors(trained, units, plan)
    write_experiment(done.tables, done.gates, file.name, out)
    return done


def _load_sets(plan: Plan, home: Path) -> dict[str, LabelSet]:
    """Under "test" the labels that the folds divide, and under "consensus" those kept out."""

    def beside(name_or_file: str | None) -> str | None:
        """Class maps and patients are files, or else presets and patterns."""
        is_file = name_or_file and os.path.isfile(home / name_or_file)
        return str(home / str(name_or_file)) if is_file else name_or_file

    def load(source: str) -> LabelSet:
        images = home / plan.images if plan.images else None
        classes, patients = beside(plan.classes), beside(plan.patients)
        return readable(
            load_labels(home / source, images=images, classes=classes, patients=patients)
        )

    sets = {"test": load(plan.data)}
    if plan.consensus:
        # It takes the data's classes and their spelling, by which the models name their thresholds.
        sets["consensus"] = concatenate([sets["test"].with_cases(()), load(plan.consensus)])
    require_members(plan.groups, [case for labels in sets.values() for case in labels.cases])
    return sets


def _as_detectors(arms: Sequence[TrainedArm], units: Mapping[str, str], plan: Plan) -> Experiment:
    summaries = [
        _summary(arm, {name: fold_scores(runs, plan) for name, runs in arm.runs.items()})
        for arm in arms
    ]
    tables = experiment_tables(summaries, units, len(plan.fold_numbers), plan.iou, plan.bootstrap)
    return Experiment(summaries, tables | {"cost": cost_table(summaries)}, {})


def _as_gates(
    arms: Sequence[TrainedArm], existing: Mapping[str, Run], units: Mapping[str, str], plan: Plan
) -> Experiment:
    runs = {name: {arm.name: arm.runs[name] for arm in arms} for name in units}
    for name, run in existing.items():
        runs["consensus"][name] = [run]
    gates = {name: gate_rows(each, plan, pooled=name == "test") for name, each in runs.items()}
    summaries = [_summary(arm, {}) for arm in arms]
    tables = gate_experiment_tables(gates, units, plan.bootstrap)
    return Experiment(summaries, tables | {"cost": cost_table(summaries)}, gates)


def _summary(arm: TrainedArm, scores: dict[str, FoldScores]) -> ArmSummary:
    return ArmSummary(
        arm.name,
        scores,
        parameters=arm.costs[0].parameters,
        gflops=fmean(cost.gflops for cost in arm.costs),
        milliseconds=fmean(cost.milliseconds for cost in arm.costs),
    )
