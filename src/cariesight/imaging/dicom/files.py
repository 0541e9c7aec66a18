"""From a DICOM file to an Image. No message here quotes free text from the header."""

import logging
import zlib
from typing import BinaryIO

from pydicom import Dataset, dcmread, uid
from pydicom.filereader import read_dataset, read_preamble
from pydicom.pixels.processing import apply_color_lut

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError
from cariesight.core.image import Image
from cariesight.imaging.dicom.frames import stored_samples
from cariesight.imaging.dicom.tones import grey_pixels
from cariesight.imaging.limits import MAX_BYTES, check_length, check_one_frame, check_size
from cariesight.imaging.orientation import Orientation
from cariesight.imaging.quiet import unless_reading
from cariesight.imaging.samples import as_pixels

logging.getLogger("pydicom").addFilter(unless_reading)

RESULTS_MODEL_NAME = "cariesight results"
"""The Manufacturer's Model Name of every object that we write."""


def decode_dicom(file: BinaryIO) -> Image:
    header = parse_dicom(file, with_pixels=False)
    if is_own_result(header):
        raise InputError(
            "this is a result that cariesight wrote, not an image to analyse; give the "
            "radiograph's own file"
        )
    size = _stored_size(header)
    check_size(size)
    check_one_frame(int(header.get("NumberOfFrames") or 1))
    dataset = parse_dicom(file, with_pixels=True)
    samples = stored_samples(dataset)
    if dataset.PhotometricInterpretation == "PALETTE COLOR":
        samples = apply_color_lut(samples, dataset)
    pixels = grey_pixels(samples, dataset) if samples.ndim == 2 else as_pixels(samples)
    orientation = orientation_of(dataset)
    return Image(orientation.upright(pixels), orientation.upright_size(size))


def dicom_geometry(file: BinaryIO) -> tuple[Size, Orientation]:
    header = parse_dicom(file, with_pixels=False)
    return _stored_size(header), orientation_of(header)


def dicom_patient_id(file: BinaryIO) -> str | None:
    return str(parse_dicom(file, with_pixels=False).get("PatientID") or "").strip() or None


def is_own_result(header: Dataset) -> bool:
    return bool(header.get("ManufacturerModelName") == RESULTS_MODEL_NAME)


def parse_dicom(file: BinaryIO, *, with_pixels: bool) -> Dataset:
    _check_inflated_length(file)
    file.seek(0)
    dataset = dcmread(file, force=True, stop_before_pixels=not with_pixels)
    if not dataset.file_meta.get("TransferSyntaxUID"):
        is_implicit = dataset.original_encoding[0]
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if is_implicit else uid.ExplicitVRLittleEndian
        )
    return dataset


def _check_inflated_length(file: BinaryIO) -> None:
    """pydicom inflates a deflated file whole, however large it grows, to read its header."""
    file.seek(0)
    read_preamble(file, force=True)
    meta = read_dataset(file, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == uid.DeflatedExplicitVRLittleEndian:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        length = 0
        while length <= MAX_BYTES and (chunk := file.read(1 << 14)):
            length += len(inflater.decompress(chunk))
        check_length(length)


def _stored_size(header: Dataset) -> Size:
    if not header.get("Rows") or not header.get("Columns"):
        raise InputError(
            "this DICOM file holds no image: it is a report or an index, or its header is "
            "damaged; give the radiograph's own file"
        )
    return int(header.Columns), int(header.Rows)


def orientation_of(header: Dataset) -> Orientation:
    """Head up and the patient's left on the right, as far as Patient Orientation tells.

    Field of View Rotation and Horizontal Flip record what the device has already done to the
    pixels, so they are not applied.
    """
    directions = header.get("PatientOrientation")
    if not directions or isinstance(directions, str) or len(directions) != 2:
        return Orientation()
    across, down = (direction.strip()[:1] for direction in directions)
    transpose = across in ("H", "F")
    if transpose:
        across, down = down, across
    if down not in ("H", "F") or across not in ("L", "R", "A", "P"):
        return Orientation()
    flip_down = down == "H"
    # A view from the side may face either way: turn it upright, but never mirror it.
    flip_across = across == "R" if across in ("L", "R") else transpose != flip_down
    return Orientation(transpose, flip_across, flip_down)
