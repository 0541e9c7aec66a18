"""Cross-validate recipes and settings, as one TOML file describes them."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.evaluation.gate import require_members
from cariesight.labels.joining import concatenate
from cariesight.reports.experiment import write_experiment
from cariesight.training.data import readable
from cariesight.training.plan import Arm, Plan, are_regions, beside, chosen, gate_kind, load_plan
from cariesight.training.processes import Team
from cariesight.workflows.experiment_runs import Run, existing_locators, train_arms
from cariesight.workflows.experiment_scores import Experiment as Experiment
from cariesight.workflows.experiment_scores import as_detectors, as_gates, as_regions, summary
from cariesight.workflows.extras import require_train_extra
from cariesight.workflows.loading import load_labels


def experiment(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    arms: Collection[str] = (),
    show_progress: bool = False,
) -> Experiment:
    """Train every arm on every fold under `out`, and write the tables. Called again, it resumes.

    With `arms`, only those are trained and no table is made, so that several processes can share
    one `out`.
    """
    if Team.here().size > 1:
        raise UsageError("An experiment does not run under torchrun. Divide it with --arm instead.")
    file, out = Path(file), Path(out)
    plan = load_plan(file)
    every = plan.arms(file.parent)
    wanted = chosen(every, [arms] if isinstance(arms, str) else arms) or every
    _require_fitting_keys(plan, every, file)
    kind = gate_kind(every)
    models = existing_locators(plan.models, file.parent, kind) if kind else {}
    require_train_extra()
    sets = _load_sets(plan, file.parent)
    command = f"cariesight experiment {file.name}"
    trained = train_arms(plan, wanted, sets, out / "runs", command, show_progress)
    if arms:
        return Experiment([summary(arm, {}) for arm in trained], {})

    existing = {name: Run.of_locator(sets["consensus"], *one) for name, one in models.items()}
    if are_regions(every):
        done = as_regions(trained, existing, plan)
    else:
        done = as_gates(trained, existing, plan) if kind else as_detectors(trained, plan)
    write_experiment(done.tables, done.gates, file.name, out)
    return done


def _require_fitting_keys(plan: Plan, arms: Sequence[Arm], file: Path) -> None:
    regions, locators = are_regions(arms), gate_kind(arms) is not None
    gates = locators and not regions
    needs = {
        "models": (locators, "locators of one kind"),
        "groups": (gates, "gates: locators of one kind"),
        "margin": (regions, "`hull` recipes"),
        "baseline": (not gates, "detectors or `hull` recipes"),
    }
    for key, (fits, what) in needs.items():
        if getattr(plan, key) and not fits:
            raise UsageError(f"{file}: `{key}` needs arms that are {what}.")


def _load_sets(plan: Plan, home: Path) -> dict[str, LabelSet]:
    """Under "test" the labels that the folds divide, and under "consensus" those kept out."""

    def load(source: str) -> LabelSet:
        images = home / plan.images if plan.images else None
        classes, patients = (name and beside(name, home) for name in (plan.classes, plan.patients))
        return readable(
            load_labels(home / source, images=images, classes=classes, patients=patients)
        )

    sets = {"test": load(plan.data)}
    if plan.consensus:
        # It takes the data's classes and their spelling, by which the models name their thresholds.
        sets["consensus"] = concatenate([sets["test"].with_cases(()), load(plan.consensus)])
    require_members(plan.groups, [case for labels in sets.values() for case in labels.cases])
    return sets
