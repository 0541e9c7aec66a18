"""Writing a YOLO folder as Ultralytics reads it: data.yaml, labels/ and a copy of the images."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from cariesight.core import boxes
from cariesight.core.boxes import Size
from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.core.files import filling
from cariesight.core.findings import Findings
from cariesight.labels.names import folded, shortest_names, some, subset_in, without_suffix
from cariesight.labels.shapes import rectangle


def write(labels: LabelSet, path: Path) -> list[str]:
    """`path` is the folder, or its YAML file. Returns what the format could not hold."""
    folder, settings_name = (path.parent, path.name) if path.suffix else (path, "data.yaml")
    cases = [case for case in labels.cases if case.readings]
    _check(folder, settings_name, cases)
    readings = [case.findings for case in cases]
    # Ultralytics takes all lines as polygons if one is.
    as_polygons = any(any(findings.outlines or ()) for findings in readings)
    names = _file_names(cases)

    with filling(folder) as draft:
        for name, case, findings in zip(names, cases, readings, strict=True):
            lines = _lines(findings, case.size or (1, 1), as_polygons)
            _ready(draft / "labels" / f"{without_suffix(name)}.txt").write_text("".join(lines))
            if case.path:
                shutil.copyfile(case.path, _ready(draft / "images" / name))
        subsets = {subset for case in cases if (subset := subset_in(case.subset or ""))}
        settings = {subset: f"images/{subset}" for subset in subsets} or {"train": "images"}
        text = yaml.safe_dump({**settings, "names": dict(enumerate(labels.classes))})
        (draft / settings_name).write_bytes(text.encode())

    lost = {
        "images that nobody read, or that were rejected": len(cases) < len(labels.cases),
        "rejections": any(case.rejected_by for case in cases),
        "readers' names": len(labels.readers) > 1,
        "patients": any(case.patient for case in cases),
        "votes": any(findings.votes is not None for findings in readings),
        "the mark on ignored boxes": any(
            np.any(f.ignored) for f in readings if f.ignored is not None
        ),
        "credits": bool(labels.credits),
        "the sizes of images that were not found": any(case.path is None for case in cases),
    }
    return [what for what, is_lost in lost.items() if is_lost]


def _check(folder: Path, settings_name: str, cases: list[Case]) -> None:
    if shared := next((case for case in cases if len(case.readings) > 1), None):
        raise UsageError(
            f"YOLO holds one reading of an image, and {shared.name} has {len(shared.readings)}. "
            "Join the readers with `cariesight fuse`, or write .json or .csv."
        )
    if unsized := [case.name for case in cases if case.size is None and len(case.findings)]:
        raise InputError(f"YOLO needs the size of {some(unsized)}. Give the folder with --images.")
    for part in ("images", "labels", settings_name):
        if (folder / part).exists():
            raise UsageError(f"{folder / part} exists already. Write YOLO to a new folder.")


def _file_names(cases: list[Case]) -> list[str]:
    """Relative names that stay inside the folder, are legal on Windows and have distinct stems."""
    names = []
    for case, short in zip(cases, shortest_names([case.name for case in cases]), strict=True):
        *folders, file = short.split("/")
        subset = subset_in(case.subset or "")
        folders = [folder for folder in folders if not subset or subset_in(folder) != subset]
        parts = [*filter(None, [subset]), *folders, case.path.name if case.path else file]
        names.append("/".join(re.sub(r'[<>:"|?*\\\x00-\x1f]|^\.', "_", part) for part in parts))
    stems = Counter(folded(without_suffix(name)) for name in names)
    if clashes := [name for name in names if stems[folded(without_suffix(name))] > 1]:
        raise InputError(f"In YOLO, {some(clashes)} would share a label file. Rename the images.")
    return names


def _ready(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _lines(findings: Findings, size: Size, as_polygons: bool) -> Iterator[str]:
    for row, box in enumerate(findings.boxes):
        points = np.stack([boxes.centres(box), boxes.sides(box)])
        if as_polygons:
            first, *others = (findings.outlines and findings.outlines[row]) or rectangle(*box)
            # A line holds one polygon, so further parts hang on threads of no width.
            threads = [np.vstack([first[:1], part, part[:1]]) for part in others]
            points = np.vstack([first, *threads])
        words = [str(findings.labels[row]), *(f"{value:.8f}" for value in (points / size).flat)]
        if findings.scores is not None:
            words.append(repr(float(findings.scores[row])))
        yield " ".join(words) + "\n"
