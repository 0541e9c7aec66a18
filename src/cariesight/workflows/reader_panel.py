"""Without a consensus, each reader's reference is the fusion of the other readers."""

from dataclasses import dataclass, replace

from cariesight.core.case import LabelSet
from cariesight.datasets.fusion import fuse_labels
from cariesight.datasets.fusion_settings import DEFAULT_FUSION, FusionSettings
from cariesight.evaluation.raters import Rater, Readings
from cariesight.workflows.rater_files import Lineup, without


@dataclass(frozen=True, slots=True)
class Panel:
    readers: list[Rater]
    reference: Readings
    """The fusion of all of them, for raters from outside."""
    description: str


def panel_of(lineup: Lineup, settings: FusionSettings | None) -> Panel:
    """The truth's own readers. An image that one rejected still counts for the rest."""
    truth = lineup.truth
    settings = replace(settings or DEFAULT_FUSION, keep_rejected=True)
    readers = []
    for who in truth.readers:
        reference = _fused(without(truth, {who}), settings)
        pairs = zip(truth.cases, reference, strict=True)
        if alone := [case.name for case, true in pairs if true is None and who in case.readings]:
            lineup.note(f"Left out for {who}, since too few others read them", alone)
        readers.append(lineup.rater(truth, [who], who, reference, human=True))
    others = max(len(case.readings) for case in truth.cases) - 1
    rule = f"a lesion needs {settings.votes_needed(others)} of {others} votes"
    return Panel(readers, _fused(truth, settings), f"{settings.method} method; {rule}")


def _fused(labels: LabelSet, settings: FusionSettings) -> Readings:
    fused = {case.name: case.findings for case in fuse_labels(labels, settings).cases}
    return tuple(fused.get(case.name) for case in labels.cases)
