"""One arm of an experiment on one fold: train, predict, and remember that it is done."""

import hashlib
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.files import replacing, write_atomically
from cariesight.labels.writing import write_labels
from cariesight.runtime.bundle import CARD, Bundle
from cariesight.runtime.session import usable_cores
from cariesight.training.checkpoint import Checkpoint
from cariesight.training.cost import Cost, measure_cost
from cariesight.training.data import Data, digest
from cariesight.training.measuring import predict
from cariesight.training.recipe import USUAL_VALIDATIONS, Recipe
from cariesight.training.region import REGION_FOLDER, region_phase
from cariesight.training.resuming import CHECKPOINT, RECIPE, changed_keys, identity_of, settled_in
from cariesight.training.run import locators_for, run
from cariesight.training.survey import survey

_Task: TypeAlias = tuple[dict[str, Any], str]
"""A recipe's settings, and the digest of the data."""

_RECORD = "trial.json"
log = logging.getLogger("cariesight")


@dataclass(frozen=True, slots=True)
class Effort:
    steps: int
    minutes: float


@dataclass(frozen=True, slots=True)
class Trial:
    bundle: Bundle
    cost: Cost
    effort: Effort | None
    """Runs of version 0.1 did not record it."""
    predictions: dict[str, Path]
    """A label file for each set that the model was run on."""


def run_trial(
    recipe: Recipe,
    data: Data,
    targets: Mapping[str, LabelSet],
    out: Path,
    siblings: Sequence[Path],
    command: str,
    show_progress: bool,
) -> Trial:
    """`siblings` are other trials' folders, of which one may have the same phase 1 finished."""
    files = {name: out / f"predictions-{name}.json" for name in targets}
    record = out / _RECORD
    settings = recipe.model_dump(mode="json")
    task = settings, digest(data.train, data.validation, *targets.values())
    stored = json.loads(record.read_bytes()) if record.exists() else {}
    # Even a new budget is refused: a run that changed its schedule midway compares with no other.
    has_trained = "cost" in stored or (stored and any(out.rglob(CHECKPOINT)))
    if has_trained and (changed := _changes(stored["task"], task)):
        raise UsageError(
            f"{out} holds a run with other {', '.join(changed)}. Choose another --out."
        )
    if "cost" in stored and all(file.exists() for file in files.values()):
        effort = Effort(**stored["effort"]) if "effort" in stored else None
        return Trial(Bundle.open(out), Cost(**stored["cost"]), effort, files)

    begun = {"task": task, "region": _region_task(recipe, data)}
    write_atomically(record, json.dumps(begun))
    if begun["region"] and not (out / REGION_FOLDER).exists():
        _borrow_region(begun["region"], siblings, out)
    bundle = run(recipe, data, out, command, show_progress)
    model, locators = bundle.load(usable_cores()), locators_for(recipe)
    for name, labels in targets.items():
        examples = survey(labels.cases, locators, bundle.card.kind)
        cases = tuple(
            replace(case, readings={recipe.name: findings})
            for case, findings in zip(labels.cases, predict(model, examples), strict=True)
        )
        write_labels(LabelSet(bundle.card.classes, cases), files[name])
    cost, effort = measure_cost(model, recipe.changed(settled_in(out)), examples), _effort(out)
    write_atomically(record, json.dumps(begun | {"cost": asdict(cost), "effort": asdict(effort)}))
    return Trial(bundle, cost, effort, files)


def _changes(stored: _Task, task: _Task) -> list[str]:
    earlier = dict(stored[0])
    if earlier["validations"] == USUAL_VALIDATIONS and task[0]["validations"] is None:
        earlier["validations"] = None  # Version 0.1 spelt the default out.
    keys = [key for key in changed_keys(earlier, task[0]) if key != "description"]
    return keys + ["data"] * (stored[1] != task[1])


def _region_task(recipe: Recipe, data: Data) -> str | None:
    """Equal for two trials only if their phase 1 learns the same hulls in the same way."""
    if (phase := region_phase(recipe)) is None:
        return None
    # An earlier model may settle the kind and the channels, which phase 1 then takes.
    task = json.dumps([identity_of(phase, data), phase.model_dump_json(), recipe.start_from])
    return hashlib.sha256(task.encode()).hexdigest()


def _borrow_region(task: object, siblings: Sequence[Path], out: Path) -> None:
    """Copy a finished phase 1, which the run then resumes with nothing left to train."""
    for sibling in siblings:
        finished = (sibling / REGION_FOLDER / CARD).exists() and (sibling / _RECORD).exists()
        if finished and json.loads((sibling / _RECORD).read_bytes()).get("region") == task:
            log.info("Phase 1 is that of %s.", sibling.parent.name)
            for name in (RECIPE, CHECKPOINT):
                with replacing(out / REGION_FOLDER / name) as draft:
                    shutil.copyfile(sibling / REGION_FOLDER / name, draft)
            return


def _effort(out: Path) -> Effort:
    """Over all phases."""
    phases = [Checkpoint.read(file).progress for file in out.rglob(CHECKPOINT)]
    seconds = sum(phase.setup_seconds + phase.seconds for phase in phases)
    return Effort(sum(phase.step for phase in phases), seconds / 60)
