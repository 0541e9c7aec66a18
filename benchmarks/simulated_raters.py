"""Random lesions, and raters who find some of them. There are no pixels."""

import numpy as np

from cariesight.core.boxes import around, centres, sides
from cariesight.core.findings import Findings

CLASSES = ("enamel", "dentine", "secondary")
SIZE = (1600, 1200)


def random_findings(random, count, classes=CLASSES):
    centre = random.uniform(60, np.array(SIZE) - 60, (count, 2))
    boxes = around(centre, random.uniform(30, 90, (count, 2)))
    return Findings(boxes, random.integers(len(classes), size=count), classes, SIZE)


def rate(random, truth, *, sensitivity, false_alarms, scored):
    """Shaky copies of some of the true boxes, and on average `false_alarms` stray ones."""
    seen = truth.select(random.random(len(truth)) < sensitivity)
    extent = sides(seen.boxes)
    centre = centres(seen.boxes) + extent * random.normal(0, 0.05, extent.shape)
    shaky = around(centre, extent * random.lognormal(0, 0.08, extent.shape))
    stray = random_findings(random, random.poisson(false_alarms), truth.classes)
    scores = np.r_[random.beta(4, 2, len(seen)), random.beta(2, 5, len(stray))]
    boxes, labels = np.r_[shaky, stray.boxes], np.r_[seen.labels, stray.labels]
    return Findings(boxes, labels, truth.classes, SIZE, scores if scored else None)
