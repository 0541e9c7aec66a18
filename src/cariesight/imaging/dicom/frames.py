"""A DICOM image's stored values, each compression through the decoder that is safest for it."""

import io

import PIL.Image
from pydicom import Dataset, uid
from pydicom.encaps import generate_frames
from pydicom.pixels.utils import pixel_array

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError
from cariesight.imaging.dicom.gdcm_process import decode_isolated
from cariesight.imaging.jpeg import (
    JPEG_LS,
    LOSSLESS,
    ZEROED_SECTOR,
    FrameHeader,
    damaged_stream,
    decode_jpeg,
    frame_header,
    with_plain_header,
)
from cariesight.imaging.limits import check_one_frame
from cariesight.imaging.samples import Samples

_PIXEL_ELEMENTS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")


def stored_samples(dataset: Dataset) -> Samples:
    """(rows, columns), or (rows, columns, 3) in RGB."""
    if not any(dataset.get(keyword) for keyword in _PIXEL_ELEMENTS):
        raise InputError("the DICOM file is cut short before its pixels; copy or export it again")
    samples = _decode(dataset)
    if samples.ndim > (2 if dataset.SamplesPerPixel == 1 else 3):
        check_one_frame(len(samples))  # More frames than the header declares.
    return samples


def _decode(dataset: Dataset) -> Samples:
    """Plugins are always named: left to choose, pydicom would run GDCM in this process."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.UncompressedTransferSyntaxes:
        return pixel_array(dataset)
    if syntax == uid.RLELossless:
        _check_not_zeroed(_stream(dataset))
        return pixel_array(dataset, decoding_plugin="pydicom")
    if syntax in (uid.JPEG2000Lossless, uid.JPEG2000):
        stream = _stream(dataset)
        _check_not_zeroed(stream)
        _check_same_size(PIL.Image.open(io.BytesIO(stream), formats=["JPEG2000"]).size, dataset)
        return pixel_array(dataset, decoding_plugin="pillow")
    if syntax in uid.JPEGTransferSyntaxes or syntax in uid.JPEGLSTransferSyntaxes:
        return _decode_jpeg_family(dataset)
    name = syntax.name if syntax in uid.AllTransferSyntaxes else "private or unknown"
    raise InputError(
        f"the DICOM compression ({name}) is not supported; export the image uncompressed"
    )


def _decode_jpeg_family(dataset: Dataset) -> Samples:
    stream = _stream(dataset)
    header = frame_header(stream)
    _check_same_size((header.columns, header.rows), dataset)
    if header.process == JPEG_LS:
        return pixel_array(dataset, decoding_plugin="pyjpegls")
    if header.process == LOSSLESS or header.bits > 8:
        return _decode_with_gdcm(dataset, stream, header)
    samples = decode_jpeg(stream)
    # Where DICOM says RGB, libjpeg may wrongly take the unmarked stream for YCbCr.
    if samples is None or dataset.PhotometricInterpretation == "RGB":
        return pixel_array(dataset, decoding_plugin="pillow")
    return samples[..., 0] if header.channels == 1 else samples


def _decode_with_gdcm(dataset: Dataset, stream: bytes, header: FrameHeader) -> Samples:
    dataset.PixelData = decode_isolated(
        with_plain_header(stream),
        syntax=dataset.file_meta.TransferSyntaxUID,
        photometric=dataset.PhotometricInterpretation,
        size=(header.columns, header.rows),
        channels=header.channels,
        bits=header.bits,
    )
    # As an uncompressed image, pydicom sees to signs, unused bits and colour.
    dataset.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    dataset.BitsAllocated = 8 if header.bits <= 8 else 16
    dataset.BitsStored = min(dataset.BitsStored, header.bits)
    dataset.PlanarConfiguration = 0
    return pixel_array(dataset)


def _stream(dataset: Dataset) -> bytes:
    stream, *others = generate_frames(dataset.PixelData, number_of_frames=1)
    check_one_frame(1 + len(others))
    return stream


def _check_not_zeroed(stream: bytes) -> None:
    """RLE and JPEG 2000 decode from any bytes, but do not encode to a disk sector of zeros."""
    if ZEROED_SECTOR in stream:
        raise damaged_stream()


def _check_same_size(size: Size, dataset: Dataset) -> None:
    if size != (dataset.Columns, dataset.Rows):
        raise InputError(
            "the DICOM header and its compressed data disagree on the image's size, so the file "
            "is damaged; export it again"
        )
