"""What every result object has: the source's patient and study, and a series of its own.

highdicom's object classes are not used for this, since they refuse the missing and misspelt
patient fields that devices write, and quote the patient's name in their warnings.
"""

from datetime import datetime

from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.valuerep import CUSTOMIZABLE_CHARSET_VR

import cariesight
from cariesight.imaging.dicom.files import RESULTS_MODEL_NAME
from cariesight.reports.dicom.analysis import Analysis, derived_uid

IMPLEMENTATION_UID = uid.UID(derived_uid("implementation"))
IMPLEMENTATION_NAME = "CARIESIGHT"

_EMPTY_IF_MISSING = (
    *("PatientName", "PatientID", "PatientBirthDate", "PatientSex", "StudyInstanceUID"),
    *("StudyDate", "StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
)
_IF_PRESENT = (
    *("SpecificCharacterSet", "IssuerOfPatientID", "IssuerOfAccessionNumberSequence"),
    *("StudyDescription", "PatientAge"),
)
# By modality. Viewers sort series by number, and these belong after the device's.
_SERIES = {"SR": (9001, "report"), "PR": (9002, "marks"), "OT": (9003, "picture")}


def enveloped(content: Dataset, analysis: Analysis) -> Dataset:
    """Complete `content`, which has its SOP class and modality, as an object of the study."""
    _add_patient_and_study(content, analysis.source)
    content.SeriesNumber, name = _SERIES[content.Modality]
    is_analysed = analysis.result.status == "analysed"
    content.SeriesDescription = (
        f"cariesight {name} (research only)" if is_analysed else f"NOT ANALYSED: cariesight {name}"
    )
    content.SeriesInstanceUID = analysis.uid(f"{name} series")
    content.SOPInstanceUID = analysis.uid(name)
    content.InstanceNumber = 1
    content.Manufacturer = "cariesight"
    content.ManufacturerModelName = RESULTS_MODEL_NAME
    content.SoftwareVersions = cariesight.__version__
    date, time = datetime.now().strftime("%Y%m%d %H%M%S").split()
    content.SeriesDate, content.SeriesTime = date, time
    if content.Modality == "PR":
        content.PresentationCreationDate, content.PresentationCreationTime = date, time
    else:
        content.ContentDate, content.ContentTime = date, time
    content.file_meta = FileMetaDataset()
    content.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    content.file_meta.ImplementationClassUID = IMPLEMENTATION_UID
    content.file_meta.ImplementationVersionName = IMPLEMENTATION_NAME
    return content


def item(**elements: object) -> Dataset:
    """A data set with these elements, by keyword."""
    dataset = Dataset()
    for keyword, value in elements.items():
        setattr(dataset, keyword, value)
    return dataset


def _add_patient_and_study(content: Dataset, source: Dataset) -> None:
    """In the source's own character set, so that the archive sees the very same patient.

    Only a model's name or class beyond ASCII forces UTF-8.
    """
    texts = (each.value for each in content.iterall() if each.VR in CUSTOMIZABLE_CHARSET_VR)
    is_ascii = all(str(text).isascii() for text in texts)
    for keyword in _EMPTY_IF_MISSING:
        setattr(content, keyword, None)
    for keyword in (*_EMPTY_IF_MISSING, *_IF_PRESENT):
        if source.get(keyword):
            content.add(source[keyword])
    if not is_ascii:
        content.add_new("SpecificCharacterSet", "CS", "ISO_IR 192")
