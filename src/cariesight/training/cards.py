"""The card of a model that is about to be trained."""

from pydantic import ValidationError

from cariesight.core.card import ModelCard
from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError, first_problem
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.training.recipe import Recipe
from cariesight.training.survey import preparation_of

_SHARED = {
    "name",
    "version",
    "role",
    "kind",
    "boxes",
    "nms_iou",
    "exclusive",
    "backbone",
    "licence",
}


def unmeasured_card(
    settled: Recipe,
    labels: LabelSet,
    parameters: int,
    command: str,
    earlier: Bundle | None,
    region: Bundle | None,
) -> ModelCard:
    stage = region.card if region and not settled.crop_features else None
    sources = earlier, region, *map(find_bundle, settled.teachers)
    inherited = (credit for one in sources if one for credit in one.card.credits)
    try:
        return ModelCard(
            **settled.model_dump(include=_SHARED),
            classes=labels.classes,
            preparation=preparation_of(settled),
            thresholds=dict.fromkeys(labels.classes, 0.5),
            thresholds_from="not yet chosen",
            stage=stage,
            parameters=parameters + (stage.parameters if stage else 0),
            credits=tuple(dict.fromkeys((*labels.credits, *inherited))),
            command=command,
        )
    except ValidationError as error:
        raise UsageError(f"These labels do not fit the recipe: {first_problem(error)}.") from error
