"""An experiment's tables, which depend on whether its arms are detectors, gates or regions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from cariesight.evaluation.folds import Fold, FoldScores, score_folds
from cariesight.evaluation.gate import GateScores, Verdict, score_gate
from cariesight.evaluation.matching import Protocol, match
from cariesight.evaluation.regions import Proposal, RegionScores, region_differences, score_regions
from cariesight.reports.experiment import (
    ONLY_IMAGES,
    SETS,
    ArmSummary,
    Gates,
    cost_table,
    differences_table,
    gate_experiment_tables,
    scores_table,
)
from cariesight.reports.score_pooled import REGION_HEADINGS, intervals_note, region_table
from cariesight.reports.score_tables import HEADINGS
from cariesight.reports.tables import Table
from cariesight.training.plan import Plan
from cariesight.workflows.experiment_runs import Run, TrainedArm

_COMPARED = {"voc": ("ap", "f1", "fnr"), "coco": ("ap", "ap50", "ap75", "f1")}


@dataclass(frozen=True, slots=True)
class Experiment:
    arms: list[ArmSummary]
    tables: dict[str, Table]
    """By file name: for each set that was scored, its scores and differences; and the costs."""
    gates: Gates = field(default_factory=dict)
    """Where the arms are gates: their scores on "test" and "consensus", by the name of the row."""
    regions: dict[str, dict[str, RegionScores]] = field(default_factory=dict)
    """Likewise where they propose regions, and on "train" too."""


def as_detectors(arms: Sequence[TrainedArm], plan: Plan) -> Experiment:
    protocol = Protocol(plan.protocol, plan.iou)

    def scored(runs: Sequence[Run]) -> FoldScores:
        tables = (match([c.findings for c in x.truth.cases], x.found, protocol) for x in runs)
        folds = [Fold(t, x.thresholds, x.truth.units) for t, x in zip(tables, runs, strict=True)]
        return score_folds(folds, plan.bootstrap, plan.seed)

    scores = {arm.name: {on: scored(runs) for on, runs in arm.runs.items()} for arm in arms}
    summaries = [summary(arm, scores[arm.name]) for arm in arms]
    tables = {}
    for on, unit in _units(arms).items():
        notes = [intervals_note(unit, plan.bootstrap), ONLY_IMAGES]
        tables[on] = scores_table(summaries, on, protocol, len(plan.fold_numbers), notes)
        if plan.baseline:
            differences = {
                (name, label or "mean"): row
                for name, own in scores.items()
                if name != plan.baseline
                for label, row in own[on].minus(scores[plan.baseline][on]).items()
                if label or len(own[on].counts) > 1
            }
            headings = {metric: HEADINGS[metric] for metric in _COMPARED[plan.protocol]}
            table = differences_table(differences, headings, plan.baseline, on, notes)
            tables[f"{on}-differences"] = table
    return Experiment(summaries, tables | {"cost": cost_table(summaries)})


def as_regions(arms: Sequence[TrainedArm], existing: Mapping[str, Run], plan: Plan) -> Experiment:
    """Each arm's folds are pooled."""
    method = plan.margin, plan.bootstrap, plan.seed
    tables, regions = {}, {}
    for on, unit in _units(arms).items():
        proposals = {
            name: [one for run in runs for one in Proposal.for_each(run.truth.cases, run.found)]
            for name, runs in _rows(arms, existing, on).items()
        }
        regions[on] = {name: score_regions(own, *method) for name, own in proposals.items()}
        notes = [intervals_note(unit, plan.bootstrap), ONLY_IMAGES]
        pooled = ["An image counts once for each fold's model."] * (len(plan.fold_numbers) > 1)
        tables[on] = region_table(f"Regions on {SETS[on]}", regions[on], [*pooled, *notes])
        if plan.baseline:
            differences = {
                (name, "region"): region_differences(own, proposals[plan.baseline], *method)
                for name, own in proposals.items()
                if name != plan.baseline
            }
            table = differences_table(differences, REGION_HEADINGS, plan.baseline, on, notes)
            tables[f"{on}-differences"] = table
    summaries = [summary(arm, {}) for arm in arms]
    return Experiment(summaries, tables | {"cost": cost_table(summaries)}, regions=regions)


def as_gates(arms: Sequence[TrainedArm], existing: Mapping[str, Run], plan: Plan) -> Experiment:
    """Only folds with different images are pooled, or the exact intervals would be too narrow."""
    units = _units(arms)
    gates: Gates = {on: {} for on in units}
    for on, rows in gates.items():
        for name, runs in _rows(arms, existing, on).items():
            if on == "test" or len(runs) == 1:
                rows[name] = _gate_scores(runs, plan)
            else:
                for number, run in zip(plan.fold_numbers, runs, strict=True):
                    rows[f"{name}, fold {number}"] = _gate_scores([run], plan)
    summaries = [summary(arm, {}) for arm in arms]
    tables = gate_experiment_tables(gates, units, plan.bootstrap)
    return Experiment(summaries, tables | {"cost": cost_table(summaries)}, gates)


def summary(arm: TrainedArm, scores: dict[str, FoldScores]) -> ArmSummary:
    efforts = [trial.effort for trial in arm.trials if trial.effort]
    return ArmSummary(
        arm.name,
        scores,
        parameters=arm.trials[0].cost.parameters,
        gflops=fmean(trial.cost.gflops for trial in arm.trials),
        milliseconds=fmean(trial.cost.milliseconds for trial in arm.trials),
        steps=round(fmean(effort.steps for effort in efforts)) if efforts else None,
        minutes=fmean(effort.minutes for effort in efforts) if efforts else None,
    )


def _units(arms: Sequence[TrainedArm]) -> dict[str, str]:
    return {on: runs[0].truth.unit for on, runs in arms[0].runs.items()}


def _rows(arms: Sequence[TrainedArm], existing: Mapping[str, Run], on: str) -> dict[str, list[Run]]:
    beside = {name: [run] for name, run in existing.items() if on == "consensus"}
    return {arm.name: arm.runs[on] for arm in arms} | beside


def _gate_scores(runs: Sequence[Run], plan: Plan) -> GateScores:
    judged = []
    for run in runs:
        (threshold,) = run.thresholds.values()
        verdicts = (Verdict.of(found, threshold) for found in run.found)
        judged += list(zip(run.truth.cases, verdicts, strict=True))
    shared = threshold if len(runs) == 1 else None
    return score_gate(judged, shared, plan.groups, plan.bootstrap, plan.seed)
