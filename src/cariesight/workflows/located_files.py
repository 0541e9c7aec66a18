"""Scoring what `detect` says besides its findings: the region, and the teeth's numbers."""

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.core.teeth import UNNUMBERED
from cariesight.evaluation.numbering import (
    USUAL_IOU,
    NumberingEvaluation,
    is_number,
    score_numbering,
)
from cariesight.evaluation.raters import Method
from cariesight.evaluation.regions import Proposal, RegionEvaluation, extent_of, score_regions
from cariesight.evaluation.teeth import is_tooth
from cariesight.labels.joining import aligned, with_classes
from cariesight.labels.names import class_key, some
from cariesight.workflows.rater_files import Lineup, name_of


def evaluate_regions(
    truth: LabelSet, predicted: LabelSet, margin: float | None, method: Method
) -> RegionEvaluation:
    lineup, name = Lineup(truth, masks=False), name_of(predicted)
    found = _lined_up(lineup, aligned(predicted, lineup.truth))
    if bare := [case.name for case in lineup.truth.cases if not extent_of(case)]:
        lineup.note("Left out, since they have no true box", bare)
    proposals = Proposal.for_each(lineup.truth.cases, found)
    scores = score_regions(proposals, margin, method.resamples, method.seed)
    if absent := [one.case.name for one in proposals if not one.proposed]:
        lineup.note(f"Given no region by {name}, so they count as IoU 0", absent)
    notes = tuple(lineup.notes)
    return RegionEvaluation(
        name, scores, truth.unit, method.resamples, method.seed, notes, proposals
    )


def evaluate_numbering(truth: LabelSet, predicted: LabelSet, method: Method) -> NumberingEvaluation:
    lineup, name = Lineup(truth, masks=False), name_of(predicted)
    if not any(is_number(n) for case in lineup.truth.cases for n in case.findings.names):
        raise InputError(
            "Numbering is scored against teeth whose classes are FDI numbers, such as 36, and the "
            f'truth has {some(truth.classes, 9) or "no class"}. Rename with --classes "NAME=36".'
        )
    names = {class_key(n): n for n in (*predicted.classes, *truth.classes)}.values()
    classes = [n for n in names if is_number(n) or is_tooth(n) or class_key(n) == UNNUMBERED]
    if others := [n for n in names if n not in classes]:
        lineup.note(f"Not scored, since they are no teeth: {some(others, 9)}.")
    lineup.truth = _teeth_of(lineup.truth, classes)
    found = _lined_up(lineup, _teeth_of(aligned(predicted, lineup.truth), classes))
    cases = lineup.truth.cases
    if absent := [case.name for case, teeth in zip(cases, found, strict=True) if not teeth]:
        lineup.note(f"Not analysed or given no tooth by {name}, so their teeth are misses", absent)

    scores = score_numbering(
        [case.findings for case in cases],
        [(teeth or Findings.empty(classes)) for teeth in found],
        lineup.truth.units,
        iou=method.protocol.iou or USUAL_IOU,
        resamples=method.resamples,
        seed=method.seed,
    )
    notes = tuple(lineup.notes)
    return NumberingEvaluation(name, scores, truth.unit, method.resamples, method.seed, notes)


def _teeth_of(labels: LabelSet, classes: list[str]) -> LabelSet:
    known = set(map(class_key, classes))
    targets = [name if class_key(name) in known else None for name in labels.classes]
    return with_classes(labels, classes, targets)


def _lined_up(lineup: Lineup, predicted: LabelSet) -> list[Findings | None]:
    """For each image of the truth. None where it is absent, or was not analysed."""
    lineup.note_strangers(name_of(predicted), [case.name for case in predicted.cases])
    found = {case.name: case.findings for case in predicted.cases if case.readings}
    return [found.get(case.name) for case in lineup.truth.cases]
