"""From a Builder's columns to a LabelSet: find the images, mend the boxes, group by reader."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cariesight.core.boxes import Bools, Ints
from cariesight.core.case import Case, LabelSet, Note
from cariesight.core.errors import InputError, UsageError
from cariesight.core.findings import Findings
from cariesight.labels import mending
from cariesight.labels.builder import Builder, Entry
from cariesight.labels.frames import settle
from cariesight.labels.joining import counterparts
from cariesight.labels.locating import locate
from cariesight.labels.names import some, subset_in
from cariesight.labels.numbering import NumberedLabelSet


def assemble(builder: Builder, *, readers_from_classes: bool, check_sizes: bool) -> LabelSet:
    entries = list(builder.entries.values())
    if not entries:
        raise InputError(f"{builder.source} lists no images.")
    if readers_from_classes:
        _take_classes_as_readers(builder)
    _find_files(builder, entries)
    _keep_subsets_apart(builder, entries)

    owners = np.array(builder.owners, np.int64)
    boxes = np.array(builder.corners, np.float64).reshape(-1, 4)
    builder.notes += mending.order_corners(boxes, builder.places)
    marks = Findings(
        boxes,
        np.array(builder.labels, np.int64),
        tuple(builder.classes),
        scores=np.array(builder.scores, np.float64),
        votes=np.array(builder.votes, np.int64),
        ignored=np.array(builder.ignored, np.bool_),
    )
    lost = _settle_frames(builder, entries, owners, marks, check_sizes)
    sizes = np.array([entry.size or (np.inf, np.inf) for entry in entries], np.float64)
    scored = ~np.isnan(builder.scores)
    keep, notes = mending.fit_frames(boxes, sizes[owners], scored, builder.places)

    cases = _cases(builder, entries, owners, replace(marks, outlines=tuple(builder.outlines)), keep)
    kept = tuple(case for entry, case in zip(entries, cases, strict=True) if entry not in lost)
    return NumberedLabelSet(
        marks.classes,
        kept,
        (*builder.notes, *notes),
        tuple(dict.fromkeys(filter(None, builder.credits))),
        listed_classes=marks.classes,
        category_names=builder.category_names,
        image_ids=frozenset(case.source_id for case in kept if case.source_id is not None),
    )


def _take_classes_as_readers(builder: Builder) -> None:
    if len(named := sorted(set(builder.readers))) > 1:
        raise UsageError(
            f"{builder.source} names its readers ({some(named)}): drop --readers-from-classes."
        )
    readers = builder.classes
    builder.readers = [readers[label] for label in builder.labels]
    builder.classes, builder.labels = ["caries"], [0] * len(builder.labels)
    builder.category_names = dict.fromkeys(builder.category_names, "caries")
    for entry in builder.entries.values():
        entry.readers = set(readers if entry.readers else ())
        entry.rejected_by = set(readers if entry.rejected_by else ())


def _find_files(builder: Builder, entries: list[Entry]) -> None:
    wanted = [entry for entry in entries if entry.path is None]
    names = list(dict.fromkeys(entry.name for entry in wanted))
    located = locate(names, builder.source, builder.images, builder.not_images) if names else []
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
    builder: Builder, entries: list[Entry], owners: Ints, marks: Findings, check_sizes: bool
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
        known = twin.size if twin else None
        entry.size = entry.size or known
        is_doubtful = entry.size != known and (check_sizes or known is not None)
        if entry.path and (is_doubtful or entry.size is None):
            _compare_with_file(builder, entry, marks, rows)
        if entry.relative and entry.size:
            marks.boxes[rows] *= entry.size * 2
            for row in rows.tolist():
                builder.outlines[row] = tuple(part * entry.size for part in builder.outlines[row])
        elif entry.relative and len(rows):
            lost.append(entry)
    problem = "the boxes are shares of the image's size, and {} was not found or is unreadable"
    if lost and not any(entry.size for entry in entries):
        raise InputError(
            f"{lost[0].where}: {problem.format(lost[0].name)}. Give the folder with --images."
        )
    builder.notes += [Note(e.where, f"left out: {problem.format(e.name)}", False) for e in lost]
    return set(lost)


def _compare_with_file(builder: Builder, entry: Entry, marks: Findings, rows: Ints) -> None:
    assert entry.path is not None
    frame = settle(entry.path, entry.size, marks.boxes[rows])
    entry.size = frame.size
    if frame.problem:
        builder.notes.append(Note(entry.where, f"{entry.name} {frame.problem}", frame.fits))
    if not frame.fits:
        entry.path = None
    if frame.warp:
        marks.boxes[rows] = frame.warp.boxes(marks.boxes[rows])
        for row in rows.tolist():
            builder.outlines[row] = tuple(map(frame.warp.points, builder.outlines[row]))


def _cases(
    builder: Builder, entries: list[Entry], owners: Ints, marks: Findings, keep: Bools
) -> Iterator[Case]:
    """Sort the marks by reader and image, so that each reading is a slice of one array."""
    readers = sorted({reader for entry in entries for reader in entry.readers})
    numbers = {reader: number for number, reader in enumerate(readers)}
    by = np.array([numbers[reader] for reader in builder.readers], np.int64)
    order = np.lexsort((owners, by))
    order = order[keep[order]]
    tables = {}
    for reader, number in numbers.items():
        rows = order[slice(*np.searchsorted(by[order], [number, number + 1]))]
        tables[reader] = _without_unused_columns(marks.select(rows)), _spans(owners[rows])

    for entry in entries:
        readings = {}
        for reader in sorted(entry.readers - entry.rejected_by):
            table, spans = tables[reader]
            span = spans.get(entry.number, slice(0))
            readings[reader] = Findings(
                table.boxes[span],
                table.labels[span],
                table.classes,
                entry.size,
                None if table.scores is None else table.scores[span],
                None if table.votes is None else table.votes[span],
                None if table.outlines is None else table.outlines[span],
                None if table.ignored is None else table.ignored[span],
            )
        for reader in sorted(entry.readers & entry.rejected_by):
            problem = f"{reader} both read and rejected {entry.name}; the rejection stands"
            builder.notes.append(Note(entry.where, problem, mended=False))
        yield Case(
            entry.name,
            readings,
            entry.path,
            entry.size,
            entry.patient,
            frozenset(entry.rejected_by),
            entry.subset,
            entry.source_id,
        )


def _spans(owners: Ints) -> dict[int, slice]:
    images, starts, counts = np.unique(owners, return_index=True, return_counts=True)
    spans = map(slice, starts.tolist(), (starts + counts).tolist())
    return dict(zip(images.tolist(), spans, strict=True))


def _without_unused_columns(marks: Findings) -> Findings:
    """A reader has a column on every image or on none. A box without a score is a sure one."""
    assert marks.scores is not None
    return replace(
        marks,
        scores=None if np.isnan(marks.scores).all() else np.nan_to_num(marks.scores, nan=1),
        votes=marks.votes if marks.votes is not None and marks.votes.any() else None,
        outlines=marks.outlines if any(marks.outlines or ()) else None,
        ignored=marks.ignored if marks.ignored is not None and marks.ignored.any() else None,
    )
