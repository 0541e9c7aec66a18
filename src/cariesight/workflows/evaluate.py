"""Score one model's predictions, or one reader's marks, against a truth."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, overload

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.evaluation.gate import GateEvaluation, Groups, require_members, score_gate
from cariesight.evaluation.protocols import Protocol, ProtocolName
from cariesight.evaluation.raters import Examiner, Method
from cariesight.evaluation.results import Evaluation
from cariesight.labels.names import some
from cariesight.labels.verdicts import read_verdicts
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.gate_files import judged_by_boxes, judged_by_gate, one_cutoff
from cariesight.workflows.loading import LabelSource, load_labels
from cariesight.workflows.rater_files import (
    Lineup,
    files_among,
    has_scores,
    marks_of,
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
    true = load_labels(truth, images=images, classes=classes, patients=patients)
    _require_one_reading(true, "The truth", "`cariesight fuse` joins them into one")

    def load_predictions() -> LabelSet:
        labels = load_labels(predictions, images=images, classes=classes, like=true)
        _require_one_reading(labels, "The predictions", "`cariesight study` scores each")
        return labels

    inputs = files_among([truth, predictions])
    if protocol == "gate":
        files = files_among([predictions])
        gate = _of_gate(true, files, load_predictions, threshold, groups or {}, method)
        if out is not None:
            from cariesight.reports.score_reports import write_gate_evaluation

            write_gate_evaluation(gate, Path(out), inputs)
        return gate

    predicted = load_predictions()
    lineup = Lineup(with_some_classes(true, [predicted]), masks)
    human = bool(marks_of(predicted)) and not (as_model or has_scores(predicted))
    name = some(predicted.readers) or "the predictions"
    predicted = lineup.fitted(predicted)
    reference = tuple(case.findings for case in lineup.truth.cases)
    rater = lineup.rater(predicted, predicted.readers, name, reference, human=human)
    thresholds = cutoffs(threshold, lineup.truth.classes)
    if has_scores(predicted):
        rater = replace(rater, thresholds=thresholds)
    elif thresholds:
        lineup.note(f"{name} has no scores, so the threshold changes nothing.")

    assessment = Examiner(lineup.truth, method).assess(rater)
    if human and assessment.unread:
        lineup.note(f"{name} is taken for a reader, having no scores. If not, give --as-model.")
    evaluation = Evaluation(lineup.truth, method, tuple(lineup.notes), assessment)
    if out is not None:
        from cariesight.reports.score_reports import write_evaluation

        write_evaluation(evaluation, Path(out), inputs)
    return evaluation


def _of_gate(
    truth: LabelSet,
    files: Sequence[Path],
    load_predictions: Callable[[], LabelSet],
    threshold: Threshold | None,
    groups: Groups,
    method: Method,
) -> GateEvaluation:
    lineup = Lineup(truth, masks=False)
    require_members(groups, lineup.truth.cases)
    if files and (verdicts := read_verdicts(files[0])) is not None:
        name, cutoff = files[0].stem, one_cutoff(threshold, truth.classes)
        judged = judged_by_gate(lineup, verdicts, name, cutoff)
    else:
        predicted = load_predictions()
        name = some(predicted.readers) or "the predictions"
        cutoff = one_cutoff(threshold, predicted.classes)
        judged = judged_by_boxes(lineup, predicted, name, cutoff)
    scores = score_gate(judged, cutoff, groups, method.resamples, method.seed)
    notes = tuple(lineup.notes)
    return GateEvaluation(name, scores, truth.unit, method.resamples, method.seed, notes)


def _require_one_reading(labels: LabelSet, side: str, advice: str) -> None:
    if shared := shared_case(labels):
        readers = some(sorted(shared.readings))
        raise InputError(f"{side} has several readings of {shared.name} ({readers}); {advice}.")
