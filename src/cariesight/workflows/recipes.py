"""List the built-in recipes."""

from dataclasses import dataclass

from cariesight.training.recipe import Recipe, built_in_names, load_recipe
from cariesight.workflows.extras import require_train_extra


@dataclass(frozen=True, slots=True)
class RecipeSummary:
    recipe: Recipe
    parameters: int
    """At inference, with the recipe's usual number of classes."""


def recipes() -> list[RecipeSummary]:
    """Each built-in recipe with the size of its network. Nothing is downloaded."""
    require_train_extra()
    from cariesight.training.networks import parameters_of

    built_in = map(load_recipe, built_in_names())
    return [RecipeSummary(one, parameters_of(one, one.usual_classes)) for one in built_in]
