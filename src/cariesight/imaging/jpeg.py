"""JPEG decoding that notices damage.

libjpeg only warns of a broken stream and invents the missing pixels. Pillow drops those
warnings; simplejpeg, on the same libjpeg-turbo, raises them. It raises on harmless quirks too,
so those are mended first.
"""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import simplejpeg

from cariesight.core.errors import InputError
from cariesight.imaging.samples import Samples

BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS = 0xC0, 0xC1, 0xC2, 0xC3, 0xF7
_ARITHMETIC = (0xC9, 0xCA)
_START_OF_SCAN = 0xDA
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_START_OF_IMAGE, _END_OF_IMAGE = b"\xff\xd8", b"\xff\xd9"
_ALL_COEFFICIENTS = b"\x00\x3f\x00"
_MAX_SEGMENTS = 10_000
# A scan header for one channel, whose first coefficient is not the DC one.
_DETAIL_SCAN = re.compile(rb"\x00\x08\x01..[^\x00]", re.DOTALL)
ZEROED_SECTOR = bytes(512)


class FrameHeader(NamedTuple):
    process: int
    bits: int
    rows: int
    columns: int
    channels: int


def reduction_for(longer_side: int, min_side: int | None) -> int:
    """The largest of libjpeg's quick divisors that leaves the longer side at least `min_side`."""
    return next((d for d in (8, 4, 2) if min_side and longer_side >= d * min_side), 1)


def decode_jpeg(stream: bytes, reduction: int = 1) -> Samples | None:
    """8-bit grey or RGB samples, channels last; None for rare forms that are left to Pillow."""
    stream = with_plain_header(stream)
    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(stream)
    except (ValueError, KeyError):
        return None
    if frame_header(stream).process == PROGRESSIVE:
        _check_detail_scans(stream)

    def decode(data: bytes) -> Samples:
        samples: Samples = simplejpeg.decode_jpeg(
            data,
            colorspace="GRAY" if space == "Gray" else "RGB",
            min_width=-(-width // reduction),
            min_height=-(-height // reduction),
        )
        return samples

    try:
        return decode(stream)
    except ValueError:
        pass
    try:
        return decode(_with_plain_ending(stream))
    except ValueError:
        raise damaged_stream() from None


def frame_header(stream: bytes) -> FrameHeader:
    for marker, start, _ in _header_segments(stream):
        if marker in (BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, JPEG_LS, *_ARITHMETIC):
            return FrameHeader(marker, *struct.unpack_from(">BHHB", stream, start + 4))
    raise damaged_stream()


def with_plain_header(stream: bytes) -> bytes:
    """Drop junk between segments, and reset scan parameters that some phones write wrongly."""
    segments = list(_header_segments(stream))
    header = b"".join(stream[start:end] for _, start, end in segments)
    if any(marker in (BASELINE, EXTENDED) for marker, _, _ in segments):
        header = header[: -len(_ALL_COEFFICIENTS)] + _ALL_COEFFICIENTS
    return b"".join((_START_OF_IMAGE, header, stream[segments[-1][2] :]))


def damaged_stream() -> InputError:
    return InputError("the compressed pixels are damaged or cut short; copy or export them again")


def _header_segments(stream: bytes) -> Iterator[tuple[int, int, int]]:
    """The marker, start and end of each segment, up to and with the first scan's header."""
    end = 0
    for _ in range(_MAX_SEGMENTS):
        if not (found := _MARKER.search(stream, end)):
            break
        start, marker = found.start(), found[0][1]
        end = found.end() + int.from_bytes(stream[found.end() : found.end() + 2])
        yield marker, start, end
        if marker == _START_OF_SCAN:
            return
    raise damaged_stream()


def _check_detail_scans(stream: bytes) -> None:
    """Zeros often decode cleanly in a progressive file, yet only its DC scans hold so many."""
    *_, (_, first_scan, _) = _header_segments(stream)
    scans = stream[first_scan:].partition(_END_OF_IMAGE)[0].rstrip(b"\0")
    if any(_DETAIL_SCAN.match(scan) and ZEROED_SECTOR in scan for scan in scans.split(b"\xff\xda")):
        raise damaged_stream()


def _with_plain_ending(stream: bytes) -> bytes:
    """Undo padding before the end marker, or its absence. Missing pixels still raise after it."""
    body = stream.rstrip(b"\0").removesuffix(_END_OF_IMAGE).rstrip(b"\0")
    stuffing = b"\0" if body.endswith(b"\xff") else b""
    return body + stuffing + _END_OF_IMAGE
