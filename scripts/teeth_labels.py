"""Assemble train.json, val.json and test.json for panoramic-teeth from the public data sets.

    python scripts/teeth_labels.py DATA OUT [--teacher BUNDLE]

In the set's sixth category most images show children, whose milk teeth carry the numbers of
permanent ones. Their teeth become one class without a number, which teaches the model to give none.
With a teacher, the images of panoramic-caries join in, model-labelled, to show another machine.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageOps

import cariesight
from cariesight.core import boxes
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.core.teeth import NUMBERS, UNNUMBERED
from cariesight.datasets.splits import hold_out
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels

CLASSES = (*sorted(NUMBERS), UNNUMBERED)
# These look like adults, so they can teach neither numbers nor their absence.
ADULTS = {f"cate6-{number:05}.jpg" for number in (27, 69, 101, 108)}
CREDITS = (
    "UFBA-425 (doi 10.6084/m9.figshare.29827475), Apache-2.0",
    "Dental Caries Detection v1 by disproje (Roboflow), CC BY 4.0; its teeth are model-labelled",
)


def is_unreliable(case: Case) -> bool:
    return Path(case.name).name.startswith("cate6-")


def with_reliable_numbers(case: Case) -> Case:
    teeth = case.findings.among(CLASSES)
    if is_unreliable(case):
        teeth = replace(teeth, labels=np.full_like(teeth.labels, CLASSES.index(UNNUMBERED)))
    return replace(case, readings={"truth": teeth})


def adults_for_testing(data: Path) -> LabelSet:
    cases = read_labels(data / "panoramic-teeth" / "test.json").cases
    adults = (with_reliable_numbers(case) for case in cases if not is_unreliable(case))
    return LabelSet(CLASSES, tuple(adults))


def seen_by(teacher: Path, picture: PIL.Image.Image, *, mirrored: bool) -> Findings:
    shown = PIL.ImageOps.mirror(picture) if mirrored else picture
    teeth = cariesight.detect(shown, models=teacher, assume="panoramic", mirrored=mirrored).teeth
    places = np.array([tooth.box for tooth in teeth]).reshape(-1, 4)
    if mirrored:
        places[:, [0, 2]] = picture.width - places[:, [2, 0]]
    labels = np.array([CLASSES.index(tooth.number or UNNUMBERED) for tooth in teeth], np.int64)
    return Findings(places, labels, CLASSES, picture.size)


def model_labelled(case: Case, teacher: Path) -> Case:
    """A tooth is learnt only if the image and its mirror image give it the same number."""
    picture = PIL.Image.open(case.path)
    first, second = (seen_by(teacher, picture, mirrored=flip) for flip in (False, True))
    same = boxes.iou(first.boxes[:, None], second.boxes) > 0.6
    same &= (first.labels[:, None] == second.labels) & (second.labels < len(NUMBERS))
    own, twins = np.nonzero(same)
    first.boxes[own] = (first.boxes[own] + second.boxes[twins]) / 2
    lone = second.select(~same.any(axis=0))
    teeth = Findings(
        np.concatenate([first.boxes, lone.boxes]),
        np.concatenate([first.labels, lone.labels]),
        CLASSES,
        picture.size,
        ignored=np.concatenate([~same.any(axis=1), np.ones(len(lone), bool)]),
    )
    return replace(case, readings={"truth": teeth}, source_id=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--teacher", type=Path)
    options = parser.parse_args()
    marked = read_labels(options.data / "panoramic-teeth" / "train.json").cases
    cases = (with_reliable_numbers(c) for c in marked if Path(c.name).name not in ADULTS)
    train, validation = hold_out(LabelSet(CLASSES, tuple(cases), credits=CREDITS[:1]), 0.1, seed=0)
    if options.teacher:
        unmarked = read_labels(options.data / "panoramic-caries" / "train.json").cases
        added = (model_labelled(case, options.teacher) for case in unmarked)
        train = LabelSet(CLASSES, (*train.cases, *added), credits=CREDITS)
    write_labels(train, options.out / "train.json")
    write_labels(validation, options.out / "val.json")
    write_labels(adults_for_testing(options.data), options.out / "test.json")


if __name__ == "__main__":
    main()
