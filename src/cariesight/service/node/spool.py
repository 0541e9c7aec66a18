"""Images on disk, from acknowledgement to delivery. A kill at any moment loses none.

    ledger.sqlite    the keys of delivered images; its lock keeps a second node out
    waiting/KEY/     image.dcm and, once it is analysed, results/
    aside/KEY/       the same, for an image that failed or whose results are refused
    drafts/          whatever is half written or half deleted

Each change of state is one rename. A key is a digest, so no name comes from a sender.
"""

import os
import shutil
import sqlite3
import sys
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cariesight.core.errors import UsageError

_LEDGER = "ledger.sqlite"
_FOLDERS = ("waiting", "aside", "drafts")
_IMAGE = "image.dcm"
_RESULTS = "results"
_FAILED = "failed"
_REMEMBERED_SECONDS = 90 * 24 * 3600


class SpoolFullError(Exception):
    pass


class Spool:
    """Any thread may `add`; one thread does the rest."""

    def __init__(self, folder: Path, most_bytes: int) -> None:
        self._waiting, self._aside, self._drafts = folders = [folder / name for name in _FOLDERS]
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._ledger = _locked_ledger(folder)
        shutil.rmtree(self._drafts, ignore_errors=True)
        for each in folders:
            each.mkdir(mode=0o700, exist_ok=True)
        self.recall(failed_too=True)
        for each in (self._waiting, folder):
            _flush_folder(each)
        self._bytes = _length(self._waiting) + _length(self._aside)

    def close(self) -> None:
        with self._lock:
            self._ledger.close()

    def waiting(self) -> list[str]:
        """The keys, oldest first."""
        images = sorted(self._waiting.glob(f"*/{_IMAGE}"), key=os.path.getmtime)
        return [image.parent.name for image in images]

    def add(self, key: str, content: bytes) -> bool:
        """Keep an image durably. False if it is here already, or was delivered."""
        with self._lock:
            known = self._ledger.execute("SELECT 1 FROM delivered WHERE key = ?", [key]).fetchone()
            if known or (self._waiting / key).exists() or (self._aside / key).exists():
                return False
            if self._bytes + len(content) > self._most_bytes:
                # Someone may have cleared out what was set aside.
                self._bytes = _length(self._waiting) + _length(self._aside)
                if self._bytes + len(content) > self._most_bytes:
                    raise SpoolFullError
            self._write(self._waiting / key, {_IMAGE: content})
            return True

    def image(self, key: str) -> Path:
        return self._waiting / key / _IMAGE

    def save_results(self, key: str, objects: Mapping[str, bytes], *, failed: bool) -> None:
        """`failed` says that they only tell of a failure, and that the image must be kept."""
        files = {f"{name}.dcm": content for name, content in objects.items()}
        with self._lock:
            self._write(self._results(key), files | ({_FAILED: b""} if failed else {}))

    def has_results(self, key: str) -> bool:
        return self._results(key).is_dir()

    def has_failed(self, key: str) -> bool:
        return (self._results(key) / _FAILED).exists()

    def unsent(self, key: str) -> list[Path]:
        """The report comes first."""
        return sorted(self._results(key).glob("*.dcm"), reverse=True)

    def mark_sent(self, result: Path) -> None:
        with self._lock:
            result.rename(result.with_suffix(".sent"))

    def any_sent(self, key: str) -> bool:
        return any(self._results(key).glob("*.sent"))

    def finish(self, key: str) -> None:
        """Remember the image's key, and delete all else."""
        with self._lock:
            with self._ledger as ledger:
                now = time.time()
                ledger.execute("DELETE FROM delivered WHERE time < ?", [now - _REMEMBERED_SECONDS])
                ledger.execute("REPLACE INTO delivered VALUES (?, ?)", [key, now])
            length = _length(self._waiting / key)
            self._delete(self._waiting / key)
            self._bytes -= length

    def set_aside(self, key: str) -> None:
        with self._lock:
            (self._waiting / key).rename(self._aside / key)

    def recall(self, *, failed_too: bool) -> list[str]:
        """Let images that were set aside wait again, and return their keys."""
        keys = []
        with self._lock:
            for job in [image.parent for image in self._aside.glob(f"*/{_IMAGE}")]:
                # Someone may be deleting it or, on Windows, have it open in a viewer.
                with suppress(OSError):
                    if (job / _RESULTS / _FAILED).exists():
                        if not failed_too:
                            continue
                        self._delete(job / _RESULTS)
                    keys.append(job.rename(self._waiting / job.name).name)
        return keys

    def _results(self, key: str) -> Path:
        return self._waiting / key / _RESULTS

    @contextmanager
    def _draft(self) -> Iterator[Path]:
        draft = Path(tempfile.mkdtemp(dir=self._drafts))
        try:
            yield draft
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _write(self, folder: Path, files: Mapping[str, bytes]) -> None:
        with self._draft() as draft:
            for name, content in files.items():
                (draft / name).touch(0o600)
                with (draft / name).open("wb") as file:
                    file.write(content)
                    file.flush()
                    _flush(file.fileno())
            _flush_folder(draft)
            draft.rename(folder)
        self._bytes += sum(map(len, files.values()))
        _flush_folder(folder.parent)

    def _delete(self, folder: Path) -> None:
        with self._draft() as draft:
            folder.rename(draft / folder.name)


def _locked_ledger(folder: Path) -> sqlite3.Connection:
    """SQLite's lock works on every system, and ends with the process however that ends."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        names = set(os.listdir(folder)) - {"lost+found", ".DS_Store"}
        if names and _LEDGER not in names and not names.issuperset(_FOLDERS):
            raise UsageError(f"{folder} holds other files. Give the spool a folder of its own.")
        folder.chmod(0o700)
        # Not opened if it is there: closing any descriptor of a file drops the process's lock.
        with suppress(FileExistsError):
            (folder / _LEDGER).touch(0o600, exist_ok=False)
    except OSError as error:
        raise UsageError(f"Cannot keep a spool in {folder} ({error.strerror}).") from error
    ledger = sqlite3.connect(folder / _LEDGER, timeout=0, check_same_thread=False)
    try:
        ledger.executescript(
            """PRAGMA locking_mode = EXCLUSIVE;
            BEGIN EXCLUSIVE;
            CREATE TABLE IF NOT EXISTS delivered (key TEXT PRIMARY KEY, time REAL);
            CREATE INDEX IF NOT EXISTS by_time ON delivered (time);
            COMMIT;"""
        )
    except sqlite3.Error as error:
        ledger.close()
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise UsageError(f"Another node is using {folder}. Give each its own spool.") from None
        raise UsageError(f"{folder / _LEDGER} cannot be used ({error}). Delete it.") from None
    return ledger


def _length(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _flush(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # There, fsync stops at the drive's cache.
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _flush_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder; NTFS journals its renames.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _flush(descriptor)
        finally:
            os.close(descriptor)
