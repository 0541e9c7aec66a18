"""From a gate's output, or any labels with scores, to a verdict on each image of a truth."""

from collections.abc import Mapping
from dataclasses import replace

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.evaluation.gate import Judged, Verdict
from cariesight.labels.joining import aligned
from cariesight.labels.names import some
from cariesight.workflows.cutoffs import Threshold, cutoffs
from cariesight.workflows.rater_files import Lineup, has_scores

_NOT_FOUND = Verdict(False, 0, None)
_USUAL_CLASSES = ("mouth", "photo")


def one_cutoff(threshold: Threshold | None, classes: tuple[str, ...] = ()) -> float | None:
    if not (by_class := cutoffs(threshold, (*_USUAL_CLASSES, *classes))):
        return None
    if len(values := set(by_class.values())) > 1:
        raise UsageError("A gate has one threshold, not one for each class. Give a number.")
    return values.pop()


def judged_by_gate(lineup: Lineup, verdicts: Judged, name: str, cutoff: float | None) -> Judged:
    """A threshold overrules the gate's own verdicts, which also weigh light, blur and distance."""
    named = aligned(LabelSet((), tuple(case for case, _ in verdicts)), lineup.truth)
    by_name: dict[str, Verdict | None] = {
        case.name: one if cutoff is None else replace(one, accepted=one.score >= cutoff)
        for case, (_, one) in zip(named.cases, verdicts, strict=True)
    }
    return _lined_up(lineup, by_name, name, absent=None)


def judged_by_boxes(lineup: Lineup, labels: LabelSet, name: str, cutoff: float | None) -> Judged:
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
    if strangers := [image for image in verdicts if image not in cases]:
        if len(strangers) == len(verdicts):
            raise InputError(
                f"The truth and {name} have no image name in common: one has "
                f"{some(sorted(cases))}, the other {some(strangers)}."
            )
        lineup.note(f"Not scored, since {name} has them and the truth does not", strangers)
    if absent and (missing := [image for image in cases if image not in verdicts]):
        lineup.note(f"Not in the file of {name}, so taken to be refused", missing)
    pairs = [(case, verdicts.get(image, absent)) for image, case in cases.items()]
    if unread := [case.name for case, verdict in pairs if verdict is None]:
        text = f"Not analysed by {name}, so mouths count as refused and anomalies are left out"
        lineup.note(text, unread)
    return [(case, verdict or _NOT_FOUND) for case, verdict in pairs if verdict or case.findings]
