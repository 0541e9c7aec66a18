"""JPEG decoding that notices damage.

libjpeg only warns of a broken stream and invents the missing pixels. Pillow drops those
warnings; simplejpeg, on the same libjpeg-turbo, raises them.
"""

import simplejpeg

from cariesight.core.errors import InputError
from cariesight.imaging.samples import Samples

_END_OF_IMAGE = b"\xff\xd9"
_SECTOR_BYTES = 512
# Some phones write these parameters wrongly, and sequential decoding does not use them.
_HARMLESS = "Invalid SOS parameters"


def reduction_for(longer_side: int, min_side: int | None) -> int:
    """The largest of libjpeg's quick divisors that leaves the longer side at least `min_side`."""
    return next((d for d in (8, 4, 2) if min_side and longer_side >= d * min_side), 1)


def decode_jpeg(stream: bytes, reduction: int = 1) -> Samples | None:
    """Grey or RGB samples, channels last; None for the rare forms that are left to Pillow."""
    try:
        height, width, space, _ = simplejpeg.decode_jpeg_header(stream)
    except (ValueError, KeyError):
        return None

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
    except ValueError as complaint:
        if _HARMLESS in str(complaint):
            return None
    try:
        return decode(_with_plain_ending(stream))
    except ValueError:
        raise damaged_stream() from None


def check_jpeg_2000(stream: bytes) -> None:
    """Its decoder accepts any data, but arithmetic coding never yields a disk sector of zeros."""
    if bytes(_SECTOR_BYTES) in stream:
        raise damaged_stream()


def damaged_stream() -> InputError:
    return InputError("the JPEG data is damaged or cut short; copy or export the image again")


def _with_plain_ending(stream: bytes) -> bytes:
    """Undo padding before the end marker, or its absence. Missing pixels still raise after it."""
    body = stream.rstrip(b"\0").removesuffix(_END_OF_IMAGE).rstrip(b"\0")
    stuffing = b"\0" if body.endswith(b"\xff") else b""
    return body + stuffing + _END_OF_IMAGE
