"""Whether the run in a folder may go on, and what it has already decided."""

from pathlib import Path
from typing import Any

from cariesight.core.errors import UsageError
from cariesight.runtime.bundle import CARD
from cariesight.runtime.registry import find_bundle
from cariesight.training.checkpoint import Checkpoint
from cariesight.training.data import Data, digest
from cariesight.training.recipe import BUDGET, Recipe, read_toml
from cariesight.training.region import given_region

CHECKPOINT = "checkpoint.safetensors"
RECIPE = "recipe.toml"

_MAY_CHANGE = {*BUDGET, "validations", "description"}
_SETTLED = ("kind", "channels", "span", "min_share", "patch", "masks", "batch")


def identity_of(recipe: Recipe, data: Data) -> dict[str, Any]:
    """What must stay the same for a run to go on. Its budget may change."""
    settings = recipe.model_dump(mode="json", exclude=_MAY_CHANGE)
    parts = data.as_taught(recipe) if recipe.hull else data
    identity = settings | {"data": digest(parts.train, parts.validation)}
    if region := given_region(recipe):
        identity["region weights"] = [weights.sha256 for weights in region.card.weights]
    if recipe.teachers:
        cards = (find_bundle(source).card for source in recipe.teachers)
        identity["teachers"] = [weights.sha256 for card in cards for weights in card.all_weights]
    return identity


def checkpoint_in(out: Path, identity: dict[str, Any]) -> Checkpoint | None:
    if not (out / CHECKPOINT).exists():
        if (out / CARD).exists():
            raise UsageError(f"{out} already holds a model. Choose another --out.")
        return None
    checkpoint = Checkpoint.read(out / CHECKPOINT)
    if changed := changed_keys(checkpoint.identity, identity):
        raise UsageError(
            f"{out} holds a run with other {', '.join(changed)}. Choose another --out."
        )
    return checkpoint


def changed_keys(stored: dict[str, Any], settings: dict[str, Any]) -> list[str]:
    """A key that recipes have gained since a run was stored had its default in that run."""
    earlier = Recipe.model_construct().model_dump(mode="json") | stored
    if earlier["margin_down"] is None and settings["margin_down"] is not None:
        earlier["margin_down"] = earlier["margin"]
    return [key for key, value in settings.items() if earlier.get(key) != value]


def settled_in(out: Path) -> dict[str, Any]:
    """What the data must not decide afresh, since the checkpoint's weights depend on it."""
    earlier = read_toml(out / RECIPE) if (out / RECIPE).exists() else {}
    return {key: earlier[key] for key in _SETTLED if key in earlier}
