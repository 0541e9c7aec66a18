"""One run, from labelled cases to a bundle."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import torch
from pydantic import ValidationError
from rich.console import Console
from rich.progress import Progress as ProgressBar

from cariesight.core.card import ModelCard, Split
from cariesight.core.errors import UsageError, first_problem
from cariesight.core.files import write_atomically
from cariesight.core.findings import Findings
from cariesight.nets.contract import Network
from cariesight.runtime.bundle import CARD, Bundle
from cariesight.runtime.model import Model
from cariesight.runtime.registry import bundles_in_use, find_bundle
from cariesight.runtime.session import open_session, usable_cores
from cariesight.training import measuring
from cariesight.training.checkpoint import Checkpoint
from cariesight.training.data import Data, digest, widened
from cariesight.training.export import export, load_weights, torch_forward
from cariesight.training.loop import Trainer
from cariesight.training.monitor import Monitor
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.recipe import Recipe, read_toml
from cariesight.training.sampling import PatchBatches
from cariesight.training.store import store_views
from cariesight.training.survey import Example, preparation_of, settle, survey

CHECKPOINT = "checkpoint.safetensors"
RECIPE = "recipe.toml"
log = logging.getLogger("cariesight")


def run(recipe: Recipe, data: Data, out: Path, command: str, show_progress: bool) -> Bundle:
    """Train, or go on from the checkpoint in `out`, and write the bundle there."""
    started = time.monotonic()
    identity = _identity(recipe, data)
    checkpoint = _checkpoint_in(out, identity)
    with ProgressBar(
        console=Console(stderr=True), transient=True, disable=not show_progress
    ) as bar:
        locators = locators_for(recipe)
        training, validation, test = (
            survey(
                bar.track(widened(part, recipe.widen).cases, description="Reading"),
                locators,
                recipe.kind,
            )
            for part in (data.train, data.validation, data.test)
        )
        training = [one for one in training if recipe.backgrounds or len(one.case.findings)]
        recipe = settle(recipe.changed(_inherited(recipe, out, bool(checkpoint))), training)
        log.info(
            "%d images train and %d validate; regions are scaled to %d px, patches are %d x %d px.",
            *(len(training), len(validation), recipe.span, *recipe.patch_size),
        )
        network = _starting_network(recipe, len(data.train.classes), resuming=bool(checkpoint))
        card = _unmeasured_card(recipe, data, network, command)
        trainer = Trainer(network, recipe, identity, started)
        if checkpoint:
            trainer.resume(checkpoint)
            log.info("Resuming at step %d.", trainer.progress.step)
        write_atomically(out / RECIPE, recipe.to_toml())
        if not trainer.finished:
            _fit(trainer, card, training, validation, out, bar)

    graph = export(trainer.best_network(), card.preparation.channels)
    model = Model(card, open_session(graph, usable_cores()))
    return Bundle.write(out, _measured_card(model, recipe, data.name, validation, test), graph)


def _fit(
    trainer: Trainer,
    card: ModelCard,
    training: Sequence[Example],
    validation: Sequence[Example],
    out: Path,
    bar: ProgressBar,
) -> None:
    def validate(network: Network) -> float:
        model = Model(card, torch_forward(network))
        return measuring.mean_ap(model, validation, trainer.recipe.ious)

    store = out / "prepared-images.tmp"
    try:
        views = store_views(bar.track(training, description="Preparing"), card.preparation, store)
        with closing(Monitor(bar, out / "curves", trainer.progress.step)) as monitor:
            trainer.fit(PatchBatches(views, trainer.recipe), validate, out / CHECKPOINT, monitor)
    except torch.OutOfMemoryError as error:
        raise UsageError("The GPU ran out of memory. Lower the batch or the patch.") from error
    finally:
        # Windows keeps a file that a failed step still maps; the next run replaces it.
        with suppress(OSError):
            store.unlink()


def _identity(recipe: Recipe, data: Data) -> dict[str, Any]:
    """What must stay the same for a run to go on. Its budget may change."""
    settings = recipe.model_dump(mode="json", exclude={"steps", "minutes", "description"})
    return settings | {"data": digest(data.train, data.validation)}


def _checkpoint_in(out: Path, identity: dict[str, Any]) -> Checkpoint | None:
    if not (out / CHECKPOINT).exists():
        if (out / CARD).exists():
            raise UsageError(f"{out} already holds a model. Choose another --out.")
        return None
    checkpoint = Checkpoint.read(out / CHECKPOINT)
    if changed := [key for key, value in checkpoint.identity.items() if identity.get(key) != value]:
        raise UsageError(
            f"{out} holds a run with other {', '.join(changed)}. Choose another --out."
        )
    return checkpoint


def _inherited(recipe: Recipe, out: Path, resuming: bool) -> dict[str, Any]:
    """What the data must not decide afresh, since existing weights depend on it."""
    if resuming and (out / RECIPE).exists():
        earlier = read_toml(out / RECIPE)
        return {key: earlier.get(key) for key in ("kind", "channels", "span", "min_share", "patch")}
    if recipe.start_from:
        channels = find_bundle(recipe.start_from).card.preparation.channels
        if recipe.channels not in (None, channels):
            raise UsageError(f"{recipe.start_from} takes {channels} channels.")
        return {"channels": channels}
    return {}


def locators_for(recipe: Recipe) -> list[Model]:
    """The stage that will come before this recipe's model."""
    earlier = bundles_in_use() if recipe.role != "locator" else ()
    return [bundle.load(usable_cores()) for bundle in earlier if bundle.card.role == "locator"]


def _starting_network(recipe: Recipe, classes: int, resuming: bool) -> Network:
    torch.manual_seed(recipe.seed)
    if resuming:
        return build_network(recipe, classes, pretrained=False)
    if recipe.start_from:
        network = build_network(recipe, classes, pretrained=False)
        if load_weights(network, find_bundle(recipe.start_from).graph()) < 0.9:
            raise UsageError(f"{recipe.start_from} is another network than this recipe's.")
        return network
    if not recipe.pretrained:
        log.warning("%s starts without pretrained weights.", recipe.backbone)
    return build_network(recipe, classes, pretrained=recipe.pretrained)


def _unmeasured_card(recipe: Recipe, data: Data, network: Network, command: str) -> ModelCard:
    inherited = find_bundle(recipe.start_from).card.credits if recipe.start_from else ()
    shared = {"name", "version", "role", "kind", "boxes", "nms_iou", "backbone", "licence"}
    try:
        return ModelCard(
            **recipe.model_dump(include=shared),
            classes=data.train.classes,
            preparation=preparation_of(recipe),
            thresholds=dict.fromkeys(data.train.classes, 0.5),
            thresholds_from="not yet chosen",
            parameters=count_parameters(network),
            credits=tuple(dict.fromkeys((*data.train.credits, *inherited))),
            command=command,
        )
    except ValidationError as error:
        raise UsageError(f"These labels do not fit the recipe: {first_problem(error)}.") from error


def _measured_card(
    model: Model, recipe: Recipe, name: str, validation: Sequence[Example], test: Sequence[Example]
) -> ModelCard:
    """Thresholds come from the validation images; the test images only report."""
    on_validation = measuring.predict(model, validation)
    thresholds, source = measuring.choose_thresholds(
        model.card, validation, on_validation, recipe.ious[0]
    )
    parts: dict[Split, tuple[Sequence[Example], list[Findings]]] = {
        "test": (test, measuring.predict(model, test)),
        "validation": (validation, on_validation),
    }
    measurements = tuple(
        measuring.measurement(*part, thresholds, iou=iou, data=name, split=split)
        for split, part in parts.items()
        if part[0]
        for iou in recipe.ious
    )
    return model.card.model_copy(
        update={"thresholds": thresholds, "thresholds_from": source, "measurements": measurements}
    )
