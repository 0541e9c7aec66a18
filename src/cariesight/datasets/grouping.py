"""Which readers' boxes mark the same lesion, worked out for all images at once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from cariesight.core.boxes import Floats, Ints, centres, iou, nms_groups
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings

LARGEST_CLUSTER = 1000
_PAIRS_AT_ONCE = 1 << 18


@dataclass(frozen=True, slots=True, eq=False)
class Marks:
    """Every reader's boxes on every image.

    Rows are sorted by image, coordinates and severity. Every later tie goes to the first row, so
    the order of readers and of files decides nothing.
    """

    image: Ints
    reading: Ints
    """The same number for the boxes that one reader drew on one image."""
    boxes: Floats
    severity: Ints
    source: Ints
    """Each row's position in `readings`, laid end to end."""
    readings: list[Findings]

    @staticmethod
    def of(images: Sequence[Mapping[str, Findings]], severities: Ints) -> "Marks":
        readings = [image[reader] for image in images for reader in sorted(image)]
        reading = np.repeat(np.arange(len(readings)), [len(found) for found in readings])
        image = np.repeat(np.arange(len(images)), [len(image) for image in images])[reading]
        boxes = np.concatenate([found.boxes for found in readings], dtype=np.float64)
        severity = severities[np.concatenate([found.labels for found in readings])]
        rows = np.lexsort((severity, *boxes.T[::-1], image))
        return Marks(image[rows], reading[rows], boxes[rows], severity[rows], rows, readings)

    def __len__(self) -> int:
        return len(self.image)


def _overlaps(marks: Marks, least: float) -> tuple[Ints, Ints, Floats]:
    """Each pair of two readers' boxes with at least this IoU, by a sweep from left to right."""
    first, step = np.arange(len(marks)), 0
    found = [(first[:0], first[:0], np.empty(0))]
    while len(first):
        step += 1
        first = first[first + step < len(marks)]
        same_image = marks.image[first] == marks.image[first + step]
        first = first[same_image & (marks.boxes[first + step, 0] < marks.boxes[first, 2])]
        second = first + step
        overlap = iou(marks.boxes[first], marks.boxes[second])
        close = (overlap >= least) & (marks.reading[first] != marks.reading[second])
        found.append((first[close], second[close], overlap[close]))
    firsts, seconds, overlaps = map(np.concatenate, zip(*found, strict=True))
    return firsts, seconds, overlaps


def _average_linkage(boxes: Floats, readings: Ints, least: float) -> Ints:
    """For (clusters, n) boxes, the position of the first box in the group of each."""
    count, size = readings.shape
    closeness = iou(boxes[:, :, None], boxes[:, None])
    middles = centres(boxes)[:, None]
    holds = ((boxes[:, :, None, :2] < middles) & (middles < boxes[:, :, None, 2:])).all(axis=-1)
    apart = (closeness < least) & ~holds & ~holds.mT
    # Minus infinity survives every average, so one such pair keeps two groups apart for good.
    closeness[apart | (readings[:, :, None] == readings[:, None])] = -np.inf
    leaders, members = np.tile(np.arange(size), (count, 1)), np.ones((count, size, 1))
    rows = np.arange(count)
    while len(rows):
        first, second = np.divmod(closeness[rows].reshape(len(rows), -1).argmax(axis=1), size)
        close = closeness[rows, first, second] >= least - 1e-12
        rows, first, second = rows[close], first[close], second[close]
        total = sum(members[rows, side] * closeness[rows, side] for side in (first, second))
        members[rows, first] += members[rows, second]
        closeness[rows, first] = closeness[rows, :, first] = total / members[rows, first]
        closeness[rows, second] = closeness[rows, :, second] = -np.inf
        leaders[rows] = np.where(leaders[rows] == second[:, None], first[:, None], leaders[rows])
    return leaders


def group_by_linkage(marks: Marks, least: float) -> Ints:
    """For each mark, the row of its group's first mark.

    The two groups with the highest mean IoU merge, while that is at least `least`. Every two boxes
    in a group are by different readers, and either have that IoU or one holds the other's centre:
    tight and loose boxes on one lesion meet, but a wide box never ties two lesions together.
    """
    first, second, overlap = _overlaps(marks, least)
    graph = coo_array((overlap, (first, second)), shape=(len(marks), len(marks)))
    cluster = connected_components(graph, directed=False)[1]
    by_cluster = np.argsort(cluster, kind="stable")
    sizes = np.bincount(cluster)[cluster[by_cluster]]
    if sizes.max(initial=0) > LARGEST_CLUSTER:
        raise InputError(
            f"{sizes.max()} boxes overlap in one place, and the limit is {LARGEST_CLUSTER}. "
            "If these are a model's raw outputs, apply its threshold first."
        )
    leaders = np.arange(len(marks))
    for size in np.unique(sizes[sizes > 1]).tolist():
        clusters = by_cluster[sizes == size].reshape(-1, size)
        batch = max(_PAIRS_AT_ONCE // size**2, 1)
        for start in range(0, len(clusters), batch):
            rows = clusters[start : start + batch]
            positions = _average_linkage(marks.boxes[rows], marks.reading[rows], least)
            leaders[rows] = np.take_along_axis(rows, positions, axis=1)
    return leaders


def group_by_suppression(marks: Marks, least: float) -> Ints:
    """For each mark, the row of the box that non-maximum suppression keeps in its place.

    Readers give no scores, and ranking by file order would favour the first reader. Boxes are
    ranked by their total IoU with other readers' boxes instead.
    """
    first, second, overlap = _overlaps(marks, least)
    support = np.bincount(np.r_[first, second], np.r_[overlap, overlap], len(marks))
    leaders = np.arange(len(marks))
    starts = np.flatnonzero(np.diff(marks.image, prepend=-1))
    for start, stop in pairwise([*starts, len(marks)]):
        for group in nms_groups(marks.boxes[start:stop], support[start:stop].astype(float), least):
            leaders[start + group] = start + group[0]
    return leaders
