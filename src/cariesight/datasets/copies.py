"""Near copies among labelled images, by their names and by their pixels."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from cariesight.core.case import Case
from cariesight.core.errors import InputError
from cariesight.datasets import likeness
from cariesight.imaging.reading import read_image
from cariesight.reports.wording import counted

Group: TypeAlias = list[int]
"""Indices into a sequence of cases, ascending."""
_Pictures: TypeAlias = dict[Path, int | InputError | None]
"""For each file, a number that it shares with its copies, or why it has none. None is a blank."""

_remembered: ContextVar[_Pictures] = ContextVar("pictures")
_ROBOFLOW_NAME = re.compile(r"([^/]+)\.rf\.\w+\.\w+$")
# More files than this under one stem were all called `image.jpg`; they are not augmentations.
_MOST_AUGMENTATIONS = 50


@dataclass(frozen=True, slots=True)
class Copies:
    groups: list[Group]
    """Each holds two or more versions of one picture."""
    missing: list[int]
    """Cases without an image file. Like the unreadable, they were compared by name only."""
    unreadable: dict[int, str]
    """The cause, for each file that could not be decoded."""
    blank: list[int]
    """Pictures of one flat tone. They show nobody, so they are nobody's copy."""

    @property
    def caveats(self) -> list[str]:
        """A sentence on the images whose pixels were not compared, if there are any."""
        causes = {"not found (try --images)": self.missing, "unreadable": self.unreadable}
        return [
            f"Near copies were not checked for {counted(len(indices), 'image file')}: {cause}."
            for cause, indices in causes.items()
            if indices
        ]


def sharing(keys: Iterable[Hashable | None]) -> list[Group]:
    """The positions that hold the same key, for each key that repeats. None equals nothing."""
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        if key is not None:
            positions[key].append(position)
    return [group for group in positions.values() if len(group) > 1]


def connected(count: int, links: Iterable[Sequence[int]]) -> list[Group]:
    """All of range(count) in groups, such that no link reaches from one group into another."""
    groups = DisjointSet(range(count))
    for first, *others in links:
        for other in others:
            groups.merge(first, other)
    return sorted(sorted(group) for group in groups.subsets())


def _same_by_name(cases: Sequence[Case]) -> Iterator[Group]:
    yield from sharing(case.path and os.path.abspath(case.path) for case in cases)
    # Two folders may each hold their own `1.jpg`: a name decides only where no pixels can.
    for group in sharing(case.name for case in cases):
        if any(cases[index].path is None for index in group):
            yield group
    stems = (_ROBOFLOW_NAME.search(case.name) for case in cases)
    for group in sharing(stem and stem[1] for stem in stems):
        if len(group) <= _MOST_AUGMENTATIONS:
            yield group


@contextmanager
def searching_once() -> Iterator[None]:
    """In this block, a search among files that were already compared takes the earlier result."""
    token = _remembered.set(_remembered.get({}))
    try:
        yield
    finally:
        _remembered.reset(token)


def _look_at(path: Path) -> likeness.Thumbnail | InputError | None:
    try:
        return likeness.thumbnail(read_image(path, min_side=3 * likeness.SIDE))
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds the file's content.


def _compare(paths: Sequence[Path]) -> _Pictures:
    pictures = _remembered.get({})
    if not pictures.keys() >= set(paths):
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            looks = dict(zip(paths, pool.map(_look_at, paths), strict=True))
        seen = {path: look for path, look in looks.items() if isinstance(look, np.ndarray)}
        pictures.clear()
        pictures.update((p, look) for p, look in looks.items() if not isinstance(look, np.ndarray))
        pictures.update(zip(seen, likeness.alike([*seen.values()]), strict=True))
    return pictures


def find_copies(cases: Sequence[Case]) -> Copies:
    """Group the versions of each picture. Each image file is decoded once, at reduced size."""
    # In order of name, so that the shortlists do not depend on the order of the label file.
    in_order = sorted(enumerate(cases), key=lambda pair: pair[1].name)
    paths = {index: case.path for index, case in in_order if case.path is not None}
    pictures = _compare([*dict.fromkeys(paths.values())])
    found = {index: pictures[path] for index, path in paths.items()}
    by_pixels = sharing(
        one if isinstance(one := found.get(index), int) else None for index in range(len(cases))
    )
    groups = connected(len(cases), [*by_pixels, *_same_by_name(cases)])
    return Copies(
        [group for group in groups if len(group) > 1],
        missing=[index for index, case in enumerate(cases) if case.path is None],
        unreadable={index: str(one) for index, one in found.items() if isinstance(one, InputError)},
        blank=[index for index, one in found.items() if one is None],
    )
