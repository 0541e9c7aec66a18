"""From candidates to findings, by a card's classes, thresholds and calibration."""

from collections.abc import Sequence

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Floats, Ints
from cariesight.core.card import ModelCard
from cariesight.core.findings import Findings, Outline
from cariesight.core.warp import Warp
from cariesight.labels.tracing import trace
from cariesight.runtime.calibration import lines_of, raw_for, reported
from cariesight.runtime.candidates import Candidates, Mark, merge, outermost


def cut_offs(card: ModelCard, threshold: float | None) -> Floats:
    """For each class."""
    return np.array([card.thresholds[n] if threshold is None else threshold for n in card.classes])


def rivals(card: ModelCard) -> list[Ints]:
    """The classes in groups that suppress one another. Most stand alone."""
    is_grade = np.array([name in card.exclusive for name in card.classes])
    alone = list(np.flatnonzero(~is_grade)[:, None])
    return [np.flatnonzero(is_grade), *alone] if is_grade.any() else alone


def marks_above(raw: Candidates, card: ModelCard, least: Floats) -> Findings:
    """Best first, with calibrated scores."""
    lines = lines_of(card)
    least_raw = raw_for(least, lines)
    kept: list[tuple[Mark, int]] = []
    for group in rivals(card):
        scores = raw.scores[:, group]
        marks = merge(raw.boxes, scores.max(axis=1), least_raw[group].min(), card.nms_iou)
        # Crowded teeth do lie inside one another's boxes.
        for mark in marks if card.boxes == "tooth" else outermost(marks, raw.boxes):
            kept.append((mark, group[scores[mark.voters[0]].argmax()]))
    found = _findings(raw, card, kept)
    assert found.scores is not None
    found.scores[:] = reported(found.scores, lines[found.labels])
    return found.ranked(least)


def best_of_each_class(raw: Candidates, card: ModelCard) -> Findings:
    kept = [
        (mark, label)
        for label, scores in enumerate(raw.scores.T)
        for mark in merge(raw.boxes, scores, scores.max(initial=0), card.nms_iou)[:1]
    ]
    return _findings(raw, card, kept).ranked(np.zeros(len(card.classes)))


def _findings(raw: Candidates, card: ModelCard, kept: Sequence[tuple[Mark, int]]) -> Findings:
    winners = [mark.voters[0] for mark, _ in kept]
    return Findings(
        np.array([mark.mean(raw.boxes) for mark, _ in kept]).reshape(-1, 4),
        np.array([label for _, label in kept], np.int64),
        card.classes,
        scores=np.array([mark.score for mark, _ in kept]),
        outlines=None
        if raw.masks is None
        else tuple(map(_outline, raw.masks[winners], raw.boxes[winners])),
    )


def _outline(mask: Floats, box: Floats) -> Outline:
    size = mask.shape[1], mask.shape[0]
    onto_box = Warp.crop(size, boxes.as_box(box), size).inverse()
    return tuple(np.clip(onto_box.points(polygon), box[:2], box[2:]) for polygon in trace(mask))
