"""The three parts of a run's data: to train on, to choose by, and to report on."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cariesight.core import boxes
from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.datasets.copies import searching_once
from cariesight.datasets.splits import hold_out, refuse_leaks
from cariesight.evaluation.regions import extent_of
from cariesight.labels.joining import with_classes
from cariesight.labels.names import class_key
from cariesight.training.anatomy import without_anatomy
from cariesight.training.recipe import Recipe

_HULL_CLASSES = ("region",)
log = logging.getLogger("cariesight")


@dataclass(frozen=True)
class Data:
    """Leak-free parts with the same classes and one reading of each image."""

    sources: tuple[str, str]
    """The names of the labels that the validation and the test images come from."""
    train: LabelSet
    validation: LabelSet
    test: LabelSet

    def as_taught(self, recipe: Recipe) -> "Data":
        parts = self.train, self.validation, self.test
        train, validation, test = (as_taught(part, recipe) for part in parts)
        _require_objects("validation", validation)
        return Data(self.sources, train, validation, test)


@searching_once()
def divide(
    sources: tuple[str, str],
    labels: LabelSet,
    given: Mapping[str, LabelSet],
    share: float = 0.15,
    seed: int = 0,
) -> Data:
    """`given` may hold "val" and "test". Otherwise the labels' own split counts."""
    labels = readable(labels)
    parts = {
        subset: labels.with_cases(c for c in labels.cases if (c.subset or "train") == subset)
        for subset in ("train", "val", "test")
    } | {subset: readable(part) for subset, part in given.items()}
    refuse_leaks(parts)
    if not parts["val"].cases:
        parts["train"], parts["val"] = hold_out(parts["train"], share, seed)

    marked = {label for case in parts["train"].cases for label in case.findings.names}
    classes = tuple(label for label in labels.classes if label in marked)
    train, validation, test = (_under(classes, part) for part in parts.values())
    _require_objects("training", train)
    _require_objects("validation", validation)
    return Data(sources, train, validation, test)


def for_measuring(classes: tuple[str, ...], given: Mapping[str, LabelSet]) -> list[LabelSet]:
    """The "val" and "test" parts for a model that is trained already. Either may be absent."""
    parts = {name: readable(given.get(name, LabelSet(classes, ()))) for name in ("val", "test")}
    refuse_leaks(parts)
    validation, test = (_under(classes, part) for part in parts.values())
    _require_objects("validation", validation)
    return [validation, test]


def _require_objects(role: str, part: LabelSet) -> None:
    if not any(len(case.findings) for case in part.cases):
        raise InputError(f"None of the {len(part.cases)} {role} images has a labelled object.")


def readable(labels: LabelSet) -> LabelSet:
    """Without the images that nobody could read, which are not healthy ones."""
    read = [case for case in labels.cases if case.readings]
    if left_out := len(labels.cases) - len(read):
        log.warning("%d images that were rejected or not read are left out.", left_out)
    return labels.with_cases(read)


def as_taught(labels: LabelSet, recipe: Recipe) -> LabelSet:
    """The truth that a recipe learns, and that its models are scored against."""
    if recipe.anatomy:
        labels = without_anatomy(labels, recipe.anatomy)
    return widened(_hulls(labels) if recipe.hull else labels, recipe.widen)


def _hulls(labels: LabelSet) -> LabelSet:
    def hull(case: Case) -> Case:
        box = np.array(extent_of(case) or (), np.float64).reshape(-1, 4)
        truth = Findings(box, np.zeros(len(box), np.int64), _HULL_CLASSES, case.size)
        return replace(case, readings={"truth": truth})

    return replace(labels, classes=_HULL_CLASSES, cases=tuple(map(hull, labels.cases)))


def widened(labels: LabelSet, factors: tuple[float, float]) -> LabelSet:
    """Every box scaled about its centre, across and down, and kept inside its image."""

    def wider(case: Case) -> Case:
        own = case.findings.boxes
        scaled = boxes.around(boxes.centres(own), boxes.sides(own) * factors)
        inside = boxes.clip(scaled, (0, 0, *case.size)) if case.size else scaled
        return replace(
            case, readings={"truth": replace(case.findings, boxes=inside, outlines=None)}
        )

    return labels if factors == (1, 1) else labels.with_cases(map(wider, labels.cases))


def digest(*parts: LabelSet) -> str:
    """Changes when the images' names or labels do, wherever the files have moved."""
    total = hashlib.sha256()
    for part in parts:
        total.update(json.dumps(part.classes).encode())
        for case in part.cases:
            marks = case.findings.boxes.tolist(), case.findings.labels.tolist()
            total.update(json.dumps([Path(case.name).name, marks]).encode())
    return total.hexdigest()


def _under(classes: tuple[str, ...], labels: LabelSet) -> LabelSet:
    known = set(map(class_key, classes))
    marked = {name for case in labels.cases for name in case.findings.names}
    if unknown := sorted(name for name in marked if class_key(name) not in known):
        log.warning("No training image shows %s, so its boxes are not scored.", ", ".join(unknown))
        labels = labels.with_cases(replace(case, extent=extent_of(case)) for case in labels.cases)
    targets = [name if class_key(name) in known else None for name in labels.classes]
    return with_classes(labels, classes, targets)
