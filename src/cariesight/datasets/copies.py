"""Near copies among labelled images, by their names and by their pixels."""

import os
import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias

from scipy.cluster.hierarchy import DisjointSet

from cariesight.core.case import Case
from cariesight.core.errors import InputError
from cariesight.datasets import likeness
from cariesight.imaging.reading import read_image
from cariesight.reports.wording import counted

Group: TypeAlias = list[int]
"""Indices into a sequence of cases, ascending."""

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


def _look_at(case: Case) -> likeness.Thumbnail | InputError | None:
    assert case.path is not None
    try:
        return likeness.thumbnail(read_image(case.path, min_side=3 * likeness.SIDE))
    except InputError as error:
        return InputError(str(error))  # Without the traceback, which holds the file's content.


def find_copies(cases: Sequence[Case]) -> Copies:
    """Group the versions of each picture. Each image file is decoded once, at reduced size."""
    # In order of name, so that the shortlists do not depend on the order of the label file.
    present = [index for index, case in enumerate(cases) if case.path is not None]
    present.sort(key=lambda index: cases[index].name)
    seen, thumbnails, unreadable, blank = [], [], {}, []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        looks = pool.map(_look_at, (cases[index] for index in present))
        for index, look in zip(present, looks, strict=True):
            if look is None:
                blank.append(index)
            elif isinstance(look, InputError):
                unreadable[index] = str(look)
            else:
                seen.append(index)
                thumbnails.append(look)
    by_pixels = [[seen[row] for row in rows] for rows in sharing(likeness.alike(thumbnails))]
    groups = connected(len(cases), [*by_pixels, *_same_by_name(cases)])
    missing = [index for index, case in enumerate(cases) if case.path is None]
    return Copies([group for group in groups if len(group) > 1], missing, unreadable, blank)
