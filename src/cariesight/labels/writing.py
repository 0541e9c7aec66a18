"""Writing labels in the format that a path's suffix asks for."""

import logging
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.labels.formats import coco_writer, table_writer, yolo_writer

_FORMATS = {".json": "COCO", ".csv": "CSV", ".yaml": "YOLO", ".yml": "YOLO", "": "YOLO"}
_WRITERS = {"COCO": coco_writer.write, "CSV": table_writer.write, "YOLO": yolo_writer.write}


def format_for(path: Path) -> str:
    """The name of the format that `write_labels` would use."""
    suffix = path.suffix.lower()
    if suffix not in _FORMATS:
        raise UsageError(
            f"Cannot tell a format from {path.name}. Write NAME.json for COCO, NAME.csv, or for "
            "YOLO a folder or FOLDER/data.yaml."
        )
    if suffix and path.is_dir():
        raise UsageError(f"{path} is a folder. Choose another name for the file.")
    return _FORMATS[suffix]


def write_labels(labels: LabelSet, path: Path) -> None:
    """Write COCO (.json), CSV (.csv) or YOLO (a folder, or its .yaml).

    Image names lead from the new file to the images. COCO holds everything; what another format
    leaves out is logged as a warning.
    """
    name = format_for(path)
    try:
        lost = _WRITERS[name](labels, path)
    except UnicodeEncodeError as error:
        raise InputError(f"{name} cannot hold a name that is not valid Unicode.") from error
    if name != "COCO" and any(case.viewing for case in labels.cases):
        lost.append("the images' digests, and who saw a model's suggestions")
    if lost:
        logging.getLogger("cariesight").warning(
            "%s lacks what %s cannot hold (COCO can): %s.", path, name, "; ".join(lost)
        )
