"""The overlay as a secondary capture, which every viewer can show."""

from pydicom import Dataset, uid

from cariesight.reports.dicom.analysis import NOT_A_DEVICE, Analysis
from cariesight.reports.dicom.codes import one_line
from cariesight.reports.dicom.envelope import enveloped, item
from cariesight.reports.image_report import draw_overlay


def secondary_capture(analysis: Analysis) -> Dataset:
    picture = draw_overlay(analysis.result, analysis.image, analysis.card, analysis.notation)
    capture = item(
        SOPClassUID=uid.SecondaryCaptureImageStorage,
        Modality="OT",
        Laterality=None,
        ConversionType="WSD",
        ImageType=["DERIVED", "SECONDARY"],
        PatientOrientation=None,
        ImageComments=f"{one_line(analysis.result.summary)} {NOT_A_DEVICE}",
        SourceImageSequence=[analysis.reference()],
        Rows=picture.height,
        Columns=picture.width,
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
    )
    capture.add_new("PixelData", "OB", picture.tobytes())
    # What is true of the source's pixels stays true of a picture of them.
    for keyword in ("BurnedInAnnotation", "RecognizableVisualFeatures", "LossyImageCompression"):
        if analysis.source.get(keyword):
            capture.add(analysis.source[keyword])
    return enveloped(capture, analysis)
