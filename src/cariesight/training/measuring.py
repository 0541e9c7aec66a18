"""Scoring a model on labelled images, through the runtime that users run."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cariesight.core.card import ClassAccuracy, Measurement, ModelCard, Split
from cariesight.core.case import LabelSet
from cariesight.core.findings import Findings
from cariesight.evaluation.calibration import calibrate
from cariesight.evaluation.matching import MatchTable, Protocol, match
from cariesight.evaluation.reliability import fit_calibration
from cariesight.evaluation.scores import score
from cariesight.evaluation.thresholds import best_f1_thresholds
from cariesight.runtime.calibration import LOWEST_SCORE
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.model import Model
from cariesight.training.survey import Example, open_case

_TEETH = "teeth"
log = logging.getLogger("cariesight")


def predict(model: Model | Ensemble, examples: Iterable[Example]) -> list[Findings]:
    """A locator gives its best box of each class, so that every image has a score."""
    if isinstance(model, Model) and model.card.role == "locator":
        return [model.best(open_case(one.case), one.scene) for one in examples]
    return [model.find(open_case(one.case), one.scene, LOWEST_SCORE) for one in examples]


def measured_card(
    model: Model | Ensemble,
    ious: Sequence[float],
    sources: tuple[str, str],
    validation: Sequence[Example],
    test: Sequence[Example],
) -> ModelCard:
    """Calibration and thresholds come from the validation images; the test images only report."""
    on_validation = predict(model, validation)
    if isinstance(model, Model) and model.card.role == "detector":
        fitted = fit_calibration(matched(validation, on_validation, ious[0]))
        calibration = {name: (round(a, 4), round(b, 4)) for name, (a, b) in fitted.items()}
        model = replace(model, card=model.card.model_copy(update={"calibration": calibration}))
        on_validation = predict(model, validation)
    thresholds, source = choose_thresholds(model.card, validation, on_validation, ious[0])
    parts: dict[Split, tuple[Sequence[Example], list[Findings]]] = {
        "test": (test, predict(model, test)),
        "validation": (validation, on_validation),
    }
    pooled = model.card.role == "numberer"
    measurements = tuple(
        measurement(
            *part, thresholds, iou=iou, data=sources[split == "test"], split=split, pooled=pooled
        )
        for split, part in parts.items()
        if part[0]
        for iou in ious
    )
    return model.card.model_copy(
        update={"thresholds": thresholds, "thresholds_from": source, "measurements": measurements}
    )


def choose_thresholds(
    card: ModelCard, examples: Sequence[Example], predictions: Sequence[Findings], iou: float
) -> tuple[dict[str, float], str]:
    """A card's `thresholds` and `thresholds_from`. Give it validation images."""
    if card.role == "locator":
        scores = np.zeros((len(examples), len(card.classes)))
        for row, found in zip(scores, predictions, strict=True):
            np.maximum.at(row, found.labels, 1 if found.scores is None else found.scores)
        chosen = {}
        for name, column in zip(card.classes, scores.T, strict=True):
            shown = np.array([name in one.case.findings.names for one in examples], bool)
            chosen[name] = calibrate(column[shown], column[~shown])
        thresholds = {name: one.threshold for name, one in chosen.items()}
        rules = {one.rule for one in chosen.values()}
        each = "; ".join(f"{name}: {one.rule}" for name, one in chosen.items())
        rule = f"calibration ({rules.pop() if len(rules) == 1 else each})"
    elif card.role == "numberer":
        shared = best_f1_thresholds(_pooled(matched(examples, predictions, iou)))[_TEETH]
        thresholds = dict.fromkeys(card.classes, shared)
        rule = f"best F1 of all teeth at IoU {iou:g}"
    else:
        table = matched(examples, predictions, iou)
        thresholds, rule = best_f1_thresholds(table), f"best F1 at IoU {iou:g}"
        hit = {table.classes[label] for label in table.predictions.label[table.hit[0]]}
        if unfound := ", ".join(name for name in table.classes if name not in hit):
            log.warning("Validation found no %s, so the threshold there is a guess.", unfound)
            rule += f" (a guess for {unfound})"
    rounded = {name: float(f"{value:.4g}") for name, value in thresholds.items()}
    return rounded, f"{rule} on {len(examples)} validation images"


def matched(examples: Sequence[Example], predictions: Sequence[Findings], iou: float) -> MatchTable:
    return match([one.case.findings for one in examples], predictions, Protocol("voc", iou))


def _pooled(table: MatchTable) -> MatchTable:
    """All teeth as one class. They are matched already, so a hit still needs the right number."""
    predictions, truths = (
        replace(teeth, label=np.zeros_like(teeth.label))
        for teeth in (table.predictions, table.truths)
    )
    return replace(table, classes=(_TEETH,), predictions=predictions, truths=truths)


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
    pooled: bool = False,
) -> Measurement:
    truth = LabelSet(tuple(thresholds), tuple(example.case for example in examples))
    table = matched(examples, predictions, iou)
    if pooled:
        table, thresholds = _pooled(table), {_TEETH: min(thresholds.values())}
    scores = score(table, thresholds=thresholds, units=truth.units, resamples=1000)
    return Measurement(
        data=data,
        split=split,
        rule=f"VOC at IoU {iou:g}" + (", with the right number" if pooled else ""),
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
