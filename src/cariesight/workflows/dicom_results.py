"""A result as DICOM objects in its image's study. Call `require_dicom_extra` before importing."""

import io
import logging
from collections.abc import Iterable
from pathlib import Path

from cariesight.core.card import ModelCard
from cariesight.core.errors import InputError
from cariesight.core.files import write_atomically
from cariesight.core.image import Image
from cariesight.core.result import Result
from cariesight.core.teeth import Notation
from cariesight.imaging.dicom.files import is_own_result
from cariesight.imaging.quiet import quietly
from cariesight.imaging.reading import read_dicom
from cariesight.reports.dicom.analysis import Analysis, identity_of
from cariesight.reports.dicom.capture import secondary_capture
from cariesight.reports.dicom.presentation import presentation_state
from cariesight.reports.dicom.structured import measurement_report
from cariesight.reports.results_folder import dicom_paths
from cariesight.reports.wording import detector_of

_log = logging.getLogger(__name__)
_MAKERS = {
    "report": measurement_report,
    "presentation": presentation_state,
    "capture": secondary_capture,
}


def write_dicom_results(
    source: Path,
    result: Result,
    image: Image | None,
    folder: Path,
    cards: Iterable[ModelCard],
    *,
    threshold: float | None = None,
    notation: Notation = "fdi",
) -> list[Path]:
    """Write the objects as NAME.report.dcm and so on.

    A source that can have none, such as one that is not DICOM, gets a warning with the cause.
    """
    try:
        objects = dicom_results(source, result, image, cards, threshold, notation)
    except InputError as error:
        _log.warning("No DICOM results for %s: %s.", source, error)
        return []
    paths = dicom_paths(source, folder)
    for name, content in objects.items():
        write_atomically(paths[name], content)
    return [paths[name] for name in objects]


def dicom_results(
    source: Path | bytes,
    result: Result,
    image: Image | None,
    cards: Iterable[ModelCard],
    threshold: float | None = None,
    notation: Notation = "fdi",
) -> dict[str, bytes]:
    """The files' contents: "report", "presentation" if the image was analysed, and "capture"."""
    is_analysed = result.status == "analysed"
    dataset = read_dicom(source, with_pixels=is_analysed)
    if dataset is None:
        raise InputError("it is not a DICOM file, so there is no patient or study to add them to")
    analysis = Analysis(dataset, result, image, detector_of(result, cards), threshold, notation)
    objects = {}
    try:
        with quietly():
            if is_own_result(dataset):
                raise InputError("it is itself a result")
            identity_of(dataset)
            for name, make in _MAKERS.items():
                if is_analysed or name != "presentation":
                    file = io.BytesIO()
                    make(analysis).save_as(file, enforce_file_format=True)
                    objects[name] = file.getvalue()
    except InputError:
        raise
    except Exception as error:
        # pydicom parses a value only when it is used, and its message would quote the patient.
        fault = type(error).__name__
        raise InputError(f"its header cannot be used ({fault}); export it again") from None
    return objects
