"""An experiment file: which recipes and settings to compare, on which data."""

import itertools
import os
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from cariesight.core.card import DentalKind, Share
from cariesight.core.errors import UsageError, first_problem
from cariesight.datasets.class_maps import DROP_IMAGE, ClassMap
from cariesight.labels.names import some
from cariesight.training.recipe import Recipe, built_in_names, load_recipe, read_toml

_MOST_ARMS = 500


@dataclass(frozen=True, slots=True)
class Arm:
    """One row of the table: a recipe under its settings."""

    name: str
    recipe: Recipe
    class_map: ClassMap | None = None
    """Applied after the experiment's own."""

    @property
    def folder(self) -> str:
        return re.sub(r"[^\w.=-]+", "_", self.name)


class NamedArm(BaseModel):
    """An `[arms."name"]` table. Its other keys are settings of the recipe."""

    model_config = ConfigDict(frozen=True, extra="allow")

    recipe: str
    classes: str | None = None


class Plan(BaseModel):
    """Paths are relative to the file. docs/experiments.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: str
    consensus: str | None = None
    images: str | None = None
    classes: str | None = None
    patients: str | None = None
    folds: int = Field(default=5, ge=3)
    run_folds: tuple[int, ...] = ()
    seed: int = Field(default=0, ge=0)
    protocol: Literal["voc", "coco"] = "voc"
    iou: float | None = Field(default=None, gt=0, le=1)
    margin: Share | None = None
    bootstrap: int = Field(default=1000, ge=0, le=100_000)
    recipes: tuple[str, ...] = ()
    named: dict[str, NamedArm] = Field(default={}, alias="arms")
    baseline: str | None = None
    models: tuple[str, ...] = ()
    groups: dict[str, tuple[str, ...]] = {}
    settings: dict[str, Any] = {}
    vary: dict[str, Annotated[list[Any], Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not self.recipes and (self.vary or not self.named):
            raise ValueError("name the recipes" + (" to vary" if self.vary else ", or arms"))
        if not all(1 <= number <= self.folds for number in self.run_folds):
            raise ValueError(f"run_folds are numbers from 1 to {self.folds}")
        if self.models and not self.consensus:
            raise ValueError("models are scored on the consensus set, and none is named")
        if not all(re.fullmatch(r"\w.{0,99}(?<!\.)", name) for name in self.named):
            raise ValueError(
                "an arm's name starts with a letter or digit, has at most 100 characters, and "
                "does not end in a dot"
            )
        return self

    @property
    def fold_numbers(self) -> list[int]:
        return sorted(set(self.run_folds or range(1, self.folds + 1)))

    def arms(self, home: Path) -> list[Arm]:
        choices = itertools.product(self.recipes, *self.vary.values())
        arms = []
        for source, *values in itertools.islice(choices, _MOST_ARMS + 1):
            varied = dict(zip(self.vary, values, strict=True))
            name = " ".join(
                [Path(source).stem, *(f"{key}={value}" for key, value in varied.items())]
            )
            arms.append(Arm(name, self._recipe(source, varied, home)))
        for name, arm in self.named.items():
            class_map = ClassMap.parse(beside(arm.classes, home)) if arm.classes else None
            if class_map and DROP_IMAGE in class_map.rules.values():
                raise UsageError(
                    f"The arm {name} drops images, but all arms are scored on the same ones. Give "
                    "that rule in the experiment's own `classes`."
                )
            arms.append(Arm(name, self._recipe(arm.recipe, arm.model_extra or {}, home), class_map))
        if len(arms) > _MOST_ARMS:
            raise UsageError(f"An experiment compares at most {_MOST_ARMS} arms.")
        if len({arm.folder.casefold() for arm in arms}) < len(arms):
            raise UsageError("Two arms of the experiment have the same name, or nearly so.")
        if self.baseline is not None:
            chosen(arms, [self.baseline])
        return arms

    def _recipe(self, source: str, own: Mapping[str, Any], home: Path) -> Recipe:
        recipe = load_recipe(source if source in built_in_names() else str(home / source))
        settings = {**self.settings, **own}
        for key in ("start_from", "region_recipe"):
            value = settings.get(key)
            built_in = key == "region_recipe" and value in built_in_names()
            if isinstance(value, str) and not built_in and os.path.exists(home / value):
                settings[key] = str(home / value)
        recipe = recipe.changed(settings)
        if recipe.teachers:
            raise UsageError(
                "An experiment takes no teachers: they would bring one fold's training images "
                "into another's test. Train and test a pupil with `cariesight train`."
            )
        return recipe


def beside(name_or_file: str, home: Path) -> str:
    """Class maps and patients are files, or else presets and patterns."""
    return str(home / name_or_file) if os.path.isfile(home / name_or_file) else name_or_file


def chosen(arms: Sequence[Arm], names: Collection[str]) -> list[Arm]:
    known = [arm.name for arm in arms]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(
            f"The experiment has no arm {unknown[0]!r}, only {some([*map(repr, known)], 20)}."
        )
    return [arm for arm in arms if arm.name in names]


def are_regions(arms: Sequence[Arm]) -> bool:
    """Whether the arms learn the hull of each image's boxes. They all do, or none."""
    if len({arm.recipe.hull for arm in arms}) > 1:
        raise UsageError("Some arms propose a region and some do not, so they share no table.")
    return arms[0].recipe.hull


def gate_kind(arms: Sequence[Arm]) -> DentalKind | None:
    """The kind of image that the arms let through, if all are locators of one and the same."""
    kinds = {arm.recipe.kind if arm.recipe.role == "locator" else None for arm in arms}
    return kinds.pop() if len(kinds) == 1 else None


def load_plan(path: Path) -> Plan:
    try:
        return Plan.model_validate(read_toml(path))
    except ValidationError as error:
        raise UsageError(f"{path}: {first_problem(error)}.") from error
