"""What each model of an experiment found, and its scores if it is a gate."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.evaluation.gate import GateScores, Verdict, score_gate
from cariesight.labels.joining import aligned
from cariesight.labels.reading import read_labels
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.runtime.session import usable_cores
from cariesight.training.measuring import predict
from cariesight.training.plan import Plan
from cariesight.training.survey import survey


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
        truth = aligned(truth, predicted)
        return cls(truth, [found[case.name] for case in truth.cases], card.thresholds)

    @classmethod
    def of_gate(cls, truth: LabelSet, bundle: Bundle, label: int) -> Self:
        """A locator that knows several kinds is judged on one class alone."""
        found = predict(bundle.load(usable_cores()), survey(truth.cases, [], None))
        name = bundle.card.classes[label]
        own = [one.select(np.flatnonzero(one.labels == label)) for one in found]
        return cls(truth, own, {name: bundle.card.thresholds[name]})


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
