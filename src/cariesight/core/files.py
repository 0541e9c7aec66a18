"""Writing files so that a kill leaves the old content or the new, never a part."""

import os
import secrets
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

_DRAFT = ".draft-"
_looking = threading.Lock()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden draft path, with the same suffix, that becomes `path` if the block ends.

    Drafts of `path` that a killed process left behind are then removed.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    with _looking:  # Or another thread's draft could pass for one that was left behind.
        left_behind = _drafts_first_found_in(path.parent.absolute())
    prefix = f"{_DRAFT}{zlib.crc32(os.fsencode(path.name)):08x}"
    draft = path.with_name(f"{prefix}{secrets.token_hex(4)}{path.suffix}")
    try:
        yield draft
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
    for stale in left_behind:
        if stale.name.startswith(prefix):
            with suppress(OSError):
                stale.unlink()


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a hidden draft folder, whose contents move into `folder` if the block ends.

    Files move last, since they are what names the rest. A killed process's draft is removed.
    """
    for stale in folder.glob(f"{_DRAFT}folder-*"):
        shutil.rmtree(stale)
    draft = folder / f"{_DRAFT}folder-{secrets.token_hex(4)}"
    draft.mkdir(parents=True)
    try:
        yield draft
        for part in sorted(draft.iterdir(), key=Path.is_file):
            part.rename(folder / part.name)
    finally:
        shutil.rmtree(draft)


def write_atomically(path: Path, content: str | bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


@lru_cache
def _drafts_first_found_in(folder: Path) -> list[Path]:
    """Listing a large folder again for every file would take longer than the writing."""
    return list(folder.glob(f"{_DRAFT}*"))
