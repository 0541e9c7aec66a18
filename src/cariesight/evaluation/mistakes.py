"""A rater's misses and false alarms, worst first."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from cariesight.core.boxes import Bools, Box, areas, as_box
from cariesight.evaluation.matching import Objects
from cariesight.evaluation.raters import Assessment

Kind: TypeAlias = Literal["miss", "false alarm"]


@dataclass(frozen=True, slots=True)
class Mistake:
    kind: Kind
    image: int
    """Its place among the truth's images."""
    label: str
    box: Box
    score: float | None
    """For a miss, that of the prediction that found it below the threshold, if any did."""


def misses(assessment: Assessment) -> list[Mistake]:
    """Those that no prediction found come first, and among them the largest."""
    truths = assessment.table.truths
    missed = truths[~_counted(assessment, truths)]
    return _listed(assessment, "miss", missed)


def false_alarms(assessment: Assessment) -> list[Mistake]:
    """The highest score comes first, and among equals the largest."""
    table = assessment.table
    raised = table.predictions[table.false_alarm[0] & _counted(assessment, table.predictions)]
    return _listed(assessment, "false alarm", raised)


def _counted(assessment: Assessment, objects: Objects) -> Bools:
    thresholds = assessment.rater.thresholds or {}
    least = np.array([thresholds.get(name, -np.inf) for name in assessment.table.classes])
    counted: Bools = np.isfinite(objects.score) & (objects.score >= least[objects.label])
    return counted


def _listed(assessment: Assessment, kind: Kind, objects: Objects) -> list[Mistake]:
    mildness = objects.score if kind == "miss" else -objects.score
    objects = objects[np.lexsort((-areas(objects.box), mildness))]
    images = np.flatnonzero(assessment.rater.scored_on)[objects.image].tolist()
    labels = [assessment.table.classes[label] for label in objects.label]
    scores = [
        None if assessment.rater.human or math.isinf(score) else score
        for score in objects.score.tolist()
    ]
    columns = zip(images, labels, map(as_box, objects.box), scores, strict=True)
    return [Mistake(kind, *fields) for fields in columns]
