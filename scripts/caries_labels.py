"""Assemble what panoramic-caries learns from, out of the public data sets.

    python scripts/caries_labels.py DATA OUT

val.json is held out first. real.json holds the other images, with model-labelled outlines of their
teeth. made.json holds copies of those, with lesions made in some sound teeth.
"""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from made_lesions import Tooth, add_lesion
from numpy.random import Generator
from teeth_labels import CREDITS, is_unreliable
from tooth_tracer import Tracer, trained_tracer

import cariesight
from cariesight.core import boxes
from cariesight.core.boxes import Floats
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.core.teeth import UPPER_ARCH
from cariesight.datasets.splits import hold_out
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels

CLASSES = ("restoration", "caries", "tooth")
COPIES, LESIONS = 3, 4


def traced(case: Case, tracer: Tracer) -> list[Tooth]:
    pixels = cv2.imread(str(case.path), cv2.IMREAD_GRAYSCALE)
    result, teeth = cariesight.detect(case.path, assume="panoramic"), []
    for seen in result.teeth:
        box = np.array(seen.box)
        is_high = boxes.centres(box)[1] < boxes.centres(np.array(result.region))[1]
        is_upper = seen.number in UPPER_ARCH if seen.number else bool(is_high)
        if (polygon := tracer.trace(pixels, box, is_upper)) is not None:
            simpler = cv2.approxPolyDP(polygon.astype(np.float32), 0.7, closed=True)[:, 0]
            teeth += [Tooth(simpler.astype(float), is_upper)] * (len(simpler) > 2)
    return teeth


def hull_of(tooth: Tooth) -> Floats:
    return np.array(boxes.hull(tooth.polygon))


def with_marks(case: Case, teeth: Sequence[Tooth], made: Sequence[Floats] = ()) -> Case:
    real = case.findings.among(CLASSES)
    added = [CLASSES.index("caries")] * len(made) + [CLASSES.index("tooth")] * len(teeth)
    marks = Findings(
        np.vstack([real.boxes, *made, *map(hull_of, teeth)]),
        np.array([*real.labels, *added], np.int64),
        CLASSES,
        case.size,
        outlines=((),) * (len(real) + len(made)) + tuple((tooth.polygon,) for tooth in teeth),
    )
    return replace(case, readings={"truth": marks}, source_id=None)


def decayed(case: Case, teeth: Sequence[Tooth], path: Path, random: Generator) -> Case:
    picture = cv2.imread(str(case.path), cv2.IMREAD_GRAYSCALE).astype(np.float32)
    fillings, lesions = (case.findings.among([name]).boxes for name in CLASSES[:2])
    made = []
    for tooth in (teeth[index] for index in random.permutation(len(teeth))):
        hull = hull_of(tooth)
        is_sound = not (boxes.intersections(hull, lesions) > 0.1 * boxes.areas(lesions)).any()
        if is_sound and len(made) < LESIONS:
            own = fillings[boxes.intersections(hull, fillings) > 0.4 * boxes.areas(fillings)]
            if (box := add_lesion(picture, tooth, own, random)) is not None:
                made.append(box)
    cv2.imwrite(str(path), picture.round().clip(0, 255).astype(np.uint8))
    return replace(with_marks(case, teeth, made), name=path.name, path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    outlined = read_labels(options.data / "panoramic-teeth" / "train.json").cases
    tracer = trained_tracer([case for case in outlined if not is_unreliable(case)])
    labels = read_labels(options.data / "panoramic-caries" / "train.json")
    train, validation = hold_out(labels, 0.12, seed=0)

    random, real, made = np.random.default_rng(0), [], []
    (options.out / "images").mkdir(parents=True, exist_ok=True)
    for case in train.cases:
        teeth = traced(case, tracer)
        real.append(with_marks(case, teeth))
        paths = (options.out / "images" / f"{case.path.stem}-{n}.jpg" for n in range(COPIES))
        made += [decayed(case, teeth, path, random) for path in paths]
    write_labels(validation, options.out / "val.json")
    for name, cases in (("real", real), ("made", made)):
        write_labels(LabelSet(CLASSES, tuple(cases), credits=CREDITS), options.out / f"{name}.json")


if __name__ == "__main__":
    main()
