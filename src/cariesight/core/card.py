"""The model card: all that the runtime and a reader need to know about a bundle."""

from typing import Annotated, Literal, Self, TypeAlias, cast, get_args

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, model_validator

from cariesight.core.estimate import Estimate
from cariesight.core.teeth import NUMBERS, UNNUMBERED

Role: TypeAlias = Literal["locator", "detector", "numberer"]
DentalKind: TypeAlias = Literal["panoramic", "intraoral", "photo"]
Split: TypeAlias = Literal["validation", "test"]
Share: TypeAlias = Annotated[float, Field(ge=0, le=1)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Preparation(_Section):
    """How a region of an image becomes the network's input."""

    channels: Literal[1, 3]
    span: int = Field(ge=32, le=4096)
    """Pixels that the region's longer side is scaled to."""
    square: bool = False
    """Stretch the shorter side to `span` too."""
    margin: Share = 0
    """Added on each side of the region, as a share of its longer side."""
    margin_down: Share | None = None
    """In its place above and below. Lesions lie in the crowns, far from those edges."""
    min_share: tuple[Share, Share] = (0, 0)
    """A region is first grown to these shares of the picture's width and height.

    That steadies the scale where few teeth are left; (1, 1) takes the whole picture.
    """
    multiple: int = Field(default=32, ge=1, le=128)
    """The input's sides are multiples of this."""
    clahe: float | None = Field(default=None, ge=1, le=40)
    """The clip limit of local histogram equalisation, if there is any."""
    tile: int | None = Field(default=None, ge=64, le=4096)
    """A larger input is cut into overlapping squares of this side."""


class Weights(_Section):
    file: str = Field(pattern=r"^[\w.-]+\.onnx$")
    sha256: str


class ClassAccuracy(_Section):
    truths: int
    ap: Estimate
    sensitivity: Estimate
    """At the card's threshold, as are precision and false positives."""
    precision: Estimate
    false_positives_per_image: Estimate


class Measurement(_Section):
    """Accuracy on one set of images under one matching rule."""

    data: str
    split: Split
    """Validation data chose the weights and thresholds, so its figures flatter."""
    rule: str
    images: int
    unit: Literal["image", "patient"]
    """What the intervals resample."""
    classes: dict[str, ClassAccuracy]


class ModelCard(_Section):
    """Stored as `card.json` beside the ONNX files."""

    format: Literal[1] = 1
    name: str = Field(pattern=r"^\w[\w.-]*$")
    version: int = 1
    role: Role
    kind: DentalKind | None
    """The images that it is for. A locator of several kinds has none: they are its classes."""
    classes: tuple[str, ...] = Field(min_length=1)
    boxes: Literal["region", "lesion", "tooth"]
    preparation: Preparation
    nms_iou: Share
    exclusive: tuple[str, ...] = ()
    """Grades of one thing, which suppress one another."""
    calibration: dict[str, tuple[Annotated[FiniteFloat, Field(gt=0)], FiniteFloat]] = {}
    """By class, the slope and intercept that turn a raw score's logit into the reported one's."""
    thresholds: dict[str, Share]
    thresholds_from: str
    weights: tuple[Weights, ...] = ()
    stage: "ModelCard | None" = None
    """A locator of its own, which finds the region that this model looks at."""
    members: tuple["ModelCard", ...] = ()
    """An ensemble has these in place of weights."""
    parameters: int
    measurements: tuple[Measurement, ...] = ()
    """Reports quote the first."""
    backbone: str
    credits: tuple[str, ...] = ()
    licence: str
    command: str

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if set(self.thresholds) != set(self.classes):
            raise ValueError("each class needs exactly one threshold")
        if not set(self.exclusive) <= set(self.classes):
            raise ValueError("exclusive grades are among the classes")
        if any(set(member.classes) != set(self.classes) for member in self.members):
            raise ValueError("the members of an ensemble have its classes")
        if self.members and self.role != "detector":
            raise ValueError("only detectors make an ensemble")
        if any((member.role, member.kind) != (self.role, self.kind) for member in self.members):
            raise ValueError("the members of an ensemble are detectors for its kind")
        if self.members and (self.stage or self.calibration):
            raise ValueError("an ensemble's stages and calibration are its members'")
        if self.stage and self.stage.role != "locator":
            raise ValueError("a stage is a locator")
        if self.role != "locator" and self.kind is None:
            raise ValueError(f"a {self.role} needs a kind")
        if self.role == "numberer" and not set(self.classes) <= {*NUMBERS, UNNUMBERED}:
            raise ValueError(f"a numberer's classes are FDI numbers, 11 to 48, and {UNNUMBERED}")
        if self.role == "locator" and self.kind and len(self.classes) > 1:
            raise ValueError("a locator for one kind has one class")
        if not set(self.kinds) <= set(get_args(DentalKind)):
            raise ValueError("a locator needs a kind, or classes among panoramic, intraoral, photo")
        return self

    @property
    def kinds(self) -> tuple[DentalKind, ...]:
        return (self.kind,) if self.kind else cast(tuple[DentalKind, ...], self.classes)

    @property
    def all_weights(self) -> tuple[Weights, ...]:
        """Its own, its stage's and its members'."""
        parts = (self.stage, *self.members) if self.stage else self.members
        return (*self.weights, *(weights for part in parts for weights in part.all_weights))

    @property
    def id(self) -> str:
        return f"{self.name}@{self.version}"
