"""Finding the image files that labels name, with one listing of each folder."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache
from pathlib import Path

from cariesight.core.case import Case
from cariesight.imaging.discovery import IMAGE_SUFFIXES, RESULTS_MARKER, find_images
from cariesight.labels.names import IMAGE_FOLDERS, candidates, is_label_folder


def locate(
    names: Sequence[str], source: Path, images: Path | None, excluded: Set[Path] = frozenset()
) -> list[list[Path]]:
    """For each name, the files that it may mean: none, one or, if it is ambiguous, more.

    The first place with an answer wins: `images`, then the name as a path from the labels'
    folder, then folders beside the labels, then the name as a path from the working folder.
    """
    found: list[list[Path]] = [[] for _ in names]
    for answers in _searches(names, source, images, excluded):
        found = [known or answer for known, answer in zip(found, answers, strict=True)]
        if all(found):
            break
    return found


def names_from(folder: Path, cases: Sequence[Case]) -> list[str]:
    """Names that lead from a folder to each image, or the case's own name if it has no file."""
    start = folder.resolve()

    @cache
    def way_to(target: str) -> str:
        try:
            way = os.path.relpath(target or ".", start)
        except ValueError:  # Windows has no relative path to another drive.
            way = os.path.abspath(target)
        return "" if way == "." else Path(way).as_posix().removesuffix("/") + "/"

    return [
        way_to(os.path.dirname(case.path)) + case.path.name if case.path else case.name
        for case in cases
    ]


def _searches(
    names: Sequence[str], source: Path, images: Path | None, excluded: Set[Path]
) -> Iterator[list[list[Path]]]:
    def by_name(root: Path, files: Iterable[Path]) -> list[list[Path]]:
        return _by_name(names, root, [file for file in files if file not in excluded])

    home = (source if source.is_dir() else source.parent).resolve()
    if images:
        yield _as_paths(names, images.resolve())
        yield by_name(images.resolve(), find_images([images.resolve()]))
    yield _as_paths(names, home)
    # Labels in `annotations/` or `labels/train/` have their images in a folder further up.
    above = [up.parent for up in (home, home.parent) if is_label_folder(up.name)]
    for root in (home, *above):
        beside = [path for path in listing(root) if os.path.isdir(path)]
        usual = [folder for folder in beside if folder.name.lower() in IMAGE_FOLDERS]
        for folder in usual:
            if root == home.parent.parent and os.path.isdir(folder / home.name):
                yield by_name(folder / home.name, find_images([folder / home.name]))
            yield _as_paths(names, folder)
        yield by_name(root, [*images_in(root), *find_images(usual)])
        yield _as_paths(names, root)
        others = [folder for folder in beside if _may_hold_images(folder)]
        if root == home and source.is_dir():
            yield by_name(root, find_images(others))
        else:
            yield by_name(root, (file for folder in others for file in images_in(folder)))
    if os.path.isdir(shared := home.parent / "images"):  # Beside each reader's own folder.
        yield by_name(shared, find_images([shared]))
    yield _as_paths(names, Path.cwd())


def _may_hold_images(folder: Path) -> bool:
    """Masks and our own overlays have the names of the images, too."""
    return not is_label_folder(folder.name) and not os.path.exists(folder / RESULTS_MARKER)


def _as_paths(names: Sequence[str], root: Path) -> list[list[Path]]:
    @cache
    def contents(folder: str) -> tuple[Path, set[str]]:
        path = Path(os.path.normpath(root / folder))
        # On Windows, a glance at //host/share would send the user's credentials to that host.
        if folder.startswith("//") and path.anchor != root.anchor:
            return path, set()
        return path, set(_names_in(path))

    found = []
    for name in names:
        folder, slash, file = name.rpartition("/")
        path, files = contents(folder + slash)
        found.append([path / file] if file in files else [])
    return found


def _by_name(names: Sequence[str], root: Path, files: list[Path]) -> list[list[Path]]:
    if not files:
        return [[] for _ in names]
    found = candidates(names, ["/".join(file.parts[len(root.parts) :]) for file in files])
    claims = Counter(fits[0] for fits in found if len(fits) == 1)
    # A file that two names fit is the image of at most one of them, and nothing says which.
    return [[files[fit] for fit in fits[:4] if claims[fit] < 2 or len(fits) > 1] for fits in found]


def _names_in(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (OSError, ValueError):
        return []


def listing(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(_names_in(folder)) if not name.startswith(".")]


def images_in(folder: Path) -> list[Path]:
    return [path for path in listing(folder) if path.suffix.lower() in IMAGE_SUFFIXES]
