"""Looking at the data to settle what a recipe leaves open: kind, crop, scale and patch size."""

import logging
import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.card import DentalKind, ModelCard, Preparation
from cariesight.core.case import Case
from cariesight.core.errors import InputError, UsageError
from cariesight.core.findings import Outline
from cariesight.core.image import Image, Kind
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene
from cariesight.imaging.reading import read_image
from cariesight.runtime.locating import locate, narrowed
from cariesight.runtime.model import Model
from cariesight.training.recipe import Recipe

_WHOLE_PICTURE = (1.0, 1.0)
_MIN_SHARES = {"panoramic": (0.5, 0.35), "photo": (0.2, 0.2)}
_LEAST_COVERAGE = 0.98
_CELLS_PER_SMALL_OBJECT = 2.5
_LARGEST_SPAN = 1536
log = logging.getLogger("cariesight")


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled image, and where the pipeline would look in it."""

    case: Case
    scene: Scene
    kind: Kind | None
    is_grey: bool
    anatomy: Outline = ()
    """The polygons of all its teeth, if they are to be learnt."""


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
    cases: Iterable[Case], earlier: Sequence[Model], kind: DentalKind | None
) -> list[Example]:
    """`earlier` are the locators and numberers that choose the region, in rising precedence."""
    cards = [model.card for model in earlier]
    locators = [model for model in earlier if model.card.role == "locator"]
    numberers = [model for model in earlier if model.card.role == "numberer"]
    examples = []
    for case in cases:
        image = open_case(case)
        if locators and (location := locate(locators, image, kind)):
            scene = location.scene
            for numberer in (model for model in numberers if model.card.kind == location.kind):
                teeth = numberer.teeth(image, scene)
                scene = narrowed(scene, teeth, cards, numberer.card.kinds[0])
            examples.append(Example(case, scene, location.kind, image.is_grey))
        else:
            frame = content_frame(image) or (0, 0, *image.size)
            examples.append(Example(case, Scene(frame, frame), None, image.is_grey))
    return examples


def settle_images(
    recipe: Recipe, examples: Sequence[Example], earlier: ModelCard | None = None
) -> Recipe:
    """The recipe with its kind and channels, which both phases of a run share."""
    kinds_are_classes = recipe.role == "locator" and not recipe.hull
    kind = recipe.kind or (None if kinds_are_classes else _commonest_kind(examples))
    mostly_grey = sum(example.is_grey for example in examples) > len(examples) / 2
    channels = (
        earlier.preparation.channels if earlier else recipe.channels or (1 if mostly_grey else 3)
    )
    if recipe.channels not in (None, channels):
        raise UsageError(f"{recipe.start_from} takes {channels} channels.")
    return recipe.changed({"kind": kind, "channels": channels})


def settle(recipe: Recipe, examples: Sequence[Example], earlier: ModelCard | None = None) -> Recipe:
    """The recipe with nothing left open. `earlier` is the model that it starts from."""
    recipe = settle_images(recipe, examples, earlier)
    # Weights that know these images know them at one scale, which a crop and a span make together.
    known = earlier.preparation if earlier and sees_alike(earlier, recipe) else None
    min_share = _min_share(recipe, examples, known)
    if known and not recipe.span and min_share == known.min_share:
        recipe = recipe.changed({"span": known.span})
    if known and not recipe.clahe:
        recipe = recipe.changed({"clahe": known.clahe})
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
    side = _rounded(2 * large, 128, min(512, max(span, 128)))
    # A region model inside the network would take each patch for a whole picture.
    patch = recipe.patch or ("whole" if recipe.crop_features else side)

    masks = recipe.masks and any(any(truth.outlines or ()) for truth in truths)
    if recipe.masks and not masks:
        log.warning("The training labels have no outlines, so only boxes are learnt.")
    return recipe.changed({"min_share": min_share, "span": span, "patch": patch, "masks": masks})


def preparation_of(settled: Recipe) -> Preparation:
    keys = {"channels", "span", "square", "margin", "margin_down", "min_share", "clahe", "tile"}
    return Preparation(**settled.model_dump(include=keys), multiple=settled.multiple)


def sees_alike(earlier: ModelCard, recipe: Recipe) -> bool:
    theirs = earlier.kind, earlier.role, earlier.preparation.square, bool(earlier.stage)
    return theirs == (recipe.kind, recipe.role, recipe.square, bool(recipe.region_recipe))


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


def _min_share(
    recipe: Recipe, examples: Sequence[Example], known: Preparation | None
) -> tuple[float, float]:
    if recipe.role == "locator" or recipe.crop_features:
        return _WHOLE_PICTURE
    if recipe.region_recipe:
        # The crop is the region model's box; the whole picture would undo it.
        return (recipe.min_share != _WHOLE_PICTURE and recipe.min_share) or (0, 0)
    if recipe.min_share:
        return recipe.min_share
    # Crop to the teeth only if that keeps the labelled objects in view.
    min_share = known.min_share if known else _MIN_SHARES.get(recipe.kind or "", _WHOLE_PICTURE)
    in_view: list[bool] = []
    for example in examples:
        window = example.scene.window(recipe.margin, min_share, recipe.margin_down)
        centres = boxes.centres(example.case.findings.boxes)
        in_view += boxes.hold(window, centres).tolist()
    return min_share if np.mean(in_view) >= _LEAST_COVERAGE else _WHOLE_PICTURE
