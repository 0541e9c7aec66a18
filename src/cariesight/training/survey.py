"""Looking at the data to settle what a recipe leaves open: kind, crop, scale and patch size."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.card import DentalKind, Preparation
from cariesight.core.case import Case
from cariesight.core.errors import InputError, UsageError
from cariesight.core.image import Image, Kind
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene
from cariesight.imaging.reading import read_image
from cariesight.runtime.locating import locate
from cariesight.runtime.model import Model
from cariesight.training.recipe import Recipe

_WHOLE_PICTURE = (1.0, 1.0)
_MIN_SHARES = {"panoramic": (0.5, 0.35), "photo": (0.2, 0.2)}
_LEAST_COVERAGE = 0.98
_CELLS_PER_SMALL_OBJECT = 2.5
_LARGEST_SPAN = 1536


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled image, and where the pipeline would look in it."""

    case: Case
    scene: Scene
    kind: Kind | None
    is_grey: bool


def open_case(case: Case) -> Image:
    if case.path is None:
        raise InputError(f"The image {case.name} was not found. Name its folder with --images.")
    try:
        image = read_image(case.path)
    except InputError as error:
        raise InputError(f"{case.path}: {error}") from error
    if case.size not in (None, image.size):
        raise InputError(f"{case.path} is {image.size} pixels, but was labelled at {case.size}.")
    return image


def survey(
    cases: Iterable[Case], locators: Sequence[Model], kind: DentalKind | None
) -> list[Example]:
    examples = []
    for case in cases:
        image = open_case(case)
        if locators and (location := locate(locators, image, kind)):
            examples.append(Example(case, location.scene, location.kind, image.is_grey))
        else:
            frame = content_frame(image) or (0, 0, *image.size)
            examples.append(Example(case, Scene(frame, frame), None, image.is_grey))
    return examples


def settle(recipe: Recipe, examples: Sequence[Example]) -> Recipe:
    """The recipe with nothing left open."""
    if recipe.role == "locator":
        recipe = recipe.changed({"min_share": _WHOLE_PICTURE})
    kind = recipe.kind or (_commonest_kind(examples) if recipe.role != "locator" else None)
    min_share = recipe.min_share or _min_share(kind, recipe.margin, examples)
    reach = np.array([boxes.sides(example.scene.grown(min_share)).max() for example in examples])
    truths = [example.case.findings for example in examples]
    labels = np.concatenate([truth.labels for truth in truths])
    # Each object's sides, as a share of its region's longer side.
    shares = np.concatenate([boxes.sides(t.boxes) / r for t, r in zip(truths, reach, strict=True)])

    # The small objects of every class span a few cells of the grid, if the images have the pixels.
    sizes = np.sqrt(shares.prod(axis=1))
    small = min(float(np.quantile(sizes[labels == label], 0.1)) for label in np.unique(labels))
    needed = _CELLS_PER_SMALL_OBJECT * recipe.strides[0] / max(small, 1e-6)
    span = recipe.span or _rounded(min(needed, float(np.median(reach))), 192, _LARGEST_SPAN)
    # A patch holds a large object with as much again of its surroundings.
    large = float(np.quantile(shares.max(axis=1), 0.9)) * span
    patch = recipe.patch or _rounded(2 * large, 128, min(512, max(span, 128)))

    mostly_grey = sum(example.is_grey for example in examples) > len(examples) / 2
    channels = recipe.channels or (1 if mostly_grey else 3)
    return recipe.changed(
        {"kind": kind, "min_share": min_share, "span": span, "patch": patch, "channels": channels}
    )


def preparation_of(settled: Recipe) -> Preparation:
    keys = {"channels", "span", "square", "margin", "min_share"}
    return Preparation(**settled.model_dump(include=keys), multiple=max(settled.strides[-1], 16))


def _rounded(pixels: float, least: int, most: int) -> int:
    return 32 * math.floor(min(max(pixels, least), most) / 32 + 0.5)


def _commonest_kind(examples: Sequence[Example]) -> Kind:
    ((kind, count),) = Counter(example.kind for example in examples).most_common(1)
    if kind is None or kind == "other" or count <= len(examples) / 2:
        raise UsageError(
            "The locator does not see one kind of dental image in this data. "
            "Name it with --set kind=panoramic, kind=intraoral or kind=photo."
        )
    return kind


def _min_share(kind: str | None, margin: float, examples: Sequence[Example]) -> tuple[float, float]:
    """Crop to the teeth only if that keeps the labelled objects in view."""
    min_share = _MIN_SHARES.get(kind or "", _WHOLE_PICTURE)
    in_view: list[bool] = []
    for example in examples:
        window = example.scene.window(margin, min_share)
        centres = boxes.centres(example.case.findings.boxes)
        in_view += boxes.hold(window, centres).tolist()
    return min_share if np.mean(in_view) >= _LEAST_COVERAGE else _WHOLE_PICTURE
