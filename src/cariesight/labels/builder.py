"""What a format's reader tells about its files, before any of it is checked or mended."""

import math
import posixpath
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from cariesight.core.boxes import Size, hull
from cariesight.core.case import LabelSet, Note, Viewing
from cariesight.core.errors import InputError
from cariesight.core.findings import Outline
from cariesight.core.warp import Warp
from cariesight.labels.mending import MAX_COORDINATE
from cariesight.labels.names import class_key, is_label_folder
from cariesight.labels.pseudonyms import pseudonym

Id: TypeAlias = int | str
Part: TypeAlias = Literal["findings", "region", "teeth"]
"""What is read of the output of `detect`."""

_MOST_IMPLIED_READINGS = 2_000_000


@dataclass(slots=True, eq=False)
class Entry:
    """One image."""

    number: int
    name: str
    where: str
    subset: str | None
    size: Size | None = None
    path: Path | None = None
    patient: str | None = None
    source_id: Id | None = None
    relative: bool = False
    """Its coordinates are shares of the width and height, not pixels."""
    warp: Warp | None = None
    """From the frame of its coordinates to the upright image, where they differ."""
    readers: set[str] = field(default_factory=set)
    rejected_by: set[str] = field(default_factory=set)
    viewing: Viewing | None = None

    def declare_size(self, width: Any, height: Any) -> None:
        """A size of 0 is what many tools write for none."""
        size = round(float(width or 0)), round(float(height or 0))
        if min(size) < 0 or max(size) > MAX_COORDINATE:
            raise ValueError(f"no image is {size[0]} x {size[1]} pixels")
        if all(size):
            if self.size not in (None, size):
                raise ValueError(f"{self.name} has another size at {self.where}")
            self.size = size


class Builder:
    """Collects images, readings and marks from one or more files, for `assemble`."""

    def __init__(
        self, source: Path, images: Path | None, like: LabelSet | None, part: Part = "findings"
    ) -> None:
        self.source, self.images, self.like, self.part = source, images, like, part
        self.at = str(source)
        """The file, and the line or entry, being read. Notes and errors quote it."""
        self.reader = ""
        """Who is taken to have read an image, where the file does not say."""
        self.folder = ""
        """Goes before each name, where a file lies below the source folder."""
        self.subset: str | None = None
        self.separate_files: list[Path] = []
        """Whole data sets in the source folder, to be read one by one and joined."""
        self.not_images: set[Path] = set()
        """Masks, which have the names of their images."""
        self.entries: dict[tuple[str | None, str], Entry] = {}
        self.classes: list[str] = []
        self.category_names: dict[Id, str] = {}
        self.credits: list[str] = []
        self.notes: list[Note] = []
        # A column each, since NumPy takes flat lists several times faster than rows.
        self.places: list[str] = []
        self.owners: list[int] = []
        self.readers: list[str] = []
        self.labels: list[int] = []
        self.corners: list[float] = []
        self.scores: list[float] = []
        self.votes: list[int] = []
        self.outlines: list[Outline] = []
        self.ignored: list[bool] = []
        self._label_of: dict[str, int] = {}

    @contextmanager
    def parsing(self, path: Path, format_name: str) -> Iterator[None]:
        """Turn whatever a malformed entry causes into an error that names the entry."""
        self.at = str(path)
        try:
            yield
        except KeyError as error:
            raise InputError(f"{self.at}: {format_name} needs {error} here.") from None
        except (ValueError, OverflowError) as error:
            raise InputError(f"{self.at}: {error!s:.500}.") from None
        except (TypeError, AttributeError, IndexError):
            raise InputError(f"{self.at}: a value is missing or unlike {format_name}'s.") from None

    def note(self, problem: str, *, mended: bool = False) -> None:
        self.notes.append(Note(self.at, problem, mended))

    def check_all_read_all(self, readers: int, images: int) -> None:
        """A small file can imply a vast number of empty readings."""
        if readers > 1 and readers * images > _MOST_IMPLIED_READINGS:
            raise InputError(
                f"{self.source} has {readers:,} readers and {images:,} images, too many to take "
                'it that all saw all. In COCO, list each image\'s own "readers".'
            )

    def image(
        self,
        name: str,
        width: Any = None,
        height: Any = None,
        *,
        patient: Id | None = None,
        subset: str | None = None,
    ) -> Entry:
        """The image of this name, new or known."""
        name = name.strip().replace("\\", "/")
        if not name.rpartition("/")[2]:
            raise ValueError("the image has no name")
        if self.folder and ":" not in name and ("/" in name or not is_label_folder(self.folder)):
            name = posixpath.normpath(posixpath.join(self.folder, name))
        subset = self.subset or subset
        entry = self.entries.get((subset, name))
        if entry is None:
            entry = self.entries[subset, name] = Entry(len(self.entries), name, self.at, subset)
        entry.declare_size(width, height)
        if patient is not None and (alias := pseudonym(str(patient))):
            if entry.patient not in (None, alias):
                raise ValueError(f"{name} has another patient at {entry.where}")
            entry.patient = alias
        return entry

    def label(self, name: str | int) -> int:
        """The number of the class of this name, new or known."""
        if not isinstance(name, str | int | float):
            raise TypeError
        name = str(name).strip()
        if name not in self._label_of:
            if not name:
                raise ValueError("the class has no name")
            self._label_of[name] = self._label_of.setdefault(class_key(name), len(self.classes))
            if self._label_of[name] == len(self.classes):
                self.classes.append(name)
        return self._label_of[name]

    def mark(
        self,
        entry: Entry,
        label: int,
        box: Sequence[Any] | None,
        *,
        reader: str | None = None,
        outline: Outline = (),
        score: Any = None,
        votes: Any = None,
        ignored: bool = False,
    ) -> None:
        """Add an object. Its box is x0, y0, x1, y1, or None to take the outline's."""
        if box is None:
            if not outline:
                self.note("left out an object that has neither a box nor an outline")
                return
            box = hull(np.tile(np.concatenate(outline), 2))
        if len(box) != 4 or isinstance(box, str):
            raise ValueError("a box needs four numbers")
        x0, y0, x1, y1 = box
        self.corners += float(x0), float(y0), float(x1), float(y1)
        if score is not None and not math.isfinite(score := float(score)):
            raise ValueError(f"the score is {score}")
        if votes is not None and not 0 <= (votes := int(votes)) < 2**31:
            raise ValueError(f"{votes} is no number of votes")
        reader = reader or self.reader
        entry.readers.add(reader)
        self.places.append(self.at)
        self.owners.append(entry.number)
        self.readers.append(reader)
        self.labels.append(label)
        self.scores.append(math.nan if score is None else score)
        self.votes.append(votes or 0)
        self.outlines.append(outline and tuple(part for part in outline if len(part) >= 3))
        self.ignored.append(ignored)


def polygon(coordinates: Any) -> Outline:
    """An outline from x, y, x, y, ... or from pairs."""
    try:
        points = np.array(coordinates, np.float64).reshape(-1, 2)
    except ValueError:
        raise ValueError("an outline needs pairs of numbers") from None
    if not (np.abs(points) <= MAX_COORDINATE).all():
        raise ValueError("an outline has an impossible number")
    return (points,) if len(points) else ()
