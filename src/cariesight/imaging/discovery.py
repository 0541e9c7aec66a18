"""Finding the images among the files and folders that a user names."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from cariesight.imaging.signatures import HEAD_LENGTH, is_dicom

RESULTS_MARKER = ".cariesight-results"
"""A folder that holds a file of this name is our own output: its overlays are not inputs."""

IMAGE_SUFFIXES = frozenset(
    {
        *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".gif", ".tif", ".tiff"),
        *(".webp", ".heic", ".heif", ".hif", ".avif", ".dcm", ".dicom"),
        *(".jp2", ".j2k", ".jxl", ".pgm", ".ppm"),  # Not readable, but reported and not ignored.
    }
)
_SYSTEM_FOLDERS = ("__MACOSX", "$RECYCLE.BIN", "System Volume Information", "@eaDir")


def find_images(paths: Iterable[Path], *, skip: Path | None = None) -> Iterator[Path]:
    """Yield the given files, and the images in and below the given folders, in natural order.

    Whatever might be an image but cannot be examined (a missing file, a folder that cannot be
    listed) is yielded too, so that reading it reports the cause and the batch goes on.
    Nothing is taken from `skip` or a folder of results, unless it is itself among `paths`.
    """
    skipped = [_real(skip)] if skip else []
    for path in paths:
        root = path.parent if _is_dicom_index(path.name) and os.path.isfile(path) else path
        if os.path.isdir(root):
            # A link to a folder above is a loop, and would bring in that folder's other patients.
            yield from _walk(root, {*skipped, *_real(root).parents})
        else:
            yield path


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(_real(folder))
    try:
        names = sorted(os.listdir(folder), key=_natural_order)
    except OSError:
        yield folder
        return
    for name in names:
        if name.startswith(".") or name in _SYSTEM_FOLDERS:
            continue
        path = folder / name
        if not os.path.isdir(path):
            if _may_be_image(path):
                yield path
        elif _real(path) not in seen and not os.path.exists(path / RESULTS_MARKER):
            yield from _walk(path, seen)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Unlike Path.resolve, this never raises on a loop.


def _natural_order(name: str) -> tuple[list[str | int], str]:
    """2 before 10, whatever the letter case."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def _is_dicom_index(name: str) -> bool:
    return name.upper().partition(".")[0] == "DICOMDIR"


def _may_be_image(path: Path) -> bool:
    if _is_dicom_index(path.name):
        return False
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return True
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # Opening a named pipe would wait for ever.
            return False
        with path.open("rb") as file:
            return is_dicom(file.read(HEAD_LENGTH))
    except OSError:
        return not path.suffix[1:].isalpha()  # Named as DICOM files are: IM0001, or by a UID.
