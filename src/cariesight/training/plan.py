"""An experiment file: which recipes and settings to compare, on which data."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cariesight.core.card import DentalKind
from cariesight.core.errors import UsageError, first_problem
from cariesight.training.recipe import Recipe, built_in_names, load_recipe, read_toml

_MOST_ARMS = 500


@dataclass(frozen=True, slots=True)
class Arm:
    """One row of the table: a recipe under one choice of the varied settings."""

    name: str
    recipe: Recipe

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=-]+", "_", self.name)


class Plan(BaseModel):
    """Paths are relative to the file. docs/training.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: str
    consensus: str | None = None
    images: str | None = None
    classes: str | None = None
    patients: str | None = None
    folds: int = Field(default=5, ge=3)
    run_folds: tuple[int, ...] = ()
    seed: int = Field(default=0, ge=0)
    iou: float = Field(default=0.3, gt=0, le=1)
    bootstrap: int = Field(default=1000, ge=0, le=100_000)
    recipes: tuple[str, ...] = Field(min_length=1)
    models: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    settings: dict[str, Any] = {}
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @property
    def fold_numbers(self) -> list[int]:
        return sorted(set(self.run_folds or range(1, self.folds + 1)))

    def arms(self, home: Path) -> list[Arm]:
        choices = itertools.product(self.recipes, *self.vary.values())
        arms = []
        for source, *values in itertools.islice(choices, _MOST_ARMS + 1):
            varied = dict(zip(self.vary, values, strict=True))
            recipe = load_recipe(source if source in built_in_names() else str(home / source))
            name = " ".join(
                [Path(source).stem, *(f"{key}={value}" for key, value in varied.items())]
            )
            arms.append(Arm(name, recipe.changed(self.settings | varied)))
        if len(arms) > _MOST_ARMS:
            raise UsageError(f"An experiment compares at most {_MOST_ARMS} arms.")
        if len({arm.folder.casefold() for arm in arms}) < len(arms):
            raise UsageError("Two arms of the experiment have the same name and settings.")
        return arms


def gate_kind(arms: Sequence[Arm]) -> DentalKind | None:
    """The kind of image that the arms let through, if all are locators of one and the same."""
    kinds = {arm.recipe.kind if arm.recipe.role == "locator" else None for arm in arms}
    return kinds.pop() if len(kinds) == 1 else None


def load_plan(path: Path) -> Plan:
    try:
        plan = Plan.model_validate(read_toml(path))
    except ValidationError as error:
        raise UsageError(f"{path}: {first_problem(error)}.") from error
    if not all(1 <= number <= plan.folds for number in plan.run_folds):
        raise UsageError(f"{path}: run_folds are numbers from 1 to {plan.folds}.")
    if plan.models and not plan.consensus:
        raise UsageError(f"{path}: models are scored on the consensus set, and none is named.")
    return plan
