"""Training an experiment's models, and what each of them found."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from cariesight.core.card import DentalKind, ModelCard
from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.datasets.copies import searching_once
from cariesight.datasets.splits import folds
from cariesight.labels.joining import aligned
from cariesight.labels.reading import read_labels
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.runtime.session import usable_cores
from cariesight.training.data import as_taught, divide
from cariesight.training.measuring import predict
from cariesight.training.plan import Arm, Plan
from cariesight.training.survey import survey

if TYPE_CHECKING:
    from cariesight.training.trial import Trial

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
    def of_locator(cls, truth: LabelSet, bundle: Bundle, label: int) -> Self:
        """A locator that knows several kinds is judged on one class alone."""
        found = predict(bundle.load(usable_cores()), survey(truth.cases, [], None))
        name = bundle.card.classes[label]
        own = [one.select(np.flatnonzero(one.labels == label)) for one in found]
        return cls(truth, own, {name: bundle.card.thresholds[name]})


@dataclass(frozen=True, slots=True)
class TrainedArm:
    """An arm's models, one for each fold."""

    name: str
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """By the name of the set."""
    trials: list["Trial"] = field(default_factory=list)


@searching_once()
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
    trained = [TrainedArm(arm.name) for arm in arms]
    for number, (arm, done) in product(plan.fold_numbers, zip(arms, trained, strict=True)):
        log.info("%s, fold %d", arm.name, number)
        given = {**sets, **splits[number - 1].parts}
        if arm.class_map:
            given = {name: arm.class_map.apply(part) for name, part in given.items()}
        parts = {name: given[name] for name in ("train", "val", "test")}
        source = f"{Path(plan.data).name}, fold {number}"
        data = divide((source, source), parts["train"], parts)
        # The panoramic paper gives its regions on the training images too.
        targets = {name: given[name] for name in (["train", *sets] if arm.recipe.hull else sets)}
        folder = out / arm.folder / f"fold-{number}"
        siblings = sorted(out.glob(f"*/{folder.name}"))
        trial = run_trial(arm.recipe, data, targets, folder, siblings, command, show_progress)
        done.trials.append(trial)
        for name, target in targets.items():
            run = Run.read(
                as_taught(target, arm.recipe), trial.predictions[name], trial.bundle.card
            )
            done.runs.setdefault(name, []).append(run)
    return trained


def existing_locators(
    sources: Sequence[str], home: Path, kind: DentalKind
) -> dict[str, tuple[Bundle, int]]:
    """By the name of its row, each bundle and the number of its class for this kind."""
    locators = {}
    for source in sources:
        bundle = find_bundle(str(home / source) if os.path.isdir(home / source) else source)
        if bundle.card.role != "locator" or kind not in bundle.card.kinds:
            raise UsageError(f"{source} is no locator for the kind {kind}, as the arms are.")
        locators[f"{source} (existing)"] = bundle, bundle.card.kinds.index(kind)
    return locators
