"""The record: a structured report after TID 1500, with a TID 1410 group for each finding."""

from collections.abc import Iterable, Iterator

from highdicom import sr
from pydicom import Dataset, uid
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

import cariesight
from cariesight.core.boxes import Floats
from cariesight.core.result import Finding
from cariesight.reports import wording
from cariesight.reports.dicom.analysis import NOT_A_DEVICE, Analysis, derived_uid
from cariesight.reports.dicom.codes import TOOTH_CODES, class_code, one_line
from cariesight.reports.dicom.envelope import enveloped, item

_CONTAINS = sr.RelationshipTypeValues.CONTAINS
_MODIFIES = sr.RelationshipTypeValues.HAS_CONCEPT_MOD
_SELECTED_FROM = sr.RelationshipTypeValues.SELECTED_FROM
_EVALUATIONS = Code("C0034375", "UMLS", "Qualitative Evaluations")
_PURPOSE = Code("130400", "DCM", "Geometric purpose of region")
# Not "Certainty of Finding", a percentage that would be read as the probability of disease.
_SCORE = Code("246262008", "SCT", "Score")
_STATUSES = {
    "analysed": codes.DCM.Succeeded,
    "rejected": codes.DCM.NotAttempted,
    "error": codes.DCM.Failed,
}


def measurement_report(analysis: Analysis) -> Dataset:
    root = _container(codes.DCM.ImagingMeasurementReport, _content(analysis), None, "1500")
    source = analysis.source
    series = item(
        SeriesInstanceUID=source.SeriesInstanceUID, ReferencedSOPSequence=[analysis.reference()]
    )
    report = item(
        SOPClassUID=uid.ComprehensiveSRStorage,
        Modality="SR",
        CompletionFlag="PARTIAL" if analysis.result.findings is None else "COMPLETE",
        VerificationFlag="UNVERIFIED",
        PreliminaryFlag="PRELIMINARY",
        PerformedProcedureCodeSequence=[],
        ReferencedPerformedProcedureStepSequence=[],
        CurrentRequestedProcedureEvidenceSequence=[
            item(StudyInstanceUID=source.StudyInstanceUID, ReferencedSeriesSequence=[series])
        ],
    )
    report.update(root)
    return enveloped(report, analysis)


def _content(analysis: Analysis) -> Iterator[sr.ContentItem]:
    """highdicom's own root cannot be without a measurement group, as that of no finding is."""
    yield from sr.LanguageOfContentItemAndDescendants(sr.CodedConcept("en", "RFC5646", "English"))
    device = sr.DeviceObserverIdentifyingAttributes(derived_uid("observer"), name="cariesight")
    yield from sr.ObserverContext(codes.DCM.Device, device)
    yield sr.CodeContentItem(codes.DCM.ProcedureReported, codes.SCT.ImagingProcedure, _MODIFIES)
    entry = _image(analysis, _CONTAINS)
    yield _container(codes.DCM.ImageLibrary, [_container(codes.DCM.ImageLibraryGroup, [entry])])
    numbered = wording.numbered(analysis.result)
    if groups := [group for pair in numbered for group in _groups(analysis, *pair)]:
        yield _container(codes.DCM.ImagingMeasurements, groups)
    yield _container(_EVALUATIONS, _evaluations(analysis))


def _groups(analysis: Analysis, number: int, finding: Finding) -> Iterator[sr.ContentItem]:
    """A group holds one region, so each part of an outline has another, with the same tracking."""
    place = wording.place(finding, analysis.result, analysis.notation)
    name = f"{number}. {one_line(finding.label)}. {place}"

    def group(purpose: Code, line: Floats, *measured: sr.ContentItem) -> sr.ContentItem:
        region = sr.ScoordContentItem(
            codes.DCM.ImageRegion, "POLYLINE", line, relationship_type=_CONTAINS
        )
        region.ContentSequence = sr.ContentSequence([_image(analysis, _SELECTED_FROM)])
        tooth = TOOTH_CODES.get(finding.tooth or "")
        content = [
            *sr.TrackingIdentifier(analysis.uid(f"finding {number}"), name),
            sr.CodeContentItem(codes.DCM.Finding, class_code(finding.label), _CONTAINS),
            sr.CodeContentItem(_PURPOSE, purpose, _CONTAINS),
            region,
            *([sr.FindingSite(tooth)] if tooth else []),
            *_algorithm(analysis),
            *measured,
        ]
        return _container(codes.DCM.MeasurementGroup, content, template="1410")

    score = sr.Measurement(_SCORE, finding.score, codes.UCUM.NoUnits)
    yield group(codes.SCT.BoundedBy, analysis.frame(finding.box), *score)
    for polygon in finding.outline or ():
        yield group(codes.DCM.Outline, analysis.line(polygon))


def _evaluations(analysis: Analysis) -> Iterator[sr.ContentItem]:
    result, card = analysis.result, analysis.card
    yield from _algorithm(analysis)
    yield sr.CodeContentItem(codes.DCM.SummaryOfDetections, _STATUSES[result.status], _CONTAINS)
    yield sr.TextContentItem(codes.DCM.Summary, one_line(result.summary), _CONTAINS)
    comments = [wording.advice(result), wording.scores(card)] if result.findings and card else []
    if card and result.findings is not None:
        comments += wording.cautions(card, threshold=analysis.threshold, assumed=result.assumed)
        comments += wording.accuracy(card)
    for comment in (*comments, NOT_A_DEVICE):
        yield sr.TextContentItem(codes.DCM.Comment, one_line(comment), _CONTAINS)


def _algorithm(analysis: Analysis) -> sr.AlgorithmIdentification:
    models = [f"model {name}" for name in analysis.result.models]
    return sr.AlgorithmIdentification("cariesight", cariesight.__version__, models)


def _image(analysis: Analysis, relationship: sr.RelationshipTypeValues) -> sr.ContentItem:
    source = analysis.source
    return sr.ImageContentItem(
        Code("260753009", "SCT", "Source"),
        source.SOPClassUID,
        source.SOPInstanceUID,
        relationship_type=relationship,
    )


def _container(
    name: Code,
    content: Iterable[sr.ContentItem],
    relationship: sr.RelationshipTypeValues | None = _CONTAINS,
    template: str | None = None,
) -> sr.ContentItem:
    container = sr.ContainerContentItem(
        name, is_content_continuous=False, template_id=template, relationship_type=relationship
    )
    container.ContentSequence = sr.ContentSequence(list(content))
    return container
