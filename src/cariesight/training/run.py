"""One run, from labelled cases to a bundle."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import torch
from rich.console import Console
from rich.progress import Progress as ProgressBar

from cariesight.core.errors import UsageError
from cariesight.core.files import write_atomically
from cariesight.nets.contract import Network
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.model import Model
from cariesight.runtime.registry import find_bundle, load_before
from cariesight.runtime.session import open_session, usable_cores
from cariesight.training import measuring
from cariesight.training.anatomy import with_anatomy
from cariesight.training.budget import Budget
from cariesight.training.cards import unmeasured_card
from cariesight.training.data import Data
from cariesight.training.export import export, torch_forward
from cariesight.training.footprint import within_memory
from cariesight.training.grades import exclusive_grades
from cariesight.training.loop import Trainer
from cariesight.training.monitor import Monitor
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.processes import Team
from cariesight.training.recipe import Recipe
from cariesight.training.region import (
    REGION_FOLDER,
    cropped,
    detector_phase,
    focused,
    given_region,
    region_phase,
)
from cariesight.training.resuming import CHECKPOINT, RECIPE, checkpoint_in, identity_of, settled_in
from cariesight.training.sampling import Batches
from cariesight.training.starting import starting_network
from cariesight.training.store import StoredView, store_views
from cariesight.training.survey import Example, preparation_of, settle, settle_images, survey
from cariesight.training.teachers import Teachers

_STORE = "prepared-images-{}.tmp"
log = logging.getLogger("cariesight")


def run(recipe: Recipe, data: Data, out: Path, command: str, show_progress: bool) -> Bundle:
    """Train, or go on from the checkpoint in `out`, and write the bundle there.

    Under `torchrun` every process calls this, and gets the same bundle.
    """
    started, team = time.monotonic(), Team.here()
    team.part_of(recipe.batch)  # Refuses now what would fail after phase 1.
    identity, taught = identity_of(recipe, data), data.as_taught(recipe)
    exclusive = exclusive_grades(taught.train.classes, recipe.exclusive)
    checkpoint = team.led(partial(checkpoint_in, out, identity))
    earlier = find_bundle(recipe.start_from) if recipe.start_from else None
    earlier_card = earlier.card if earlier else None
    bar = ProgressBar(
        console=Console(stderr=True), transient=True, disable=not (show_progress and team.leads)
    )
    with bar:
        training, validation, test = team.led(partial(_surveyed, taught, recipe, bar))
    if recipe.anatomy:
        training = with_anatomy(training, data.train, recipe.anatomy)
    recipe = recipe.changed({"exclusive": exclusive})
    if checkpoint:
        recipe = recipe.changed(team.led(partial(settled_in, out)))
    recipe = settle_images(recipe, training, earlier_card)

    paused = time.monotonic()
    train_region = partial(run, data=data, command=command, show_progress=show_progress)
    region = _region_model(recipe, out / REGION_FOLDER, train_region, is_fixed=bool(checkpoint))
    started += time.monotonic() - paused
    stage = None if recipe.crop_features else region

    with bar:
        if stage:
            training = team.led(partial(_focused, training, stage, bar))
        recipe = settle(recipe, training, earlier_card)
        if not checkpoint and team.size == 1:
            recipe = within_memory(recipe, training)
        _announce(recipe, len(training), len(validation))
        classes = taught.train.classes
        teachers = Teachers.of(recipe, classes) if recipe.teachers else None
        if checkpoint:
            network = build_network(recipe, len(classes), pretrained=False, region=region)
        else:
            network = starting_network(recipe, classes, earlier, region)
        card = unmeasured_card(
            recipe, taught.train, count_parameters(network), command, earlier, region
        )
        training = [cropped(example, card.preparation) for example in training]
        budget = Budget(detector_phase(recipe), math.ceil(len(training) / recipe.batch))
        trainer = Trainer(network, budget, identity, started)
        if checkpoint:
            trainer.resume(checkpoint)
            log.info("Resuming at step %d.", trainer.progress.step)
        team.led(partial(write_atomically, out / RECIPE, recipe.to_toml()))
        first = stage.load(usable_cores()) if stage and team.leads else None
        as_model = partial(Model, card, stage=first)

        def validate(network: Network) -> float:
            return measuring.mean_ap(as_model(torch_forward(network)), validation, recipe.ious)

        try:
            if not trainer.finished:
                _fit(trainer, training, teachers, validate, out, bar)
        finally:
            _remove_stores(out)

    def finish() -> Bundle:
        graph = export(trainer.best_network(), card.preparation.channels)
        model = as_model(open_session(graph, usable_cores()))
        measured = measuring.measured_card(model, recipe.ious, data.sources, validation, test)
        return Bundle.write(out, measured, graph, [stage] if stage else [])

    return team.led(finish)


def _remove_stores(out: Path) -> None:
    """A killed run's too, since they show patients."""
    for file in out.glob("prepared-images*.tmp"):
        # Windows keeps a file that a failed step still maps; the next run removes it.
        with suppress(OSError):
            file.unlink()


def locators_for(recipe: Recipe) -> list[Model]:
    """The stage that comes before this recipe's model, or that names the kind for a hull."""
    needed = recipe.role != "locator" or (recipe.hull and not recipe.kind)
    return load_before(recipe.role) if needed else []


def _region_model(
    recipe: Recipe, folder: Path, train: Callable[..., Bundle], *, is_fixed: bool
) -> Bundle | None:
    """It is fixed once the detector has begun to learn its crops."""
    phase = region_phase(recipe)
    if not phase:
        return given_region(recipe)
    if is_fixed:
        return Team.here().led(partial(Bundle.open, folder))
    log.info("Phase 1: the region, by %s.", phase.name)
    region = train(phase, out=folder)
    log.info("Phase 2: the detector.")
    return region


def _surveyed(data: Data, recipe: Recipe, bar: ProgressBar) -> list[list[Example]]:
    locators = locators_for(recipe)
    training = [case for case in data.train.cases if recipe.backgrounds or len(case.findings)]
    return [
        survey(bar.track(cases, description="Reading"), locators, recipe.kind)
        for cases in (training, data.validation.cases, data.test.cases)
    ]


def _focused(examples: Sequence[Example], stage: Bundle, bar: ProgressBar) -> list[Example]:
    model = stage.load(usable_cores())
    return [focused(example, model) for example in bar.track(examples, description="Cropping")]


def _announce(recipe: Recipe, training: int, validation: int) -> None:
    size = recipe.patch_size
    log.info(
        "%d images train and %d validate; regions are scaled to %d px, %s.",
        *(training, validation, recipe.span),
        f"patches are {size[0]} x {size[1]} px" if size else "and learnt whole",
    )


def _fit(
    trainer: Trainer,
    training: Sequence[Example],
    teachers: Teachers | None,
    validate: Callable[[Network], float],
    out: Path,
    bar: ProgressBar,
) -> None:
    recipe, team = trainer.recipe, trainer.team

    def store(examples: Sequence[Example]) -> list[StoredView]:
        out.mkdir(parents=True, exist_ok=True)
        file, shown = out / _STORE.format(team.rank), bar.track(examples, description="Preparing")
        return store_views(shown, preparation_of(recipe), file, outlines=recipe.masks)

    try:
        views = team.per_machine(store, training)
        batches = Batches(views, recipe, team.part_of(recipe.batch), teachers)
        with closing(Monitor(bar, out / "curves", trainer.progress.step)) as monitor:
            trainer.fit(batches, validate, out / CHECKPOINT, monitor)
    except torch.OutOfMemoryError as error:
        size = "patch" if recipe.patch_size else "span"
        raise UsageError(f"The GPU ran out of memory. Lower the batch or the {size}.") from error
    if trainer.budget.stalled(trainer.progress):
        log.info("Stopped early: %d validations brought no gain.", trainer.progress.stale)
