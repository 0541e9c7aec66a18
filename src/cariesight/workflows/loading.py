"""The one way in which labels enter a workflow."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from cariesight.core.case import LabelSet, Note
from cariesight.core.errors import UsageError
from cariesight.datasets.class_maps import ClassMap
from cariesight.datasets.patients import with_patients
from cariesight.labels.builder import Part
from cariesight.labels.reading import ReadersFromClasses, read_labels

LabelSource: TypeAlias = str | os.PathLike[str] | LabelSet

_NOTES_SHOWN = 10


def load_labels(
    source: LabelSource,
    *,
    images: str | os.PathLike[str] | None = None,
    classes: str | ClassMap | None = None,
    patients: str | None = None,
    readers_from_classes: ReadersFromClasses = False,
    like: LabelSet | None = None,
    part: Part = "findings",
) -> LabelSet:
    """Read labels, map their classes, add patients, and log what was mended or left out.

    `classes` is for `ClassMap.parse` and `patients` for `with_patients`; the other arguments are
    those of `read_labels`.
    """
    class_map = as_class_map(classes)
    if isinstance(source, LabelSet):
        labels, already_logged = source, len(source.notes)
    else:
        already_logged = 0
        labels = read_labels(
            Path(source),
            images=None if images is None else Path(images),
            readers_from_classes=readers_from_classes,
            like=like,
            part=part,
        )
    if class_map:
        labels = class_map.apply(labels)
    if patients:
        labels = with_patients(labels, patients)
    log_notes(labels.notes[already_logged:])
    return labels


def as_class_map(classes: str | ClassMap | None) -> ClassMap | None:
    return ClassMap.parse(classes) if classes and isinstance(classes, str) else classes or None


def as_sources(labels: LabelSource | Sequence[LabelSource]) -> Sequence[LabelSource]:
    sources = [labels] if isinstance(labels, str | os.PathLike | LabelSet) else labels
    if not sources:
        raise UsageError("Give at least one label file.")
    return sources


def files_among(sources: Iterable[LabelSource]) -> list[Path]:
    return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]


def refuse_repeats(voters: Iterable[LabelSource]) -> None:
    paths = [file.resolve() for file in files_among(voters)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise UsageError(f"{twice[0]} is given twice, and would vote twice.")


def refuse_overwriting(out: Path, inputs: Iterable[LabelSource | None]) -> None:
    """Any file in a folder of labels counts as an input: it may be some reader's only copy."""
    if not out.is_file():
        return
    places = [out, *out.resolve().parents]
    for source in inputs:
        if not isinstance(source, str | os.PathLike) or not os.path.exists(source):
            continue
        if any(place.samefile(source) for place in places):
            raise UsageError(
                f"{out} is an input, or lies among the inputs. Write to another name, so that "
                "nothing is lost."
            )


def log_notes(notes: Sequence[Note]) -> None:
    logger = logging.getLogger("cariesight")
    for mended, outcome in ((False, "could not be used"), (True, "were mended")):
        alike = [note for note in notes if note.mended == mended]
        for note in alike[:_NOTES_SHOWN]:
            logger.warning("%s", note)
        if rest := len(alike[_NOTES_SHOWN:]):
            logger.warning("%d more entries %s; `cariesight audit` lists them.", rest, outcome)


def name_of_labels(source: LabelSource) -> str:
    """Without the folders that it is in, since a model card travels."""
    return "labels" if isinstance(source, LabelSet) else Path(source).resolve().name
