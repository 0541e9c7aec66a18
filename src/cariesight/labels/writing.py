"""Writing labels in the format that a path's suffix asks for."""

from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.labels.formats import coco_writer


def write_labels(labels: LabelSet, path: Path) -> None:
    coco_writer.write(labels, path)
