"""Which models are in use: the bundled ones, then those installed, then those asked for."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

from platformdirs import user_data_path

from cariesight.core.card import Role
from cariesight.core.errors import InputError, UsageError
from cariesight.runtime.bundle import CARD, Bundle
from cariesight.runtime.model import Model
from cariesight.runtime.session import usable_cores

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
    """The bundles that have the last word on some job, in rising precedence."""
    # A gate for one kind goes after a locator for all, so that both have work.
    chosen = sorted(map(find_bundle, asked), key=lambda bundle: -len(bundle.card.kinds))
    jobs = [", ".join(_jobs(bundle)) for bundle in chosen]
    if repeated := next((job for job in jobs if jobs.count(job) > 1), None):
        raise UsageError(f"Give one model for each job; there are two for: {repeated}.")
    ranked = [*(bundle for bundle in _available() if bundle not in chosen), *chosen]
    holders = {job: bundle for bundle in ranked for job in _jobs(bundle)}
    in_use = [bundle for bundle in ranked if bundle in holders.values()]
    # The last to find a region decides it, so a user's locator follows any numberer of theirs.
    last = [b for b in in_use if b.card.role != "numberer" and (b in chosen or not _is_bundled(b))]
    return (*(bundle for bundle in in_use if bundle not in last), *last)


def load_before(role: Role) -> list[Model]:
    """The models in use that choose the region for a model of this role, in rising precedence."""
    earlier = ("locator", "numberer") if role == "detector" else ("locator",)
    return [one.load(usable_cores()) for one in bundles_in_use() if one.card.role in earlier]


def install(bundle: Bundle) -> Bundle:
    """Copy a bundle to the user's models, beside any other; the newest for each job is in use."""
    name = bundle.card.name
    folder = installed_folder() / name
    with suppress(InputError):  # A missing or damaged namesake is no loss.
        if (jobs := _jobs(Bundle.open(folder))) != _jobs(bundle):
            raise UsageError(
                f"The name {name} is taken by an added {', '.join(jobs)}. Remove that one, or "
                f"change the name in {bundle.folder / CARD}."
            )
    return Bundle.write(folder, bundle.card, None, [bundle])


def uninstall(name: str) -> None:
    """By its folder's name, so that a model whose card is damaged can be removed too."""
    folders = {card.parent.name: card.parent for card in installed_folder().glob(f"*/{CARD}")}
    if name not in folders:
        raise UsageError(f"No model named {name} was added.")
    if folders[name].is_symlink():
        folders[name].unlink()
    else:
        # The card goes last, so that a removal which was killed can be run again.
        for weights in folders[name].glob("*.onnx"):
            weights.unlink()
        shutil.rmtree(folders[name])


@cache
def _bundled() -> list[Bundle]:
    return bundles_in(BUNDLED)


def _available() -> list[Bundle]:
    cards = sorted(installed_folder().glob(f"*/{CARD}"))
    cards.sort(key=lambda card: card.stat().st_mtime_ns)
    return [*_bundled(), *(_installed(card.parent) for card in cards)]


def _installed(folder: Path) -> Bundle:
    """Damage is an error: passing over it would answer with another model than the user's."""
    try:
        return Bundle.open(folder)
    except InputError as error:
        raise InputError(
            f"{error} Add the model again, or run `cariesight models remove {folder.name}`."
        ) from error


def _is_bundled(bundle: Bundle) -> bool:
    return bundle.folder.parent == BUNDLED


def _jobs(bundle: Bundle) -> list[str]:
    return [f"{kind} {bundle.card.role}" for kind in sorted(bundle.card.kinds)]
