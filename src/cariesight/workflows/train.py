"""Train a model on labelled images."""

import json
import logging
import os
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from cariesight.core.errors import UsageError
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import BUNDLED
from cariesight.training.data import divide
from cariesight.training.processes import Team
from cariesight.training.recipe import load_recipe
from cariesight.training.region import region_phase
from cariesight.workflows.extras import require_train_extra
from cariesight.workflows.loading import LabelSource, load_labels, name_of_labels

_MAY_BE_PATHS = {"start_from", "region_recipe", "region.start_from"}


def train(
    recipe: str | os.PathLike[str],
    data: LabelSource,
    out: str | os.PathLike[str],
    *,
    val: LabelSource | None = None,
    test: LabelSource | None = None,
    minutes: float | None = None,
    settings: Mapping[str, Any] | None = None,
    credits: Iterable[str] = (),
    images: Path | None = None,
    classes: str | None = None,
    patients: str | None = None,
    show_progress: bool = False,
) -> Bundle:
    """Train `recipe` on `data` and write a bundle to `out`; called again, it resumes.

    Validation images come from `val`, else from the data's own split, else are held out.
    Test images, from `test` or the data's own split, are only reported on the card.
    `minutes` replaces the recipe's budget, and `settings` any of its keys. The card repeats
    `credits` beside those in the labels. Under `torchrun`, every process makes this call.
    """
    changes = dict(settings or {})
    budget = {} if minutes is None else {"minutes": minutes}
    chosen = load_recipe(os.fspath(recipe)).changed(changes | budget)
    if "name" not in changes and (BUNDLED / chosen.name).is_dir():
        # Results name their models, so this one must not pass for the bundled one.
        chosen = chosen.changed({"name": f"{chosen.name}-custom"})
    if not region_phase(chosen) and any(key.startswith("region.") for key in changes):
        raise UsageError("region.KEY changes the recipe in region_recipe, and there is none.")
    require_train_extra()
    if not Team.here().leads:
        logging.getLogger("cariesight").setLevel(logging.ERROR)
    load = partial(load_labels, images=images, classes=classes, patients=patients)
    given = {"val": val, "test": test}
    parts = {name: load(source) for name, source in given.items() if source is not None}
    labels = load(data)
    labels = replace(labels, credits=(*labels.credits, *credits))
    sources = name_of_labels(val or data), name_of_labels(test or data)
    divided = divide(sources, labels, parts, chosen.validation_share, chosen.seed)

    # A card travels, so it names files without the folders that they were in.
    words = ["cariesight", "train", Path(recipe).name, "--data", name_of_labels(data)]
    options = {name: name_of_labels(source) for name, source in given.items() if source is not None}
    options |= {"classes": Path(classes).name} if classes else {}
    options |= {} if minutes is None else {"minutes": f"{minutes:g}"}
    for option, value in options.items():
        words += [f"--{option}", value]
    if "teachers" in changes:
        changes["teachers"] = json.dumps([Path(source).name for source in chosen.teachers])
    for key, value in changes.items():
        words += ["--set", f"{key}={Path(value).name if key in _MAY_BE_PATHS and value else value}"]

    from cariesight.training.run import run  # Mistakes above are told without waiting for torch.

    return run(chosen, divided, Path(out), shlex.join(words), show_progress)
