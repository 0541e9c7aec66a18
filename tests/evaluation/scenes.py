"""Findings written by hand or drawn at random, for the evaluation tests."""

import numpy as np

from cariesight.core.boxes import around
from cariesight.core.findings import Findings

SIZE = (200, 160)


def marks(*boxes, scores=None, labels=None, ignored=None, classes=("caries",)):
    return Findings(
        np.array(boxes, float).reshape(-1, 4),
        np.array(labels or [0] * len(boxes), np.int64),
        classes,
        SIZE,
        scores=None if scores is None else np.array(scores, float),
        ignored=None if ignored is None else np.array(ignored, bool),
    )


def cell(number):
    """A box that touches no other cell."""
    return 20 * number, 0, 20 * number + 10, 10


def ranked(outcomes, scores=None, truths=None):
    """One image's truth and predictions, from a string of hits (H) and false alarms (F)."""
    truths = outcomes.count("H") if truths is None else truths
    hits = iter(range(truths))
    boxes = [cell(next(hits) if outcome == "H" else -1) for outcome in outcomes]
    scores = np.linspace(0.9, 0.1, len(outcomes)) if scores is None else scores
    return [marks(*map(cell, range(truths)))], [marks(*boxes, scores=scores)]


def crowded_scene(seed, images=12, classes=("a", "b", "c"), strays=4, crowds=0.15):
    """Overlapping objects with outlines, each predicted up to three times, on whole pixels."""
    random = np.random.default_rng(seed)

    def findings(centres, extents, labels, **columns):
        boxes = around(centres, extents).round()
        outlines = tuple(
            (box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2) + random.normal(0, 1.5, (4, 2)),)
            for box in boxes
        )
        return Findings(boxes, labels, classes, SIZE, outlines=outlines, **columns)

    truth, predictions = [], []
    for _ in range(images):
        count, extra = random.integers(7), random.integers(strays + 1)
        centres = random.uniform(60, 95, (count + extra, 2))
        extents = random.uniform(20, 50, (count + extra, 2))
        labels = random.integers(len(classes), size=count + extra)
        ignored = random.random(count) < crowds
        truth.append(findings(centres[:count], extents[:count], labels[:count], ignored=ignored))
        seen = np.repeat(np.arange(count + extra), random.integers(4, size=count + extra))
        moved = centres[seen] + random.normal(0, 2, (len(seen), 2))
        predictions.append(
            findings(moved, extents[seen], labels[seen], scores=random.random(len(seen)))
        )
    return truth, predictions
