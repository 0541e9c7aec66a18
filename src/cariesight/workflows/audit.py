"""`cariesight.audit`: what is in a data set, and what is wrong with it."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.datasets.audit import Audit, audit_labels
from cariesight.datasets.copies import find_copies
from cariesight.labels.joining import concatenate, join
from cariesight.labels.names import subset_in
from cariesight.labels.reading import read_labels
from cariesight.workflows.loading import LabelSource, as_sources, load_labels


def audit(
    labels: LabelSource | Sequence[LabelSource],
    out: str | os.PathLike[str] | None = None,
    *,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    readers_from_classes: bool = False,
) -> Audit:
    """Count a data set, and look for broken entries, near copies and leaks between its splits.

    Args:
        labels: A label file or folder, or several: the splits of one data set, or its readers.
        out: A folder for audit.html, with plots and a contact sheet, problems.csv and copies.csv.

    The other arguments are those of `load_labels`.
    """
    folder = None if images is None else Path(images)
    sets = [
        source
        if isinstance(source, LabelSet)
        else _read(Path(source), folder, readers_from_classes)
        for source in as_sources(labels)
    ]
    listed = _gathered(sets)
    mapped = load_labels(listed, classes=classes, patients=patients)
    mapped = replace(mapped, notes=listed.notes)
    copies = find_copies(mapped.cases)
    result = audit_labels(mapped, copies, len(listed.cases))
    if out is not None:
        from cariesight.datasets.audit_report import write_audit_report

        write_audit_report(result, mapped, copies, Path(out))
    return result


def _read(path: Path, images: Path | None, readers_from_classes: bool) -> LabelSet:
    """Not through `load_labels`, which would log the notes that are this job's result."""
    labels = read_labels(path, images=images, readers_from_classes=readers_from_classes)
    folder = path.parent.name
    # Roboflow calls each split's file _annotations.coco.json, and names its folder.
    subset = subset_in(path.name) or (subset_in(folder) if folder.isalpha() else None)
    return labels.with_cases(replace(case, subset=case.subset or subset) for case in labels.cases)


def _gathered(sets: Sequence[LabelSet]) -> LabelSet:
    """Files of the same subsets are readers, and are joined. An image in two splits stays two."""
    by_subsets: dict[frozenset[str | None], list[LabelSet]] = {}
    for labels in sets:
        by_subsets.setdefault(frozenset(case.subset for case in labels.cases), []).append(labels)
    parts = [join(readers) for readers in by_subsets.values()]
    if len(parts) == 1:
        return parts[0]
    whole = concatenate(parts)
    cases = list(whole.cases)
    # Each file has lent its name to a reader, who did not really skip the other splits.
    if all(len(part.readers) == 1 for part in parts):
        cases = [replace(c, readings={"labels": c.findings}) if c.readings else c for c in cases]
    return whole.with_cases(replace(case, subset=case.subset or "other") for case in cases)
