"""What `gate` asks of a photo, and what it says about one."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from cariesight.core.boxes import Box
from cariesight.core.errors import UsageError

if TYPE_CHECKING:
    import PIL.Image

Problem: TypeAlias = Literal[
    "unreadable",
    "no_mouth",
    "radiograph",
    "too_far",
    "too_close",
    "too_small",
    "too_dark",
    "no_colour",
    "too_blurred",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class Quality:
    """Measures of the teeth's box, each from 0 to 1, that do not depend on resolution."""

    size: float
    """Its share of the picture's width or of its height, whichever is larger."""
    brightness: float
    sharpness: float


@dataclass(frozen=True, slots=True, kw_only=True)
class GateLimits:
    """Bounds on a photo's `Quality`. A minimum of 0 or a maximum of 1 refuses nothing."""

    min_size: float = 0.12
    max_size: float = 1.0
    min_brightness: float = 0.3
    min_sharpness: float = 0.29

    def __post_init__(self) -> None:
        for name in (each.name for each in fields(self)):
            if not 0 <= getattr(self, name) <= 1:
                raise UsageError(f"{name} runs from 0 to 1, and cannot be {getattr(self, name):g}.")
        if self.max_size <= self.min_size:
            raise UsageError(f"max_size must be above min_size, which is {self.min_size:g}.")


DEFAULT_LIMITS = GateLimits()


@dataclass(frozen=True, slots=True, kw_only=True)
class GateResult:
    """Whether a photo is fit to examine. It says nothing about caries."""

    image: str
    score: float | None = None
    """How surely the locator saw a mouth. None if the file could not be read."""
    box: Box | None = None
    """The teeth in pixels of the upright original, if found, even in a refused photo."""
    reason: str | None = None
    """Why the photo was refused and what to do next, in words for a patient."""
    problem: Problem | None = None
    """The same as a key that stays stable when the words change."""
    width: int | None = None
    height: int | None = None
    quality: Quality | None = None
    crop_file: str | None = None
    """Where the crop was written, if it was."""
    cropper: "Callable[[float], PIL.Image.Image] | None" = field(
        default=None, repr=False, compare=False
    )

    @property
    def accepted(self) -> bool:
        return self.problem is None

    def crop(self, margin: float = 0) -> "PIL.Image.Image":
        """The box at full resolution, upright and without metadata. It decodes the source again.

        `margin` is added on each side, as a share of the box's longer side.
        """
        check_margin(margin)
        if self.cropper is None:
            raise UsageError(f"{self.image} was refused, so it has no crop. {self.reason}")
        return self.cropper(margin)

    def to_json(self) -> str:
        """One line of ASCII."""
        own = {each.name: getattr(self, each.name) for each in fields(self) if each.compare}
        return json.dumps({"image": self.image, "accepted": self.accepted} | own, default=asdict)

    def to_dict(self) -> dict[str, Any]:
        values: dict[str, Any] = json.loads(self.to_json())
        return values


def check_margin(margin: float) -> None:
    if not 0 <= margin <= 1:
        raise UsageError(f"The margin is a share of the box from 0 to 1, not {margin:g}.")
