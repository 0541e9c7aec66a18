"""A fused label set, with what was left out and how far its readers agreed."""

from collections import Counter
from dataclasses import dataclass, field

from cariesight.core.case import LabelSet
from cariesight.core.errors import InputError
from cariesight.datasets.agreement import PROTOCOL, Agreement, agreements
from cariesight.datasets.exclusions import Exclusion, exclusion_table, exclusions
from cariesight.datasets.fusion import as_fused, fuse_images
from cariesight.datasets.fusion_settings import FusionSettings
from cariesight.datasets.severity import severity_order
from cariesight.reports.tables import Table
from cariesight.reports.wording import counted


@dataclass(frozen=True, slots=True)
class Dispute:
    image: str
    dissent: int
    """Readers' verdicts that lost, on a lesion's presence or on its class."""


@dataclass(frozen=True, slots=True, kw_only=True)
class FusionSummary:
    settings: FusionSettings
    readers: list[str]
    listed: int
    exclusions: list[Exclusion]
    images: int
    read_once: int
    """Those that only one reader read, which may mean that the files name them differently."""
    marks: int
    """The readers' boxes on those images."""
    boxes: int
    boxes_by_votes: dict[int, int]
    outvoted: int
    """Lesions that somebody marked, dropped for lack of votes."""
    ties: int
    severity: list[str]
    """The order that decided the ties, mildest first."""
    agreement: list[Agreement]
    disputed: list[Dispute]
    """Every image with any dissent, the most first."""

    def sentences(self) -> list[str]:
        needed = self.settings.min_votes or "half of their image's readers"
        said = [
            f"Fused {counted(self.marks, 'mark')} by {counted(len(self.readers), 'reader')} on "
            f"{counted(self.images, 'image')} into {counted(self.boxes, 'finding')}."
        ]
        if self.read_once and self.agreement:
            said.append(
                f"Only one reader read {counted(self.read_once, 'image')}, whose boxes all stay; "
                "--min-votes 2 leaves such images out."
            )
        if self.outvoted:
            said.append(
                f"Dropped {counted(self.outvoted, 'finding')} with fewer votes than {needed}; "
                "--min-votes 1 keeps all."
            )
        if self.ties:
            said.append(
                f"Severity decided the class of {counted(self.ties, 'finding')}, in the order "
                f"{' < '.join(self.severity)}; --severity sets it."
            )
        return said

    def tables(self) -> dict[str, Table]:
        columns = 5 if len(self.severity) > 1 else 4
        pairs = [(a.first, a.second, a.images, a.f1, a.f1_same_class) for a in self.agreement]
        method = (
            "F1 is the share of the two readers' boxes that have a partner at IoU "
            f"{PROTOCOL.iou}, on the fused images that both read."
        )
        return {
            "exclusions": exclusion_table(self.listed, self.exclusions),
            "agreement": Table(
                "Agreement between readers",
                ("Reader", "Reader", "Images", "F1", "F1, same class")[:columns],
                [pair[:columns] for pair in pairs],
                [method],
            ),
        }


@dataclass(frozen=True, slots=True)
class Fused:
    labels: LabelSet = field(repr=False)
    """One reading for each image, in order of name. Each box has its `votes`."""
    summary: FusionSummary


def fuse_and_summarise(labels: LabelSet, settings: FusionSettings, listed: int) -> Fused:
    """`listed` is the number of images before the class map."""
    reasons = [settings.why_left_out(case) for case in labels.cases]
    steps = exclusions(listed, len(reasons), sorted(filter(None, reasons), reverse=True))
    cases = [case for case, reason in zip(labels.cases, reasons, strict=True) if reason is None]
    if not cases:
        causes = "; ".join(f"{step.images:,} {step.reason}" for step in steps)
        raise InputError(f"None of the {listed:,} images is left to fuse: {causes}.")
    cases.sort(key=lambda case: case.name)
    images = [case.readings for case in cases]
    fusion = fuse_images(images, settings)
    votes = Counter(
        count
        for findings in fusion.findings
        if findings.votes is not None
        for count in findings.votes.tolist()
    )
    disputed = [
        Dispute(case.name, dissent)
        for case, dissent in zip(cases, fusion.dissent.tolist(), strict=True)
        if dissent
    ]
    summary = FusionSummary(
        settings=settings,
        readers=labels.readers,
        listed=listed,
        exclusions=steps,
        images=len(cases),
        read_once=sum(len(readings) == 1 for readings in images),
        marks=fusion.marks,
        boxes=votes.total(),
        boxes_by_votes=dict(sorted(votes.items())),
        outvoted=fusion.outvoted,
        ties=fusion.ties,
        severity=severity_order(labels.classes, settings.severity),
        agreement=agreements(images, len(labels.classes)),
        disputed=sorted(disputed, key=lambda dispute: -dispute.dissent),
    )
    return Fused(labels.with_cases(as_fused(cases, fusion)), summary)
