"""From a Builder's columns to a LabelSet: find the images, mend the boxes, group by reader."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cariesight.core.boxes import Floats, Ints
from cariesight.core.case import Case, LabelSet, Note
from cariesight.core.errors import InputError, UsageError
from cariesight.core.findings import Findings
from cariesight.core.warp import Warp
from cariesight.labels import mending
from cariesight.labels.builder import Builder, Entry
from cariesight.labels.frames import settle
from cariesight.labels.grouping import as_cases
from cariesight.labels.joining import counterparts
from cariesight.labels.locating import locate
from cariesight.labels.names import some, subset_in
from cariesight.labels.numbering import NumberedLabelSet


def assemble(builder: Builder, readers_from_classes: bool) -> LabelSet:
    entries = list(builder.entries.values())
    if not entries:
        raise InputError(f"{builder.source} lists no images.")
    if readers_from_classes:
        _take_classes_as_readers(builder)
    _find_files(builder, entries)
    _keep_subsets_apart(builder, entries)

    owners = np.array(builder.owners, np.int64)
    boxes = np.array(builder.corners, np.float64).reshape(-1, 4)
    mending.void_impossible(boxes)
    builder.notes += mending.order_corners(boxes, builder.places)
    marks = Findings(
        boxes,
        np.array(builder.labels, np.int64),
        tuple(builder.classes),
        scores=np.array(builder.scores, np.float64),
        votes=np.array(builder.votes, np.int64),
        ignored=np.array(builder.ignored, np.bool_),
    )
    lost = _settle_frames(builder, entries, owners, marks)
    mending.void_impossible(boxes, builder.outlines)  # Scaling may have made more.
    sizes = np.array([entry.size or (np.inf, np.inf) for entry in entries], np.float64)
    scored = ~np.isnan(builder.scores)
    keep, notes = mending.fit_frames(boxes, sizes[owners], scored, builder.places)

    cases = as_cases(
        builder, entries, owners, replace(marks, outlines=tuple(builder.outlines)), keep
    )
    kept = tuple(case for entry, case in zip(entries, cases, strict=True) if entry not in lost)
    return NumberedLabelSet(
        marks.classes,
        kept,
        (*builder.notes, *notes),
        tuple(dict.fromkeys(filter(None, builder.credits))),
        listed_classes=marks.classes,
        category_names=builder.category_names,
        image_warps={
            entry.source_id: entry.warp for entry in entries if entry.source_id is not None
        },
    )


def _take_classes_as_readers(builder: Builder) -> None:
    if len(named := sorted(set(builder.readers))) > 1:
        raise UsageError(
            f"{builder.source} names its readers ({some(named)}): drop --readers-from-classes."
        )
    readers = builder.classes
    builder.check_all_read_all(len(readers), len(builder.entries))
    builder.readers = [readers[label] for label in builder.labels]
    builder.classes, builder.labels = ["caries"], [0] * len(builder.labels)
    builder.category_names = dict.fromkeys(builder.category_names, "caries")
    for entry in builder.entries.values():
        entry.readers = set(readers if entry.readers else ())
        entry.rejected_by = set(readers if entry.rejected_by else ())


def _find_files(builder: Builder, entries: list[Entry]) -> None:
    wanted = [entry for entry in entries if entry.path is None]
    names = list(dict.fromkeys(entry.name for entry in wanted))
    taken = builder.not_images | {entry.path for entry in entries if entry.path}
    located = locate(names, builder.source, builder.images, taken) if names else []
    found = dict(zip(names, located, strict=True))
    for entry in wanted:
        files = found[entry.name]
        if len(files) > 1 and (subset := entry.subset or subset_in(builder.source.name)):
            files = [file for file in files if subset_in(file.parent.name) == subset] or files
        if len(files) == 1:
            entry.path = files[0]
        elif files:
            problem = f"{entry.name} may be {files[0]} or {files[1]}; choose with --images"
            builder.notes.append(Note(entry.where, problem, mended=False))


def _keep_subsets_apart(builder: Builder, entries: list[Entry]) -> None:
    """An image listed in two subsets stays two cases, so that an audit can see the leak."""
    counts = Counter(entry.name for entry in entries)
    files = Counter((entry.name, entry.path) for entry in entries)
    for entry in entries:
        if files[entry.name, entry.path] > 1:
            problem = f"{entry.name} is in more than one subset"
            builder.notes.append(Note(entry.where, problem, mended=False))
        if counts[entry.name] > 1 and entry.subset:
            entry.name = f"{entry.subset}/{entry.name}"


def _settle_frames(
    builder: Builder, entries: list[Entry], owners: Ints, marks: Findings
) -> set[Entry]:
    """Give each image its size and move its marks into it. Returns the images that cannot be."""
    twins: list[Case | None] = [None] * len(entries)
    if builder.like:
        own = [Case(entry.name, {}, entry.path) for entry in entries]
        twins = [
            None if twin is None else builder.like.cases[twin]
            for twin in counterparts(own, builder.like.cases)
        ]
    order = np.argsort(owners, kind="stable")
    starts = np.searchsorted(owners[order], np.arange(len(entries) + 1)).tolist()
    lost = []
    for entry, twin in zip(entries, twins, strict=True):
        rows = order[starts[entry.number] : starts[entry.number + 1]]
        declared, file = entry.size, entry.path or (twin and twin.path)
        is_checked = twin and twin.path == file and twin.size == declared
        if declared is None and file:
            entry.size = settle(file, None, marks.boxes[rows]).size
        entry.size = entry.size or (twin.size if twin else None)
        if entry.relative and entry.size:
            _move(builder, marks, rows, Warp.crop((1, 1), (0, 0, 1, 1), entry.size))
        elif entry.relative and len(rows):
            lost.append(entry)
        if declared and file and not is_checked:
            _compare_with_file(builder, entry, file, marks.boxes[rows])
        if entry.warp:
            _move(builder, marks, rows, entry.warp)
    problem = "the boxes are shares of the image's size, and {} was not found or is unreadable"
    if lost and not any(entry.size for entry in entries):
        raise InputError(
            f"{lost[0].where}: {problem.format(lost[0].name)}. Give the folder with --images; "
            "if each folder of labels is a reader, give each by itself."
        )
    builder.notes += [Note(e.where, f"left out: {problem.format(e.name)}", False) for e in lost]
    return set(lost)


def _compare_with_file(builder: Builder, entry: Entry, file: Path, boxes: Floats) -> None:
    frame = settle(file, entry.size, boxes)
    entry.size, entry.warp = frame.size, frame.warp
    if frame.problem:
        builder.notes.append(Note(entry.where, f"{entry.name} {frame.problem}", frame.fits))
    if not frame.fits:
        entry.path = None


def _move(builder: Builder, marks: Findings, rows: Ints, warp: Warp) -> None:
    marks.boxes[rows] = warp.boxes(marks.boxes[rows])
    for row in rows.tolist():
        builder.outlines[row] = tuple(map(warp.points, builder.outlines[row]))
