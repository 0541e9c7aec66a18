"""PNG and TIFF samples that Pillow would cut to 8 bits, or take with the wrong sign or order."""

import sys
from collections.abc import Callable

import numpy as np
import PIL.Image
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile

from cariesight.core.errors import InputError
from cariesight.imaging.samples import Samples

_SEPARATE_PLANES = 2
_SIGNED = 2
_WHITE_IS_ZERO = 0
_DEEP_RGB = ("RGB;16", "RGBA;16", "RGBX;16")
# libtiff hands over samples in the machine's byte order, and Pillow would swap these again.
_NATIVE_LAYOUTS = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}


def exact_samples(picture: ImageFile, reopen: Callable[[], ImageFile]) -> Samples | None:
    """The samples of a picture not yet loaded; None where Pillow's own reading is right."""
    arguments = picture.tile[0].args
    layout = arguments[0] if isinstance(arguments, tuple) else str(arguments)
    if layout == "LA;16B":
        return _unpacked(picture, "RGBA").view(">u2")
    if picture.format == "PNG":
        return _deep_colour(picture, layout, reopen) if layout.startswith(_DEEP_RGB) else None

    tags = picture.getexif()
    if len(picture.getbands()) > 1 and np.max(tags.get(Tag.BitsPerSample, 8)) > 8:
        is_planar = tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES
        if is_planar or not layout.startswith(_DEEP_RGB):
            raise InputError(
                "16-bit colour in this TIFF layout cannot be read; export it as a grey or RGB PNG"
            )
        return _deep_colour(picture, layout, reopen)
    if picture.tile[0].codec_name == "libtiff" and layout in _NATIVE_LAYOUTS:
        return _unpacked(picture, _NATIVE_LAYOUTS[layout])
    is_signed = np.max(tags.get(Tag.SampleFormat, 1)) == _SIGNED
    if (picture.mode, is_signed) in (("L", True), ("I", False)):
        return np.asarray(picture).view(np.int8 if is_signed else np.uint32)
    return None


def _deep_colour(picture: ImageFile, layout: str, reopen: Callable[[], ImageFile]) -> Samples:
    """Pillow keeps each channel's high byte, which is 4 bits of a 12-bit radiograph.

    Decoding once more, as if in the other byte order, yields the low bytes.
    """
    is_big_endian = layout.endswith("B") or (layout.endswith("N") and sys.byteorder == "big")
    high = np.asarray(picture).astype(np.uint16)
    low = _unpacked(reopen(), layout[:-1] + ("L" if is_big_endian else "B"))
    samples: Samples = high << 8 | low
    return samples


def _unpacked(picture: ImageFile, layout: str) -> Samples:
    picture.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in picture.tile
    ]
    return np.asarray(picture)


def is_left_negative(picture: PIL.Image.Image) -> bool:
    """Pillow inverts a WhiteIsZero TIFF only up to 8 bits."""
    return (
        picture.format == "TIFF"
        and picture.mode.startswith(("I", "F"))
        and picture.getexif().get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    )
