"""What `--threshold` means in `evaluate` and `study`."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.datasets.class_maps import ClassMap
from cariesight.labels.names import class_key, some

Threshold: TypeAlias = float | Mapping[str, float] | str | os.PathLike[str]
"""One score, one for each class (also as `caries=0.4,restoration=0.6`), or a model's bundle."""


def cutoffs(
    threshold: Threshold | None, classes: Sequence[str], class_map: ClassMap | None = None
) -> dict[str, float] | None:
    """Each class's least score. A class without one keeps all its predictions."""
    if threshold is None:
        return None
    if isinstance(threshold, Mapping):
        return _by_class(threshold, classes)
    text = str(threshold)
    if not isinstance(threshold, os.PathLike):
        if (number := _number(text)) is not None:
            return dict.fromkeys(classes, number)
        if "=" in text and not os.path.exists(text):
            rules = (rule.rpartition("=") for rule in text.split(","))
            return _by_class({name: value for name, _, value in rules}, classes)
    return _from_card(text, classes, class_map)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _by_class(given: Mapping[str, object], classes: Sequence[str]) -> dict[str, float]:
    names = {class_key(name): name for name in classes}
    chosen = {}
    for name, value in given.items():
        if class_key(name) not in names:
            raise UsageError(
                f"The threshold names the class {name!r}, but the truth has {some(classes, 9)}."
            )
        if (number := _number(str(value))) is None:
            raise UsageError(f"The threshold for {name} must be a number, not {value!r}.")
        chosen[names[class_key(name)]] = number
    return chosen


def _from_card(text: str, classes: Sequence[str], class_map: ClassMap | None) -> dict[str, float]:
    from cariesight.runtime.bundle import CARD
    from cariesight.runtime.registry import find_bundle

    try:
        card = find_bundle(str(Path(text).parent) if Path(text).name == CARD else text).card
    except UsageError as error:
        raise UsageError(
            f"The threshold is a number such as 0.4, rules such as caries=0.4, or a model. {error}"
        ) from None
    thresholds: dict[str, float] = {}
    for old, value in card.thresholds.items():
        for name in class_map.apply(LabelSet((old,), ())).classes if class_map else [old]:
            if thresholds.setdefault(name, value) != value:
                raise UsageError(
                    f"The class {name} joins classes whose thresholds in {text} differ. "
                    "Give the threshold as a number."
                )
    known = set(map(class_key, classes))
    shared = {name: value for name, value in thresholds.items() if class_key(name) in known}
    return _by_class(shared or card.thresholds, classes)
