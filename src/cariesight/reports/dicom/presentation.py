"""The marks as a presentation state: layers that a viewer lays over the source, and can hide."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np
from PIL import ImageCms
from pydicom import Dataset, uid
from pydicom.multival import MultiValue

from cariesight.core.boxes import Floats
from cariesight.core.teeth import written
from cariesight.imaging.dicom.files import orientation_of
from cariesight.imaging.dicom.frames import stored_samples
from cariesight.reports import wording
from cariesight.reports.dicom.analysis import NOT_A_DEVICE, Analysis
from cariesight.reports.dicom.codes import one_line
from cariesight.reports.dicom.envelope import enveloped, item
from cariesight.reports.dicom.greys import grey_pipeline

_LONGEST_TEXT = 250  # Characters, so that even UTF-8 fits the 1,024 bytes of a text object.
# The overlay's yellow and blue, and white, in DICOM's 16-bit CIELab. Later layers lie on top.
_LAYERS = {
    "CONTEXT": (29_900, 31_100, 21_900),
    "LESIONS": (58_700, 30_500, 51_800),
    "NOTICE": (65_535, 32_896, 32_896),
}


def presentation_state(analysis: Analysis) -> Dataset:
    """For an analysed image. It turns the image upright, and sets its greys as the reader did."""
    source, steps = analysis.source, orientation_of(analysis.source)
    annotations = [*_marks(analysis), _notice(analysis)]
    used = {annotation.GraphicLayer for annotation in annotations}
    series = item(
        SeriesInstanceUID=source.SeriesInstanceUID, ReferencedImageSequence=[analysis.reference()]
    )
    state = item(
        Modality="PR",
        Laterality=None,
        ContentLabel="CARIESIGHT",
        ContentDescription=NOT_A_DEVICE,
        ContentCreatorName=None,
        ReferencedSeriesSequence=[series],
        # A viewer turns clockwise, and then flips.
        ImageRotation=90 * steps.transpose + 180 * steps.flip_down,
        ImageHorizontalFlip="Y" if steps.transpose ^ steps.flip_across ^ steps.flip_down else "N",
        DisplayedAreaSelectionSequence=[_whole_image(analysis)],
        GraphicAnnotationSequence=annotations,
        GraphicLayerSequence=[
            item(
                GraphicLayer=name,
                GraphicLayerOrder=order,
                GraphicLayerRecommendedDisplayGrayscaleValue=65_535,
                GraphicLayerRecommendedDisplayCIELabValue=list(colour),
            )
            for order, (name, colour) in enumerate(_LAYERS.items(), 1)
            if name in used
        ],
    )
    if source.PhotometricInterpretation.startswith("MONOCHROME"):
        assert analysis.image is not None
        state.SOPClassUID = uid.GrayscaleSoftcopyPresentationStateStorage
        state.update(grey_pipeline(steps.upright(stored_samples(source)), analysis.image.pixels))
    else:
        state.SOPClassUID = uid.ColorSoftcopyPresentationStateStorage
        state.ICCProfile = source.get("ICCProfile") or _srgb()
    return enveloped(state, analysis)


def _marks(analysis: Analysis) -> Iterator[Dataset]:
    for number, finding in wording.numbered(analysis.result):
        lines = [analysis.frame(finding.box), *map(analysis.line, finding.outline or ())]
        is_context = wording.is_context(finding.label)
        tooth = f", tooth {written(finding.tooth, analysis.notation)}" if finding.tooth else ""
        # Restorations come in rows, where more than a number would hide the next tooth.
        words = f"{number}" if is_context else f"{number} {finding.label}{tooth}"
        corner = analysis.line(((finding.box[0], finding.box[3]),))[0]
        text = item(
            UnformattedTextValue=one_line(words)[:_LONGEST_TEXT],
            AnchorPointAnnotationUnits="PIXEL",
            AnchorPoint=corner.tolist(),
            AnchorPointVisibility="N",
        )
        yield item(
            ReferencedImageSequence=[analysis.reference()],
            GraphicLayer="CONTEXT" if is_context else "LESIONS",
            GraphicObjectSequence=list(map(_polyline, lines)),
            TextObjectSequence=[text],
        )


def _polyline(points: Floats) -> Dataset:
    return item(
        GraphicAnnotationUnits="PIXEL",
        GraphicDimensions=2,
        NumberOfGraphicPoints=len(points),
        GraphicData=points.ravel().tolist(),
        GraphicType="POLYLINE",
        GraphicFilled="N",
    )


def _notice(analysis: Analysis) -> Dataset:
    text = item(
        UnformattedTextValue=f"{one_line(analysis.result.summary)[:_LONGEST_TEXT]} {NOT_A_DEVICE}",
        BoundingBoxAnnotationUnits="DISPLAY",
        BoundingBoxTopLeftHandCorner=[0.02, 0.92],
        BoundingBoxBottomRightHandCorner=[0.98, 1.0],
        BoundingBoxTextHorizontalJustification="LEFT",
    )
    return item(GraphicLayer="NOTICE", TextObjectSequence=[text])


def _whole_image(analysis: Analysis) -> Dataset:
    """Its corners are the stored pixels, counted from 1, that land there after the turn."""
    warp = analysis.to_stored
    centres = np.array([(0.5, 0.5), np.subtract(warp.source, 0.5)])
    first, last = np.ceil(warp.points(centres)).astype(int).tolist()
    return item(
        DisplayedAreaTopLeftHandCorner=first,
        DisplayedAreaBottomRightHandCorner=last,
        PresentationSizeMode="SCALE TO FIT",
        PresentationPixelAspectRatio=list(_aspect(analysis.source).as_integer_ratio()),
    )


def _aspect(source: Dataset) -> Fraction:
    """A pixel's height over its width."""
    for keyword in ("PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio"):
        sides = source.get(keyword)
        is_pair = isinstance(sides, MultiValue) and len(sides) == 2
        if is_pair and all(isinstance(side, int | float) and side > 0 for side in sides):
            return Fraction(sides[0] / sides[1]).limit_denominator(1000)
    return Fraction(1)


def _srgb() -> bytes:
    """DICOM wants an input device's profile, and of this kind only the header's class differs."""
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return profile[:12] + b"scnr" + profile[16:]
