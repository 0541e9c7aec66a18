"""What `detect` and `gate` share: pipelines that stay loaded, and files worked through in order."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias, TypeVar

from cariesight.core.errors import InputError, UsageError
from cariesight.imaging.discovery import find_images
from cariesight.imaging.reading import ImageSource, PathLike
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.pipeline import Pipeline
from cariesight.runtime.registry import bundles_in_use
from cariesight.runtime.session import usable_cores

T = TypeVar("T")
Paths: TypeAlias = PathLike | Iterable[PathLike]

# Past these, networks this small gain nothing, and each worker holds an image in memory.
_MOST_THREADS = 4
_MOST_WORKERS = 8


class Batch:
    """The images in some files and folders, other than those in `skip`, and their pipeline."""

    def __init__(self, paths: Paths, models: Paths, skip: Path | None = None) -> None:
        bundles = bundles_in_use(listed(models))
        found = find_images(map(Path, listed(paths)), skip=skip)
        first = list(islice(found, 2))
        if not first:
            raise InputError("No image was found there.")
        self._files = chain(first, found)
        # Several images run side by side on a core each; a lone image gets all the cores.
        self._workers = worker_count() if len(first) > 1 else 1
        self.pipeline = _pipeline(bundles, 1 if self._workers > 1 else lone_threads())

    def map(self, work: Callable[[Path], T]) -> Iterator[T]:
        """Like `Executor.map`, but only a few files ahead of the consumer."""
        waiting: deque[Future[T]] = deque()
        with ThreadPoolExecutor(self._workers) as pool:
            for path in self._files:
                waiting.append(pool.submit(work, path))
                if len(waiting) > 2 * self._workers:
                    yield waiting.popleft().result()
            while waiting:
                yield waiting.popleft().result()


def pipeline_for_one(models: Paths) -> Pipeline:
    return _pipeline(bundles_in_use(listed(models)), lone_threads())


def pipeline_for_many(models: Paths) -> Pipeline:
    """For `worker_count` images side by side, on a core each."""
    return _pipeline(bundles_in_use(listed(models)), 1)


def worker_count() -> int:
    return min(usable_cores(), _MOST_WORKERS)


def writable_folder(out: PathLike) -> Path:
    """Make the folder, and learn before any work is done whether it takes files."""
    folder = Path(out)
    if folder.is_file():
        raise UsageError(f"{folder} is a file. --out takes a folder.")
    probe = folder / ".cariesight-probe"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        probe.touch()
        probe.unlink(missing_ok=True)
    except OSError as error:
        raise UsageError(
            f"Cannot write to {folder} ({error.strerror}). Give --out another folder."
        ) from error
    return folder


def name_of(image: ImageSource, name: str | None) -> str:
    if name is not None:
        return name
    return os.fspath(image) if isinstance(image, str | os.PathLike) else "image"


def lone_threads() -> int:
    return min(usable_cores(), _MOST_THREADS)


@lru_cache(maxsize=4)
def _pipeline(bundles: tuple[Bundle, ...], threads: int) -> Pipeline:
    return Pipeline(bundles, threads)


def listed(one_or_more: Paths) -> Iterable[str]:
    several = [one_or_more] if isinstance(one_or_more, str | os.PathLike) else one_or_more
    return (os.fspath(path) for path in several)
