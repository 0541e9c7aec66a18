"""Scoring a model on labelled images, through the runtime that users run."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from cariesight.core.card import ClassAccuracy, Measurement, Split
from cariesight.core.case import LabelSet
from cariesight.core.findings import Findings
from cariesight.evaluation.matching import MatchTable, Protocol, match
from cariesight.evaluation.scores import score
from cariesight.runtime.model import LOWEST_SCORE, Model
from cariesight.training.survey import Example, open_case


def predict(model: Model, examples: Iterable[Example]) -> list[Findings]:
    return [model.find(open_case(one.case), one.scene, LOWEST_SCORE) for one in examples]


def matched(examples: Sequence[Example], predictions: Sequence[Findings], iou: float) -> MatchTable:
    return match([one.case.findings for one in examples], predictions, Protocol("voc", iou))


def mean_ap(model: Model, examples: Sequence[Example], ious: Sequence[float]) -> float:
    predictions = predict(model, examples)
    scores = [score(matched(examples, predictions, iou)) for iou in ious]
    return float(np.mean([one.mean["ap"].value or 0 for one in scores]))


def measurement(
    examples: Sequence[Example],
    predictions: Sequence[Findings],
    thresholds: Mapping[str, float],
    *,
    iou: float,
    data: str,
    split: Split,
) -> Measurement:
    truth = LabelSet(tuple(thresholds), tuple(example.case for example in examples))
    table = matched(examples, predictions, iou)
    scores = score(table, thresholds=thresholds, units=truth.units, resamples=1000)
    return Measurement(
        data=data,
        split=split,
        rule=f"VOC at IoU {iou:g}",
        images=len(examples),
        unit=truth.unit,
        classes={
            name: ClassAccuracy(
                truths=scores.counts[name].truths,
                ap=figures["ap"],
                sensitivity=figures["sensitivity"],
                precision=figures["precision"],
                false_positives_per_image=figures["fp_per_image"],
            )
            for name, figures in scores.classes.items()
        },
    )
