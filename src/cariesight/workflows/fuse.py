"""`cariesight.fuse`: several readers' labels joined into one set."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.datasets.fused import Fused, fuse_and_summarise
from cariesight.datasets.fusion import FUSED
from cariesight.datasets.fusion_settings import DEFAULT_FUSION, FusionSettings, Method, stated_order
from cariesight.labels.joining import join
from cariesight.labels.writing import write_labels
from cariesight.workflows.loading import (
    LabelSource,
    as_sources,
    load_labels,
    refuse_overwriting,
    refuse_repeats,
)


def fuse(
    labels: LabelSource | Sequence[LabelSource],
    out: str | os.PathLike[str] | None = None,
    *,
    min_votes: int | None = None,
    severity: str | Sequence[str] = (),
    method: Method = DEFAULT_FUSION.method,
    iou: float = DEFAULT_FUSION.iou,
    p: float = DEFAULT_FUSION.p,
    keep_rejected: bool = False,
    report: str | os.PathLike[str] | None = None,
    disputed: int = 10,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    readers_from_classes: bool = False,
) -> Fused:
    """Fuse the boxes that several readers drew on each image, and measure how far they agree.

    Args:
        labels: One file or folder for each reader, or one that names its readers.
        out: The label file to write.
        min_votes: Readers needed to keep a box; by default half of those who read the image.
            An image with fewer readers than this is left out.
        severity: Classes from mildest to worst, as a list or with commas, to decide ties.
        report: A folder for fusion.html, which draws the `disputed` most disputed images.

    The other arguments are those of `FusionSettings` and `load_labels`.
    """
    settings = FusionSettings(
        method=method,
        iou=iou,
        p=p,
        min_votes=min_votes,
        severity=stated_order(severity),
        keep_rejected=keep_rejected,
    )
    sources = sorted(as_sources(labels), key=_rank)
    refuse_repeats(sources)
    if out is not None:
        refuse_overwriting(Path(out), [*sources, patients])
    load = partial(load_labels, images=images, readers_from_classes=readers_from_classes)
    first = load(sources[0])
    listed = join([first, *(load(source, like=first) for source in sources[1:])])
    if any({FUSED} < case.readings.keys() for case in listed.cases):
        raise UsageError("The inputs include fused labels, whose readers would vote twice.")
    # The map comes after the join: one reader's `drop-image` class drops the image for all.
    mapped = load_labels(listed, classes=classes, patients=patients)
    fused = fuse_and_summarise(mapped, settings, len(listed.cases))
    if not fused.summary.agreement:
        logging.getLogger("cariesight").warning(
            "No image has two readers, so nothing was joined. Check that the files use the same "
            "image names. If each folder is a reader, give each by itself; if each class is, add "
            "--readers-from-classes."
        )
    if out is not None:
        write_labels(fused.labels, Path(out))
    if report is not None:
        from cariesight.datasets.fusion_report import write_fusion_report

        write_fusion_report(fused, mapped, Path(report), disputed)
    return fused


def _rank(source: LabelSource) -> tuple[bool, str]:
    """The first source lends its spelling, ids and sizes to the rest, so the order is fixed.

    Folders come last, since a YOLO folder has no sizes of its own.
    """
    if isinstance(source, LabelSet):
        return False, " ".join(source.readers)
    return os.path.isdir(source), os.fspath(source)
