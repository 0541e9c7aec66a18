"""One arm of an experiment on one fold: train, predict, and remember that it is done."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.files import write_atomically
from cariesight.labels.writing import write_labels
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.session import usable_cores
from cariesight.training.cost import Cost, measure_cost
from cariesight.training.data import Data, digest
from cariesight.training.measuring import predict
from cariesight.training.recipe import Recipe
from cariesight.training.run import locators_for, run
from cariesight.training.survey import survey


@dataclass(frozen=True, slots=True)
class Trial:
    bundle: Bundle
    cost: Cost
    predictions: dict[str, Path]
    """A label file for each set that the model was run on."""


def run_trial(
    recipe: Recipe,
    data: Data,
    targets: Mapping[str, LabelSet],
    out: Path,
    command: str,
    show_progress: bool,
) -> Trial:
    files = {name: out / f"predictions-{name}.json" for name in targets}
    record = out / "trial.json"
    task = [recipe.model_dump(mode="json"), digest(data.train, data.validation, *targets.values())]
    stored = json.loads(record.read_bytes()) if record.exists() else {}
    # Even a new budget is refused: a run that changed its schedule midway compares with no other.
    if stored.get("task", task) != task:
        raise UsageError(f"{out} holds a run with other settings or data. Choose another --out.")
    if "cost" in stored and all(file.exists() for file in files.values()):
        return Trial(Bundle.open(out), Cost(**stored["cost"]), files)

    write_atomically(record, json.dumps({"task": task}))
    bundle = run(recipe, data, out, command, show_progress)
    model, locators = bundle.load(usable_cores()), locators_for(recipe)
    for name, labels in targets.items():
        examples = survey(labels.cases, locators, bundle.card.kind)
        cases = tuple(
            replace(case, readings={recipe.name: findings})
            for case, findings in zip(labels.cases, predict(model, examples), strict=True)
        )
        write_labels(LabelSet(bundle.card.classes, cases), files[name])
    cost = measure_cost(model, recipe, examples)
    write_atomically(record, json.dumps({"task": task, "cost": asdict(cost)}))
    return Trial(bundle, cost, files)
