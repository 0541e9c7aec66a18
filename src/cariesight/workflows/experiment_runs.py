"""Training an experiment's models, what each of them found, and its scores."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.datasets.splits import folds
from cariesight.evaluation.folds import Fold, FoldScores, score_folds
from cariesight.evaluation.gate import GateScores, Verdict, score_gate
from cariesight.evaluation.matching import Protocol, match
from cariesight.labels.joining import aligned
from cariesight.labels.reading import read_labels
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.runtime.session import usable_cores
from cariesight.training.data import divide, widened
from cariesight.training.measuring import predict
from cariesight.training.plan import Arm, Plan
from cariesight.training.survey import survey

if TYPE_CHECKING:
    from cariesight.training.cost import Cost

log = logging.getLogger("cariesight")


@dataclass(frozen=True, slots=True)
class Run:
    """One model on one set of images."""

    truth: LabelSet
    found: Sequence[Findings]
    """For each case of the truth."""
    thresholds: Mapping[str, float]

    @classmethod
    def read(cls, truth: LabelSet, predictions: Path, card: ModelCard) -> Self:
        predicted = aligned(read_labels(predictions), truth)
        found = {case.name: case.findings for case in predicted.cases}
        return cls(truth, [found[case.name] for case in truth.cases], card.thresholds)

    @classmethod
    def of_gate(cls, truth: LabelSet, bundle: Bundle, label: int) -> Self:
        """A locator that knows several kinds is judged on one class alone."""
        found = predict(bundle.load(usable_cores()), survey(truth.cases, [], None))
        name = bundle.card.classes[label]
        own = [one.select(np.flatnonzero(one.labels == label)) for one in found]
        return cls(truth, own, {name: bundle.card.thresholds[name]})


@dataclass(frozen=True, slots=True)
class TrainedArm:
    """An arm's models, one for each fold."""

    name: str
    runs: dict[str, list[Run]]
    """By the name of the set."""
    costs: list["Cost"] = field(default_factory=list)


def train_arms(
    plan: Plan,
    arms: Sequence[Arm],
    sets: Mapping[str, LabelSet],
    out: Path,
    command: str,
    show_progress: bool,
) -> list[TrainedArm]:
    """Fold by fold, so that an unfinished experiment has every arm on its first folds."""
    from cariesight.training.trial import run_trial

    splits = folds(sets["test"], plan.folds, plan.seed, consensus=sets.get("consensus"))
    trained = [TrainedArm(arm.name, {name: [] for name in sets}) for arm in arms]
    for number in plan.fold_numbers:
        split = splits[number - 1]
        data = divide(f"{Path(plan.data).name}, fold {number}", split.train, split.parts)
        targets = {**sets, "test": split.test}
        for arm, done in zip(arms, trained, strict=True):
            log.info("%s, fold %d", arm.name, number)
            folder = out / arm.folder / f"fold-{number}"
            trial = run_trial(arm.recipe, data, targets, folder, command, show_progress)
            done.costs.append(trial.cost)
            for name, target in targets.items():
                truth = widened(target, arm.recipe.widen)
                done.runs[name].append(Run.read(truth, trial.predictions[name], trial.bundle.card))
    return trained


def fold_scores(runs: Sequence[Run], plan: Plan) -> FoldScores:
    def fold(run: Run) -> Fold:
        truth = [case.findings for case in run.truth.cases]
        table = match(truth, run.found, Protocol("voc", plan.iou))
        return Fold(table, run.thresholds, run.truth.units)

    return score_folds([*map(fold, runs)], plan.bootstrap, plan.seed)


def existing_gates(
    sources: Sequence[str], home: Path, kind: DentalKind
) -> dict[str, tuple[Bundle, int]]:
    """By the name of its row, each bundle and the number of its class for this kind."""
    gates = {}
    for source in sources:
        bundle = find_bundle(str(home / source) if os.path.isdir(home / source) else source)
        if bundle.card.role != "locator" or kind not in bundle.card.kinds:
            raise UsageError(f"{source} is no locator for the kind {kind}, as the arms are.")
        gates[f"{source} (existing)"] = bundle, bundle.card.kinds.index(kind)
    return gates


def gate_rows(
    runs: Mapping[str, Sequence[Run]], plan: Plan, *, pooled: bool
) -> dict[str, GateScores]:
    """Pool only folds with different images, or an image would count once for each model."""
    rows = {}
    for name, each in runs.items():
        if pooled or len(each) == 1:
            rows[name] = _score(each, plan)
        else:
            for number, run in zip(plan.fold_numbers, each, strict=True):
                rows[f"{name}, fold {number}"] = _score([run], plan)
    return rows


def _score(runs: Sequence[Run], plan: Plan) -> GateScores:
    judged = []
    for run in runs:
        (threshold,) = run.thresholds.values()
        verdicts = (Verdict.of(found, threshold) for found in run.found)
        judged += list(zip(run.truth.cases, verdicts, strict=True))
    shared = threshold if len(runs) == 1 else None
    return score_gate(judged, shared, plan.groups, plan.bootstrap, plan.seed)
