"""Scoring a gate's output, or any labels with scores, as a verdict on each image of a truth."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.evaluation.gate import (
    GateEvaluation,
    Groups,
    Judged,
    Verdict,
    require_members,
    score_gate,
)
from cariesight.evaluation.raters import Method
from cariesight.labels.joining import aligned
from cariesight.labels.verdicts import read_verdicts
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.loading import LabelSource
from cariesight.workflows.rater_files import Lineup, has_scores, name_of

_NOT_FOUND = Verdict(False, 0, None)
_USUAL_CLASSES = ("mouth", "photo")


@dataclass(frozen=True, slots=True)
class GateOutput:
    name: str
    verdicts: Judged


def verdicts_in(source: LabelSource) -> GateOutput | None:
    """None unless the source is the output of `gate --json`."""
    if isinstance(source, LabelSet) or (verdicts := read_verdicts(Path(source))) is None:
        return None
    return GateOutput(Path(source).stem, verdicts)


def evaluate_gate(
    truth: LabelSet,
    given: GateOutput | LabelSet,
    threshold: Threshold | None,
    groups: Groups,
    method: Method,
) -> GateEvaluation:
    lineup = Lineup(truth, masks=False)
    require_members(groups, lineup.truth.cases)
    if isinstance(given, GateOutput):
        name, cutoff = given.name, _one_cutoff(threshold, truth.classes)
        judged = _judged_by_gate(lineup, given.verdicts, name, cutoff)
    else:
        name, cutoff = name_of(given), _one_cutoff(threshold, given.classes)
        judged = _judged_by_boxes(lineup, given, name, cutoff)
    scores = score_gate(judged, cutoff, groups, method.resamples, method.seed)
    notes = tuple(lineup.notes)
    return GateEvaluation(name, scores, truth.unit, method.resamples, method.seed, notes)


def _one_cutoff(threshold: Threshold | None, classes: tuple[str, ...]) -> float | None:
    if not (by_class := cutoffs(threshold, (*_USUAL_CLASSES, *classes))):
        return None
    if len(values := set(by_class.values())) > 1:
        raise UsageError("A gate has one threshold, not one for each class. Give a number.")
    return values.pop()


def _judged_by_gate(lineup: Lineup, verdicts: Judged, name: str, cutoff: float | None) -> Judged:
    """A threshold overrules the gate's own verdicts, which also weigh light, blur and distance."""
    named = aligned(LabelSet((), tuple(case for case, _ in verdicts)), lineup.truth)
    by_name: dict[str, Verdict | None] = {
        case.name: one if cutoff is None else replace(one, accepted=one.score >= cutoff)
        for case, (_, one) in zip(named.cases, verdicts, strict=True)
    }
    return _lined_up(lineup, by_name, name, absent=None)


def _judged_by_boxes(lineup: Lineup, labels: LabelSet, name: str, cutoff: float | None) -> Judged:
    if cutoff is None and has_scores(labels):
        raise UsageError(
            f"{name} has scores but no verdicts. Give --threshold: a number such as 0.5, or a "
            "model. The report then also says which threshold these images would give."
        )
    by_name = {
        case.name: Verdict.of(case.findings, cutoff or 0) if case.readings else None
        for case in aligned(labels, lineup.truth).cases
    }
    return _lined_up(lineup, by_name, name, absent=_NOT_FOUND)


def _lined_up(
    lineup: Lineup, verdicts: Mapping[str, Verdict | None], name: str, absent: Verdict | None
) -> Judged:
    """An image that was not analysed can be a missed mouth, but never a right refusal."""
    cases = {case.name: case for case in lineup.truth.cases}
    lineup.note_strangers(name, verdicts)
    if absent and (missing := [image for image in cases if image not in verdicts]):
        lineup.note(f"Not in the file of {name}, so taken to be refused", missing)
    pairs = [(case, verdicts.get(image, absent)) for image, case in cases.items()]
    if unread := [case.name for case, verdict in pairs if verdict is None]:
        text = f"Not analysed by {name}, so mouths count as refused and anomalies are left out"
        lineup.note(text, unread)
    return [(case, verdict or _NOT_FOUND) for case, verdict in pairs if verdict or case.findings]
