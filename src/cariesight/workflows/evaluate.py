"""Score one model's predictions, or one reader's marks, against a truth."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, overload

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.class_maps import ClassMap
from cariesight.evaluation.gate import GateEvaluation, Groups
from cariesight.evaluation.numbering import NumberingEvaluation
from cariesight.evaluation.protocols import Protocol, ProtocolName
from cariesight.evaluation.raters import Examiner, Method
from cariesight.evaluation.regions import RegionEvaluation
from cariesight.evaluation.results import Evaluation
from cariesight.labels.builder import Part
from cariesight.labels.names import some
from cariesight.reports.score_pooled import AnyEvaluation
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.gate_files import evaluate_gate, verdicts_in
from cariesight.workflows.loading import LabelSource, as_class_map, files_among, load_labels
from cariesight.workflows.located_files import evaluate_numbering, evaluate_regions
from cariesight.workflows.rater_files import (
    Lineup,
    has_scores,
    mapped,
    marks_of,
    name_of,
    shared_case,
    with_some_classes,
)

_USUAL_OPTIONS = ("--iou", "--threshold", "--masks", "--as-model")
_OPTIONS = {"gate": ("--threshold", "--group"), "region": ("--margin",), "numbering": ("--iou",)}
_PARTS: dict[str, Part] = {"region": "region", "numbering": "teeth"}


@overload
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: ProtocolName = "voc",
    iou: float | None = None,
    masks: bool = False,
    threshold: Threshold | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    as_model: bool = False,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Evaluation: ...
@overload
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: Literal["gate"],
    threshold: Threshold | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    groups: Groups | None = None,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> GateEvaluation: ...
@overload
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: Literal["region"],
    margin: float | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> RegionEvaluation: ...
@overload
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: Literal["numbering"],
    iou: float | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> NumberingEvaluation: ...
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: ProtocolName | Literal["gate", "region", "numbering"] = "voc",
    iou: float | None = None,
    masks: bool = False,
    threshold: Threshold | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    as_model: bool = False,
    groups: Groups | None = None,
    margin: float | None = None,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> AnyEvaluation:
    """AP, F1, FNR, precision and false positives per image, by class and as means.

    Args:
        predictions: A COCO results list, the output of `detect --json`, or any labels.
        protocol: "tooth" counts the truth's teeth in place of lesions. "gate" scores the decision
            whether an image shows a mouth, and also takes the output of `gate --json`. "region" and
            "numbering" score the region and the teeth that `detect --json` gives.
        iou: By default 0.3 under VOC, 0.5 for numbering, and the average over 0.50:0.95 under COCO.
        masks: Compare outlines, not boxes.
        threshold: The least score that counts for every figure but AP: a number, one for each
            class, or a model whose card gives them. Without it, all predictions count.
        bootstrap: Resamples for the 95% intervals, of patients where known. 0 gives none.
        as_model: Boxes without scores are a reader's, who is scored only on the images they read.
            This says that they are a model's, so that an absent image's lesions are misses.
        groups: For a gate, images to score separately too, as {"keys": ["piano-*", "organ.jpg"]}.
        margin: For regions, also the share that hold every box once this is added on each side.
        images, classes, patients: As for `load_labels`. The class map applies to both sides.
        out: A folder for the report, tables and plots.
    """
    numbers = {"--iou": iou, "--threshold": threshold, "--margin": margin}
    switches = {"--masks": masks, "--as-model": as_model, "--group": groups}
    given = [name for name, value in numbers.items() if value is not None]
    _require_fitting(protocol, [*given, *filter(switches.get, switches)], margin)
    if protocol == "gate" or protocol == "region" or protocol == "numbering":
        method = Method(Protocol("coco", iou), bootstrap, seed)
    else:
        method = Method(Protocol(protocol, iou, masks), bootstrap, seed)
    class_map = as_class_map(classes)
    true = load_labels(truth, images=images, classes=class_map, patients=patients)
    _require_one_reading(true, "The truth", "`cariesight fuse` joins them into one")
    result: AnyEvaluation
    if protocol == "gate" and (verdicts := verdicts_in(predictions)):
        result = evaluate_gate(true, verdicts, threshold, groups or {}, method)
    else:
        part = _PARTS.get(protocol, "findings")
        predicted = load_labels(predictions, images=images, like=true, part=part)
        _require_one_reading(predicted, "The predictions", "`cariesight study` scores each")
        model = as_model or has_scores(predicted) or not marks_of(predicted)
        if protocol != "region":
            predicted = mapped(predicted, class_map, model=model)
        if protocol == "region":
            result = evaluate_regions(true, predicted, margin, method)
        elif protocol == "numbering":
            result = evaluate_numbering(true, predicted, method)
        elif protocol == "gate":
            result = evaluate_gate(true, predicted, threshold, groups or {}, method)
        else:
            result = _of_rater(true, predicted, threshold, class_map, method, model=model)
    if out is not None:
        from cariesight.reports.score_reports import write_evaluation

        write_evaluation(result, Path(out), files_among([truth, predictions]))
    return result


def _require_fitting(protocol: str, options: Sequence[str], margin: float | None) -> None:
    if unfit := [name for name in options if name not in _OPTIONS.get(protocol, _USUAL_OPTIONS)]:
        raise UsageError(f"--protocol {protocol} does not take {' or '.join(unfit)}.")
    if margin is not None and not 0 <= margin <= 1:
        raise UsageError(f"The margin is a share of the region from 0 to 1, not {margin:g}.")


def _of_rater(
    truth: LabelSet,
    predicted: LabelSet,
    threshold: Threshold | None,
    class_map: ClassMap | None,
    method: Method,
    *,
    model: bool,
) -> Evaluation:
    lineup = Lineup(with_some_classes(truth, [predicted]), method.protocol.masks)
    name = name_of(predicted)
    predicted = lineup.fitted(predicted)
    reference = tuple(case.findings for case in lineup.truth.cases)
    rater = lineup.rater(predicted, predicted.readers, name, reference, human=not model)
    thresholds = cutoffs(threshold, lineup.truth.classes, class_map)
    if has_scores(predicted):
        rater = replace(rater, thresholds=thresholds)
    elif thresholds:
        lineup.note(f"{name} has no scores, so the threshold changes nothing.")

    assessment = Examiner(lineup.truth, method).assess(rater)
    lineup.check(assessment)
    if not model and has_scores(truth):
        lineup.note(f"The truth has scores and {name} has none. The truth must come first.")
    if not model and assessment.unread:
        lineup.note(f"{name} is taken for a reader, having no scores. If not, give --as-model.")
    return Evaluation(lineup.truth, method, tuple(lineup.notes), assessment)


def _require_one_reading(labels: LabelSet, side: str, advice: str) -> None:
    if shared := shared_case(labels):
        readers = some(sorted(shared.readings))
        raise InputError(f"{side} has several readings of {shared.name} ({readers}); {advice}.")
