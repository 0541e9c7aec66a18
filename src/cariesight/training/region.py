"""Two-phase training: a model of the teeth's region first, then the detector on its crops."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from cariesight.core import boxes
from cariesight.core.card import Preparation
from cariesight.core.errors import UsageError
from cariesight.runtime.bundle import CARD, Bundle
from cariesight.runtime.model import Model
from cariesight.training.augmentation import visible
from cariesight.training.recipe import Recipe, built_in_names, load_recipe
from cariesight.training.survey import Example, open_case

REGION_FOLDER = "region"
"""Phase 1 is a run of its own, in this subfolder of the detector's."""


def given_region(recipe: Recipe) -> Bundle | None:
    """The trained model that takes the place of phase 1. A two-phase bundle lends its own."""
    source = recipe.region_recipe
    # A folder that merely has a recipe's name may hold a model that has seen the test images.
    if not source or source in built_in_names() or not Path(source, CARD).is_file():
        return None
    bundle = Bundle.open(Path(source))
    card = bundle.card.stage or bundle.card
    if card.role != "locator":
        raise UsageError(f"region_recipe takes a locator, and {source} is a {card.role}.")
    return replace(bundle, card=card)


def region_phase(recipe: Recipe) -> Recipe | None:
    """The recipe of phase 1, if there is one to train."""
    if not recipe.region_recipe or given_region(recipe):
        return None
    # An image without boxes has no hull, which does not mean that it has no teeth.
    settings: dict[str, Any] = {"hull": True, "backgrounds": False, "boxes": "region"}
    settings |= recipe.model_dump(include={"kind", "channels", "seed"}, exclude_none=True)
    if not recipe.pretrained:
        settings["pretrained"] = False
    if recipe.crop_features:
        settings["square"] = True
    if recipe.minutes:
        settings["minutes"] = recipe.minutes * recipe.region_share
    phase = load_recipe(recipe.region_recipe).changed(settings).changed(recipe.region)
    return phase.changed({"role": "locator", "region_recipe": None, "crop_features": False})


def detector_phase(recipe: Recipe) -> Recipe:
    """The recipe with the minutes that phase 1 leaves."""
    if not (recipe.minutes and region_phase(recipe)):
        return recipe
    return recipe.model_copy(update={"minutes": recipe.minutes * (1 - recipe.region_share)})


def focused(example: Example, stage: Model) -> Example:
    return replace(example, scene=stage.focus(open_case(example.case), example.scene))


def cropped(example: Example, preparation: Preparation) -> Example:
    """Less what the crop hides, which cannot be learnt. For training only: it is still missed."""
    window = example.scene.window(
        preparation.margin, preparation.min_share, preparation.margin_down
    )
    shown = visible(example.case.findings, boxes.as_box(window))
    return replace(example, case=replace(example.case, readings={"truth": shown}))
