"""From one table of a whole file's marks to each reader's Findings on each image."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cariesight.core.boxes import Bools, Ints
from cariesight.core.case import Case, Note
from cariesight.core.findings import Findings
from cariesight.labels.builder import Builder, Entry


def as_cases(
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
            viewing=entry.viewing,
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
