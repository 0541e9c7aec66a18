"""Recipes: every setting of a training run, as one flat TOML file."""

import json
import re
import tomllib
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from cariesight.core.boxes import Size
from cariesight.core.card import DentalKind, Role, Share
from cariesight.core.errors import UsageError, first_problem
from cariesight.core.teeth import NUMBERS

BUILT_IN = Path(__file__).with_name("recipes")
BUDGET = ("steps", "epochs", "minutes")
USUAL_VALIDATIONS = 8

Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(gt=0)]
Design = Literal[
    "cariesight",
    "yolov3",
    "yolov5",
    "yolov7",
    "yolov7-w6",
    "retinanet",
    "efficientdet",
    "cascade",
    "proi",
]
Side = Annotated[int, Field(ge=64, le=4096, multiple_of=32)]
Ratio = Annotated[float, Field(ge=1)]


def _listed(value: object) -> object:
    return [value] if isinstance(value, str) else value


class Recipe(BaseModel):
    """docs/training.md explains each key. Those left at None are derived from the data."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(pattern=r"^\w[\w.-]*$")
    version: Count = 1
    description: str = ""
    role: Role = "detector"
    kind: DentalKind | None = None
    boxes: Literal["region", "lesion", "tooth"] = "lesion"
    licence: str = "Not stated"

    network: Design = "cariesight"
    backbone: str = "mobilenetv4_conv_small.e2400_r224_in1k"
    pretrained: bool = True
    start_from: str | None = None
    strides: tuple[Annotated[int, Field(ge=2, le=64)], ...] = Field(default=(8, 16), min_length=1)
    width: Count = 48
    depth: Count = 1
    head_depth: Count = 4
    auxiliary_head: bool = False
    anatomy: str | None = None
    teachers: Annotated[tuple[str, ...], BeforeValidator(_listed)] = ()
    spread: Positive = 0.2
    box_weight: Positive = 1.0
    anchors: tuple[tuple[Positive, Positive], ...] = ()
    lambda_conf: Positive = 1.0
    class_term: bool = True
    anchor_scale: Positive = 4
    hidden: Count = 1024
    proposals: Count = 1000
    samples: Count = 512
    masks: bool = False
    lambda_p: Positive = 1.05
    region_loss: Literal["smooth-l1", "iou", "giou", "diou", "ciou"] = "smooth-l1"

    hull: bool = False
    region_recipe: str | None = None
    region: dict[str, Any] = {}
    """Changes to the region recipe."""
    region_share: float = Field(default=0.15, gt=0, lt=1)
    crop_features: bool = False

    channels: Literal[1, 3] | None = None
    span: int | None = Field(default=None, ge=32, le=4096)
    square: bool = False
    margin: Share = 0.05
    margin_down: Share | None = None
    min_share: tuple[Share, Share] | None = None
    clahe: float | None = Field(default=None, ge=1, le=40)
    tile: Side | None = None
    patch: Side | tuple[Side, Side] | Literal["whole"] | None = None

    backgrounds: bool = True
    widen: tuple[Ratio, Ratio] = (1, 1)
    on_object: Share = 0.6
    on_site: Share = 0.25
    mosaic: Share = 0
    flip_across: Share = 0.5
    flip_down: Share = 0.5
    degrees: float = Field(default=12, ge=0, le=180)
    zoom: Ratio = 1.3
    stretch: Ratio = 1.15
    gamma: Ratio = 1.6
    contrast: Ratio = 1.3
    brightness: Share | None = None
    sharpness: Share = 0.5
    noise: Share = 0.08
    tint: Share = 0.05
    grey: Share = 0.0

    steps: Count | None = None
    epochs: Count | None = None
    minutes: Positive | None = None
    patience: Count | None = None
    least_gain: float = Field(default=0, ge=0)
    batch: int = Field(default=16, ge=2)
    learning_rate: Positive = 1e-3
    optimizer: Literal["adamw", "adam", "sgd"] = "adamw"
    momentum: float = Field(default=0.9, ge=0, lt=1)
    schedule: Literal["cosine", "constant", "one-cycle", "steps", "plateau"] = "cosine"
    plateau_patience: Count = 10
    freeze_norms: bool = False
    weight_decay: float = Field(default=0.05, ge=0)
    precision: Literal["32-true", "16-mixed", "bf16-mixed"] | None = None
    seed: int = Field(default=0, ge=0)

    validation_share: float = Field(default=0.15, gt=0, lt=1)
    validations: Count | None = None
    ious: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(default=(0.3, 0.5), min_length=1)
    nms_iou: Share = 0.3
    exclusive: tuple[str, ...] | None = None

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if not (self.steps or self.epochs or self.minutes):
            raise ValueError("set steps, epochs or minutes")
        if any(2 * fine != coarse for fine, coarse in pairwise(self.strides)):
            raise ValueError("each of strides must be twice the one before")
        if self.network.startswith("yolo") and (
            not self.anchors or len(self.anchors) % len(self.strides)
        ):
            raise ValueError("give the same number of anchors for each of strides")
        if self.crop_features and not self.region_recipe:
            raise ValueError("crop_features needs a region_recipe")
        if (self.anatomy or self.teachers) and (self.role != "detector" or self.crop_features):
            raise ValueError("anatomy and teachers are for detectors without crop_features")
        if self.teachers and (self.network != "cariesight" or self.region_recipe):
            raise ValueError("only the network cariesight, in one phase, learns from teachers")
        if self.region_recipe and self.role == "locator":
            raise ValueError("a locator looks at the whole picture, and takes no region_recipe")
        return self

    @property
    def usual_classes(self) -> int:
        """For sizing the network before there is data."""
        if self.role == "numberer":
            return len(NUMBERS) + 1
        if self.role == "locator":
            return 1 if self.kind else 3
        return 1 if self.kind == "photo" else 2  # Radiographs also show restorations.

    @property
    def patch_size(self) -> Size | None:
        """Of a settled recipe. None for whole views."""
        assert self.patch is not None
        if self.patch == "whole":
            return None
        return (self.patch, self.patch) if isinstance(self.patch, int) else self.patch

    @property
    def multiple(self) -> int:
        """Of the sides of the network's input."""
        return max(self.strides[-1], 16)

    def changed(self, settings: Mapping[str, Any]) -> "Recipe":
        """A new budget replaces the whole of the old one. `region.KEY` changes that table."""
        changes = {key: value for key, value in settings.items() if not key.startswith("region.")}
        if isinstance(table := changes.get("region", {}), Mapping):
            dotted = {k.removeprefix("region."): v for k, v in settings.items() if k not in changes}
            changes["region"] = {**self.region, **table, **dotted}
        implied: dict[str, Any] = dict.fromkeys(BUDGET) if changes.keys() & BUDGET else {}
        # The YOLO backbones have no weights, which is no reason to refuse another one's.
        if self.backbone.startswith("yolo") and "backbone" in changes:
            implied["pretrained"] = not str(changes["backbone"]).startswith("yolo")
        return _validated(self.model_dump() | implied | changes, self.name)

    def to_toml(self) -> str:
        # For flat keys with numbers, strings and lists, JSON's spelling is also TOML's.
        settings = self.model_dump(exclude={"region"})
        settings |= {f"region.{key}": value for key, value in self.region.items()}
        return "".join(
            f"{key} = {json.dumps(value, ensure_ascii=False)}\n"
            for key, value in settings.items()
            if value is not None
        )


def built_in_names() -> list[str]:
    return sorted(path.stem for path in BUILT_IN.glob("*.toml"))


def load_recipe(name_or_file: str) -> Recipe:
    built_in = name_or_file in built_in_names()
    path = BUILT_IN / f"{name_or_file}.toml" if built_in else Path(name_or_file)
    if not path.is_file():
        raise UsageError(
            f"{name_or_file} is neither a recipe file nor one of: {', '.join(built_in_names())}."
        )
    return _validated({"name": re.sub(r"\W+", "-", path.stem)} | read_toml(path), name_or_file)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise UsageError(f"{path} is not valid UTF-8 TOML: {error}") from error


def _validated(settings: dict[str, Any], source: str) -> Recipe:
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        raise UsageError(f"Recipe {source}: {first_problem(error)}.") from error
