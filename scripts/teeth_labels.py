"""Training labels for panoramic-teeth: `python scripts/teeth_labels.py LABELS OUT.json`.

In the set's sixth category many images show children, whose milk teeth carry the numbers of
permanent ones. Their teeth become one class without a number, which teaches the model to give none.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from cariesight.core.case import Case, LabelSet
from cariesight.core.teeth import UNNUMBERED
from cariesight.labels.writing import write_labels
from cariesight.workflows.loading import load_labels

# These look like adults, so they can teach neither numbers nor their absence.
ADULTS = {f"cate6-{number:05}.jpg" for number in (27, 69, 101, 108)}


def is_unreliable(case: Case) -> bool:
    return Path(case.name).name.startswith("cate6-")


def without_unreliable_numbers(labels: LabelSet) -> LabelSet:
    classes = (*labels.classes, UNNUMBERED)
    kept = np.arange(len(labels.classes))

    def relabelled(case: Case) -> Case:
        new = np.full_like(kept, len(kept)) if is_unreliable(case) else kept
        return replace(case, readings={"truth": case.findings.relabelled(classes, new)})

    cases = (case for case in labels.cases if Path(case.name).name not in ADULTS)
    return LabelSet(classes, tuple(map(relabelled, cases)), credits=labels.credits)


if __name__ == "__main__":
    write_labels(without_unreliable_numbers(load_labels(sys.argv[1])), Path(sys.argv[2]))
