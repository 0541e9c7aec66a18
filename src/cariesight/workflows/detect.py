"""Find caries in one image, or in files and folders."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

from cariesight.core.card import DentalKind
from cariesight.core.errors import InputError
from cariesight.core.result import Result
from cariesight.imaging.discovery import find_images
from cariesight.imaging.reading import ImageSource, PathLike
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.pipeline import Pipeline, check_options
from cariesight.runtime.registry import bundles_in_use
from cariesight.runtime.session import usable_cores

# Past these, networks this small gain nothing, and each worker holds an image in memory.
_MOST_THREADS = 4
_MOST_WORKERS = 8


def detect(
    image: ImageSource,
    *,
    models: PathLike | Iterable[PathLike] = (),
    threshold: float | None = None,
    assume: DentalKind | None = None,
    name: str | None = None,
) -> Result:
    """Analyse one image: a path, a file's bytes, a NumPy array or a Pillow image.

    An image that cannot be read or is not dental gives a result that says so; nothing is raised.
    `models` are bundle folders or names that take over their role and kind, `threshold` replaces
    the models' own score cut-offs, and `assume` overrides the locator's verdict.
    """
    check_options(threshold, assume)
    if name is None:
        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "image"
    pipeline = _pipeline(bundles_in_use(_listed(models)), min(usable_cores(), _MOST_THREADS))
    return pipeline.run(image, name, threshold, assume)[0]


def detect_all(
    paths: PathLike | Iterable[PathLike],
    *,
    out: PathLike | None = None,
    models: PathLike | Iterable[PathLike] = (),
    threshold: float | None = None,
    assume: DentalKind | None = None,
) -> Iterator[Result]:
    """Yield a result for each image in these files and folders, in order, in constant memory.

    With `out`, overlays and reports are written there as the results are drawn, and images that
    an earlier call finished are not analysed again. The folder's index is written at the end.
    """
    check_options(threshold, assume)
    bundles = bundles_in_use(_listed(models))
    folder = None if out is None else Path(out)
    found = find_images(map(Path, _listed(paths)), skip=folder)
    first = list(islice(found, 2))
    if not first:
        raise InputError("No image was found there.")
    files = chain(first, found)
    # Several images run side by side on a core each; a lone image gets all the cores.
    workers = min(usable_cores(), _MOST_WORKERS) if len(first) > 1 else 1
    pipeline = _pipeline(bundles, 1 if workers > 1 else min(usable_cores(), _MOST_THREADS))

    def analysed(path: Path) -> Result:
        return pipeline.run(path, str(path), threshold, assume)[0]

    if folder is None:
        return _in_order(analysed, files, workers)
    return _into_folder(folder, pipeline, files, workers, threshold, assume)


def _into_folder(
    out: Path,
    pipeline: Pipeline,
    files: Iterable[Path],
    workers: int,
    threshold: float | None,
    assume: DentalKind | None,
) -> Iterator[Result]:
    from cariesight.reports.results_folder import ResultsFolder

    settings = f"{pipeline.fingerprint} {assume}"
    with ResultsFolder(out, cards=pipeline.cards, threshold=threshold, settings=settings) as folder:

        def saved(path: Path) -> Result:
            result = folder.finished(path)
            if result is None:
                result, image = pipeline.run(path, str(path), threshold, assume)
                folder.save(path, result, image)
            return result

        for result in _in_order(saved, files, workers):
            folder.add(Path(result.image), result)
            yield result


def _in_order(
    work: Callable[[Path], Result], files: Iterable[Path], workers: int
) -> Iterator[Result]:
    """Like `Executor.map`, but only a few files ahead of the consumer."""
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for path in files:
            waiting.append(pool.submit(work, path))
            if len(waiting) > 2 * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@lru_cache(maxsize=4)
def _pipeline(bundles: tuple[Bundle, ...], threads: int) -> Pipeline:
    return Pipeline(bundles, threads)


def _listed(one_or_more: PathLike | Iterable[PathLike]) -> Iterable[str]:
    several = [one_or_more] if isinstance(one_or_more, str | os.PathLike) else one_or_more
    return (os.fspath(path) for path in several)
