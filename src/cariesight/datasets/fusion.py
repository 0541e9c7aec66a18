"""Several readers' boxes joined into one set, by the Gaussian mixture of AI-Dentify or by NMS."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import ndtr, ndtri

from cariesight.core.boxes import Bools, Floats, Ints, centres, iou, sides
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings, Outline
from cariesight.datasets.fusion_settings import FusionSettings
from cariesight.datasets.grouping import Marks, group_by_linkage, group_by_suppression
from cariesight.datasets.severity import severity_order

FUSED = "fused"
"""The name of the one reader of a fused set."""
_BISECTIONS = 24


@dataclass(frozen=True, slots=True, eq=False)
class Fusion:
    """The fused boxes of several images, and how far the readers were from agreeing."""

    findings: list[Findings]
    dissent: Ints
    """For each image, the readers' verdicts that lost: on a lesion's presence or on its class."""
    marks: int
    outvoted: int
    """Lesions that somebody marked, dropped for lack of votes."""
    ties: int
    """Kept boxes whose class was decided by severity."""


def _mixture_boxes(boxes: Floats, group: Ints, starts: Ints, p: float) -> Floats:
    """Each group's edges: the quantiles (1 - p) / 2 and (1 + p) / 2 of its boxes' mixture.

    A box's Gaussian has those quantiles at the box's own edges. So the mixture's lie between its
    boxes' edges, where bisection finds them, and identical boxes come back exactly.
    """
    means = np.tile(centres(boxes), 2)
    precisions = np.tile(2 * ndtri((1 + p) / 2) / np.maximum(sides(boxes), 1e-9), 2)
    wanted = np.outer(np.bincount(group), [1 - p, 1 - p, 1 + p, 1 + p]) / 2
    low: Floats = np.minimum.reduceat(boxes, starts)
    half = (np.maximum.reduceat(boxes, starts) - low) / 2
    for _ in range(_BISECTIONS):
        mass = np.add.reduceat(ndtr(((low + half)[group] - means) * precisions), starts)
        low += half * (mass < wanted)
        half /= 2
    return low + half


def _outlines(marks: Marks, rows: Ints) -> list[Outline] | None:
    if all(found.outlines is None for found in marks.readings):
        return None
    outlines = [item for found in marks.readings for item in found.outlines or [()] * len(found)]
    return [outlines[source] for source in marks.source[rows]]


def _ignored(marks: Marks) -> Bools | None:
    if all(found.ignored is None for found in marks.readings):
        return None
    flags = [
        np.zeros(len(found), bool) if found.ignored is None else found.ignored
        for found in marks.readings
    ]
    return np.concatenate(flags)[marks.source]


def fuse_images(images: Sequence[Mapping[str, Findings]], settings: FusionSettings) -> Fusion:
    """Fuse each image's readings, by reader. All share their classes, and no image lacks one."""
    if not images:
        return Fusion([], np.zeros(0, np.int64), 0, 0, 0)
    classes = next(iter(images[0].values())).classes
    by_severity = np.array(
        [classes.index(name) for name in severity_order(classes, settings.severity)], np.int64
    )
    marks = Marks.of(images, np.argsort(by_severity))
    grouping = group_by_linkage if settings.method == "mixture" else group_by_suppression
    leaders = grouping(marks, settings.iou)

    # One row for each reader in each group: NMS may have gathered two boxes by one reader.
    ballots = leaders * len(marks.readings) + marks.reading
    rows = np.unique(ballots, return_index=True)[1]
    rows = rows[np.lexsort((rows, leaders[rows]))]
    heads, starts, group, votes = np.unique(
        leaders[rows], return_index=True, return_inverse=True, return_counts=True
    )
    boxes = marks.boxes[heads]
    if settings.method == "mixture":
        boxes = _mixture_boxes(marks.boxes[rows], group, starts, settings.p)

    tally = np.zeros((len(heads), max(len(classes), 1)), np.int32)
    np.add.at(tally, (group, marks.severity[rows]), 1)
    agreeing = tally.max(axis=1)
    leading = tally == agreeing[:, None]
    labels = by_severity[len(classes) - 1 - leading[:, ::-1].argmax(axis=1)]

    image = marks.image[heads]
    readers = np.array([len(readings) for readings in images])[image]
    kept = votes >= np.array([settings.votes_needed(len(readings)) for readings in images])[image]
    lost = np.minimum(votes, readers - votes) + votes - agreeing

    nearest = rows[np.lexsort((-iou(marks.boxes[rows], boxes[group]), group))[starts]]
    outlines, flags = _outlines(marks, nearest[kept]), _ignored(marks)
    ignored = None if flags is None else (2 * np.bincount(group, flags[rows]) > votes)[kept]
    boxes, labels, kept_votes = boxes[kept], labels[kept], votes[kept]
    bounds = np.searchsorted(image[kept], np.arange(len(images) + 1)).tolist()
    findings = [
        Findings(
            boxes[start:stop],
            labels[start:stop],
            classes,
            max((found.size for found in readings.values() if found.size), default=None),
            votes=kept_votes[start:stop],
            outlines=None if outlines is None else tuple(outlines[start:stop]),
            ignored=None if ignored is None else ignored[start:stop],
        )
        for readings, (start, stop) in zip(images, pairwise(bounds), strict=True)
    ]
    return Fusion(
        findings,
        dissent=np.bincount(image, lost, len(images)).astype(np.int64),
        marks=len(marks),
        outvoted=int((~kept).sum()),
        ties=int((leading[kept].sum(axis=1) > 1).sum()),
    )


def as_fused(cases: Sequence[Case], fusion: Fusion) -> list[Case]:
    return [
        replace(case, readings={FUSED: findings}, rejected_by=frozenset())
        for case, findings in zip(cases, fusion.findings, strict=True)
    ]


def fuse_labels(labels: LabelSet, settings: FusionSettings) -> LabelSet:
    """The set with one reading for each image, less those that `why_left_out` names."""
    cases = [case for case in labels.cases if settings.why_left_out(case) is None]
    fusion = fuse_images([case.readings for case in cases], settings)
    return labels.with_cases(as_fused(cases, fusion))
