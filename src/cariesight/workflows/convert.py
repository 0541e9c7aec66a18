"""Convert labels from any format that can be read to COCO, YOLO or CSV."""

import os
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.datasets.whole_teeth import as_whole_teeth
from cariesight.labels.writing import format_for, write_labels
from cariesight.workflows.loading import LabelSource, load_labels, log_notes, refuse_overwriting


def convert(
    labels: LabelSource,
    out: str | os.PathLike[str],
    *,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    readers_from_classes: bool = False,
    like: LabelSource | None = None,
    whole_teeth: bool = False,
) -> LabelSet:
    """Read, mend and write labels. Returns them, with `notes` on what was mended or left out.

    Args:
        out: NAME.json for COCO, NAME.csv, or for YOLO a new folder or FOLDER/data.yaml.
        like: The COCO file whose ids a results list uses, or any labels with the images' sizes.
        whole_teeth: Turn the classes `tooth` and `caries` into whole teeth, normal or caries.
        images, classes, patients, readers_from_classes: As for `load_labels`.
    """
    target = Path(out)
    format_for(target)
    refuse_overwriting(target, [labels, like, patients])
    loaded = load_labels(
        labels,
        images=images,
        classes=classes,
        patients=patients,
        readers_from_classes=readers_from_classes,
        like=None if like is None else load_labels(like, images=images),
    )
    if whole_teeth:
        already_logged, loaded = len(loaded.notes), as_whole_teeth(loaded)
        log_notes(loaded.notes[already_logged:])
    write_labels(loaded, target)
    return loaded
