"""Which models are in use: the bundled ones, then those installed, then those asked for."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from platformdirs import user_data_path

from cariesight.core.errors import UsageError
from cariesight.runtime.bundle import CARD, Bundle

BUNDLED = Path(__file__).with_name("bundled")


def installed_folder() -> Path:
    chosen = os.environ.get("CARIESIGHT_MODELS")
    return Path(chosen) if chosen else user_data_path("cariesight", appauthor=False) / "models"


def bundles_in(folder: Path) -> list[Bundle]:
    return [Bundle.open(card.parent) for card in sorted(folder.glob(f"*/{CARD}"))]


def find_bundle(name_or_folder: str) -> Bundle:
    """A bundle's folder, or the name of an installed or bundled model."""
    if (Path(name_or_folder) / CARD).is_file():
        return Bundle.open(Path(name_or_folder))
    known = {bundle.card.name: bundle for bundle in _available()}
    if name_or_folder not in known:
        raise UsageError(
            f"{name_or_folder} is neither a folder with a {CARD} nor one of: {', '.join(known)}."
        )
    return known[name_or_folder]


def bundles_in_use(asked: Iterable[str] = ()) -> tuple[Bundle, ...]:
    """One bundle for each role and kind of image."""
    chosen = [find_bundle(name) for name in asked]
    slots = [_slot(bundle) for bundle in chosen]
    if repeated := {slot for slot in slots if slots.count(slot) > 1}:
        raise UsageError(f"Give one model for each job; there are two for: {', '.join(repeated)}.")
    return tuple({_slot(bundle): bundle for bundle in (*_available(), *chosen)}.values())


def install(bundle: Bundle) -> Bundle:
    """Copy a bundle to the user's models, beside any other; the newest for each job is in use."""
    return Bundle.write(installed_folder() / bundle.card.name, bundle.card, bundle.graph())


def uninstall(name: str) -> None:
    installed = {bundle.card.name: bundle for bundle in bundles_in(installed_folder())}
    if name not in installed:
        raise UsageError(f"No model named {name} was added.")
    shutil.rmtree(installed[name].folder)


def _available() -> list[Bundle]:
    installed = bundles_in(installed_folder())
    installed.sort(key=lambda bundle: (bundle.folder / CARD).stat().st_mtime_ns)
    return [*bundles_in(BUNDLED), *installed]


def _slot(bundle: Bundle) -> str:
    return f"{bundle.card.kind} {bundle.card.role}" if bundle.card.kind else bundle.card.role
