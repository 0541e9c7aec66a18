"""From teeth and lesions to the panoramic paper's labels: whole teeth, normal or caries."""

from dataclasses import replace

import numpy as np

from cariesight.core.case import LabelSet, Note
from cariesight.core.errors import InputError
from cariesight.evaluation.teeth import holds, is_tooth
from cariesight.labels.names import class_key, some

CLASSES = ("normal", "caries")


def as_whole_teeth(labels: LabelSet) -> LabelSet:
    """Each tooth keeps its box and outline, and is `caries` if it holds a lesion's centre.

    An image with lesions and no tooth is left out, or it would pass for a healthy one.
    """
    tooth = np.array([is_tooth(name) for name in labels.classes], bool)
    lesion = np.array([class_key(name) == "caries" for name in labels.classes], bool)
    if not tooth.any() or not lesion.any():
        raise InputError(
            'Whole teeth are made from the classes "tooth" and "caries", and the labels have '
            f'{some(labels.classes, 9)}. Rename with --classes "NAME=tooth,NAME=caries".'
        )
    cases, toothless, strays = [], [], 0
    for case in labels.cases:
        readings = {}
        for reader, found in case.readings.items():
            teeth, lesions = found.select(tooth[found.labels]), found.select(lesion[found.labels])
            if lesions and not teeth:
                toothless.append(case.name)
                break
            inside = holds(teeth, lesions)
            strays += int((~inside.any(axis=0)).sum())
            carious = np.asarray(inside.any(axis=1), np.int64)
            readings[reader] = replace(teeth, labels=carious, classes=CLASSES)
        else:
            cases.append(replace(case, readings=readings))

    others = [labels.classes[label] for label in np.flatnonzero(~tooth & ~lesion)]
    left_out = {
        f"{len(toothless):,} of the images: those with caries and no tooth": toothless,
        f"{strays:,} of the lesions: those in no tooth": strays,
        f"the classes {some(others, 9)}": others,
    }
    notes = [Note("whole teeth", f"left out {what}", True) for what, n in left_out.items() if n]
    return LabelSet(CLASSES, tuple(cases), (*labels.notes, *notes), labels.credits)
