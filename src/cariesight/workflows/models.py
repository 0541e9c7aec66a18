"""List, install and remove models."""

import os

from cariesight.runtime import registry
from cariesight.runtime.bundle import Bundle
from cariesight.workflows.batches import Paths, listed


def models(asked: Paths = ()) -> list[Bundle]:
    """The models that `detect` uses, given these: one for each role and kind of image."""
    return list(registry.bundles_in_use(listed(asked)))


def add_model(folder: str | os.PathLike[str]) -> Bundle:
    """Copy a bundle to the user's models. It takes over the role and kind that its card names."""
    bundle = registry.find_bundle(os.fspath(folder))
    bundle.load_detector(threads=1)  # A model that cannot run would stop every later `detect`.
    return registry.install(bundle)


def remove_model(name: str) -> None:
    """Delete an added model, so that the one it replaced is used again."""
    registry.uninstall(name)
