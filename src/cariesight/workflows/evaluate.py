"""Score one model's predictions, or one reader's marks, against a truth."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Literal, overload

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.class_maps import ClassMap
from cariesight.evaluation.gate import GateEvaluation, Groups
from cariesight.evaluation.protocols import Protocol, ProtocolName
from cariesight.evaluation.raters import Examiner, Method
from cariesight.evaluation.results import Evaluation
from cariesight.labels.names import some
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.gate_files import evaluate_gate, verdicts_in
from cariesight.workflows.loading import LabelSource, as_class_map, files_among, load_labels
from cariesight.workflows.rater_files import (
    Lineup,
    has_scores,
    mapped,
    marks_of,
    name_of,
    shared_case,
    with_some_classes,
)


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
def evaluate(
    truth: LabelSource,
    predictions: LabelSource,
    *,
    protocol: ProtocolName | Literal["gate"] = "voc",
    iou: float | None = None,
    masks: bool = False,
    threshold: Threshold | None = None,
    bootstrap: int = 1000,
    seed: int = 0,
    as_model: bool = False,
    groups: Groups | None = None,
    images: str | os.PathLike[str] | None = None,
    classes: str | None = None,
    patients: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> Evaluation | GateEvaluation:
    """AP, F1, FNR, precision and false positives per image, by class and as means.

    Args:
        predictions: A COCO results list, the output of `detect --json`, or any labels.
        protocol: "tooth" counts the truth's teeth in place of lesions. "gate" scores the decision
            whether an image shows a mouth, and also takes the output of `gate --json`.
        iou: By default 0.3 under VOC, and the average over 0.50:0.95 under COCO.
        masks: Compare outlines, not boxes.
        threshold: The least score that counts for every figure but AP: a number, one for each
            class, or a model whose card gives them. Without it, all predictions count.
        bootstrap: Resamples for the 95% intervals, of patients where known. 0 gives none.
        as_model: Boxes without scores are a reader's, who is scored only on the images they read.
            This says that they are a model's, so that an absent image's lesions are misses.
        groups: For a gate, images to score separately too, as {"keys": ["piano-*", "organ.jpg"]}.
        images, classes, patients: As for `load_labels`. The class map applies to both sides.
        out: A folder for the report, tables and plots.
    """
    if protocol == "gate" and (iou is not None or masks or as_model):
        raise UsageError("A gate is scored without --iou, --masks and --as-model.")
    if protocol != "gate" and groups:
        raise UsageError("Groups are scored only with --protocol gate.")
    method = Method(
        Protocol() if protocol == "gate" else Protocol(protocol, iou, masks), bootstrap, seed
    )
    class_map = as_class_map(classes)
    true = load_labels(truth, images=images, classes=class_map, patients=patients)
    _require_one_reading(true, "The truth", "`cariesight fuse` joins them into one")
    result: Evaluation | GateEvaluation
    if protocol == "gate" and (verdicts := verdicts_in(predictions)):
        result = evaluate_gate(true, verdicts, threshold, groups or {}, method)
    else:
        predicted = load_labels(predictions, images=images, like=true)
        _require_one_reading(predicted, "The predictions", "`cariesight study` scores each")
        model = as_model or has_scores(predicted) or not marks_of(predicted)
        predicted = mapped(predicted, class_map, model=model)
        if protocol == "gate":
            result = evaluate_gate(true, predicted, threshold, groups or {}, method)
        else:
            result = _of_rater(true, predicted, threshold, class_map, method, model=model)
    if out is not None:
        from cariesight.reports.score_reports import write_evaluation

        write_evaluation(result, Path(out), files_among([truth, predictions]))
    return result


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
