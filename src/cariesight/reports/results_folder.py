"""The folder that `detect --out` fills, and that lets a second run skip what is done.

    report.html      an index of the images; after a run on one image, that image's report
    summary.csv      a row for each image
    findings.csv     a row for each finding
    results.jsonl    a line for each image
    per-image/       NAME.jpg (the overlay), NAME.html (the report), NAME.json (the record)
    dicom/           each image's DICOM objects, if they were asked for

The first four list the latest run in input order, then the other images in the folder.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeAlias

import cariesight
from cariesight.core.card import ModelCard
from cariesight.core.errors import UsageError
from cariesight.core.files import write_atomically
from cariesight.core.image import Image
from cariesight.core.result import Finding, Result
from cariesight.core.teeth import Notation
from cariesight.imaging.discovery import RESULTS_MARKER
from cariesight.reports.image_report import write_image_report
from cariesight.reports.listing import Listing
from cariesight.reports.wording import detector_of
from cariesight.runtime.explaining import HeatMap

DicomWriter: TypeAlias = Callable[[Path, Result, Image | None, Path], list[Path]]
"""Writes the objects for a source file into a folder, and returns their paths."""

_PER_IMAGE = "per-image"
_DICOM = "dicom"
_SCRATCH = ".listing-draft-"
# What stands near the start of each folder-wide file, if it is ours.
_SIGNATURES = {
    "report.html": b'content="cariesight detect"',
    "summary.csv": b"image,status,kind,",
    "findings.csv": b"image,number,label,",
    "results.jsonl": b'{"image": ',
}


def output_name(path: Path) -> str:
    """The input's name, cut to what every file system takes, and a digest of its whole path."""
    words = re.findall(r"\w+", unicodedata.normalize("NFC", path.stem))
    place = os.path.normcase(os.path.join(os.path.realpath(path.parent), path.name))
    digest = hashlib.sha256(os.fsencode(place)).hexdigest()[:12]
    return f"{'-'.join(words)[:40] or 'image'}-{digest}"


def dicom_paths(source: Path, folder: Path) -> dict[str, Path]:
    """Where each of the objects that a source file may have is written."""
    stem = output_name(source)
    return {name: folder / f"{stem}.{name}.dcm" for name in ("report", "presentation", "capture")}


class ResultsFolder:
    """A context manager. The folder-wide files are replaced only when its block ends cleanly.

    `finished` and `save` may be called from several threads at once; `add` from one at a
    time. `settings` stands for all that affects a result, other than the input.
    """

    def __init__(
        self,
        out: Path,
        *,
        cards: Sequence[ModelCard],
        threshold: float | None,
        settings: str,
        notation: Notation = "fdi",
        write_dicom: DicomWriter | None = None,
    ) -> None:
        self._out = out
        self._cards = cards
        self._threshold = threshold
        self._notation = notation
        self._write_dicom = write_dicom
        self._subfolders = [_PER_IMAGE, _DICOM] if write_dicom else [_PER_IMAGE]
        whole = json.dumps([cariesight.__version__, threshold, settings, notation])
        self._settings = hashlib.sha256(whole.encode()).hexdigest()[:16]
        self._stamps_before_reading: dict[Path, str | None] = {}

    def __enter__(self) -> Self:
        self._refuse_others_files()
        self._out.mkdir(parents=True, exist_ok=True)
        # A search for images passes over a marked folder, so one with the user's files is not.
        if not any(self._out.iterdir()):
            (self._out / RESULTS_MARKER).touch()
        for name in self._subfolders:
            (self._out / name).mkdir(exist_ok=True)
            (self._out / name / RESULTS_MARKER).touch()
        for left_by_a_kill in self._out.glob(f"{_SCRATCH}*"):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory("", _SCRATCH, self._out))
            listing = Listing(Path(scratch, "listing.sqlite"), self._cards, self._notation)
            self._listing = stack.enter_context(closing(listing))
            self._cleanup = stack.pop_all()
        return self

    def __exit__(
        self,
        error_type: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        with self._cleanup:
            if error is None:
                self._write_listing()

    def finished(self, path: Path) -> Result | None:
        """The stored result, if file, settings and outputs are as they were. Never an error."""
        stamp = self._stamp(path)
        result, source = self._stored(_stem(path))
        current = stamp and source.get("stamp") == stamp and self._has_dicom(source)
        if result is None or result.status == "error" or not current:
            # A file that changes while it is analysed must not pass as finished next time.
            self._stamps_before_reading[path] = stamp
            return None
        return result if source["path"] == str(path) else replace(result, image=str(path))

    def save(
        self,
        path: Path,
        result: Result,
        image: Image | None,
        heat_maps: Mapping[Finding, HeatMap] | None = None,
    ) -> None:
        """Write the image's own files. Without its record, which comes last, they do not count."""
        stamp = self._stamps_before_reading.pop(path, self._stamp(path))
        record, page, overlay = self._files(_stem(path))
        record.unlink(missing_ok=True)
        # Earlier objects would contradict the new report, and a killed run's are in no record.
        for stale in filter(Path.is_file, dicom_paths(path, self._out / _DICOM).values()):
            stale.unlink(missing_ok=True)
        write_image_report(
            page,
            overlay,
            result,
            image,
            name=path.name,
            cards=self._cards,
            threshold=self._threshold,
            notation=self._notation,
            heat_maps=heat_maps or {},
        )
        source: dict[str, object] = {
            "path": str(path),
            "stamp": stamp,
            "classes": self._sought(result),
        }
        if self._write_dicom:
            objects = self._write_dicom(path, result, image, self._out / _DICOM)
            source["dicom"] = [each.name for each in objects]
        write_atomically(record, json.dumps(result.to_dict() | {"source": source}) + "\n")

    def add(self, path: Path, result: Result) -> None:
        """List a finished or saved image, after those added before it."""
        self._listing.add(_stem(path), result, self._sought(result), earlier=False)

    def _refuse_others_files(self) -> None:
        for name in (*_SIGNATURES, *self._subfolders):
            path = self._out / name
            if os.path.lexists(path) and not _is_ours(path):
                raise UsageError(
                    f"{path} was not written by `cariesight detect`, or was changed since, and "
                    "would be overwritten. Move it, or give --out another folder."
                )

    def _has_dicom(self, source: dict[str, Any]) -> bool:
        """Whether the objects are there, or are not wanted."""
        objects = source["dicom"]
        return not self._write_dicom or (objects is not None and all(map(Path.is_file, objects)))

    def _sought(self, result: Result) -> tuple[str, ...]:
        card = detector_of(result, self._cards)
        return card.classes if card and result.findings is not None else ()

    def _stamp(self, path: Path) -> str | None:
        try:
            status = path.stat()
        except OSError:
            return None
        # Files from one archive can share size and date, and then be renamed or copied over.
        marks = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
        return f"{marks} {self._settings}"

    def _files(self, stem: str) -> list[Path]:
        return [self._out / f"{stem}.{suffix}" for suffix in ("json", "html", "jpg")]

    def _stored(self, stem: str) -> tuple[Result | None, dict[str, Any]]:
        """A record's result and source. A damaged or incomplete set of files counts as none."""
        record, *outputs = self._files(stem)
        try:
            fields = json.loads(record.read_bytes())
            source = {key: fields["source"][key] for key in ("path", "stamp", "classes")}
            names = fields.pop("source").get("dicom")
            source["dicom"] = names and [self._out / _DICOM / Path(name).name for name in names]
            result = Result.from_dict(fields)
        except (OSError, ValueError, KeyError, TypeError):
            return None, {}
        return result if all(map(Path.is_file, outputs)) else None, source

    def _write_listing(self) -> None:
        listing = self._listing
        with os.scandir(self._out / _PER_IMAGE) as entries:
            for entry in entries:
                record = re.fullmatch(r"([\w-]+)\.json", entry.name)
                if record and (stem := f"{_PER_IMAGE}/{record[1]}") not in listing:
                    result, source = self._stored(stem)
                    # A mistyped path has no stamp, and is not worth listing for ever.
                    if result and source["stamp"]:
                        listing.add(stem, result, source["classes"], earlier=True)
        listing.write_lines(self._out / "results.jsonl")
        if only := listing.only_stem():
            write_atomically(self._out / "report.html", self._files(only)[1].read_bytes())
        else:
            listing.write_index(self._out / "report.html", self._threshold)
        # Last, since Windows cannot replace a file that a spreadsheet has open.
        listing.write_summary(self._out / "summary.csv")
        listing.write_findings(self._out / "findings.csv")


def _stem(path: Path) -> str:
    return f"{_PER_IMAGE}/{output_name(path)}"


def _is_ours(path: Path) -> bool:
    if path.name not in _SIGNATURES:
        return path.is_dir() and ((path / RESULTS_MARKER).exists() or not any(path.iterdir()))
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(200)
    return not start or _SIGNATURES[path.name] in start
