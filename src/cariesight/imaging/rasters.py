"""Ordinary picture files, recognised by content and read through Pillow."""

import sys
from typing import BinaryIO

import numpy as np
import PIL.Image
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError
from cariesight.core.image import Image
from cariesight.imaging.jpeg import check_jpeg_2000, decode_jpeg, reduction_for
from cariesight.imaging.limits import check_one_frame, check_size, too_many_pixels
from cariesight.imaging.orientation import Orientation
from cariesight.imaging.samples import Samples, as_pixels

# Pillow imports all its plugins on reaching the sixth, so the usual formats come first.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")
_WHITE_IS_ZERO = 0
_SEPARATE_PLANES = 2


def decode_raster(file: BinaryIO, min_side: int | None) -> Image:
    picture = _open(file)
    stored_size, orientation = _geometry(picture)
    check_size(stored_size)
    if picture.format in ("JPEG", "MPO"):  # An MPO's further frames are previews or depth maps.
        samples = _jpeg_samples(picture, file, reduction_for(max(stored_size), min_side))
    else:
        samples = _other_samples(picture, file)
    pixels = as_pixels(samples)
    if _is_left_negative(picture):
        pixels = pixels.max() - pixels
    if picture.format != "TIFF":  # Pillow turns a TIFF as it loads it.
        pixels = orientation.upright(pixels)
    return Image(pixels, orientation.upright_size(stored_size))


def raster_geometry(file: BinaryIO) -> tuple[Size, Orientation]:
    """The stored size and the way to upright, from the header alone."""
    return _geometry(_open(file))


def from_pillow(picture: PIL.Image.Image) -> Image:
    """The current frame of a caller's picture."""
    check_size(picture.size)
    pixels = as_pixels(_samples(picture))
    if _is_left_negative(picture):
        pixels = pixels.max() - pixels
    pixels = _exif_orientation(picture).upright(pixels)
    return Image(pixels, (pixels.shape[1], pixels.shape[0]))


def _open(file: BinaryIO) -> ImageFile:
    file.seek(0)
    head = file.read(12)
    file.seek(0)
    if head[4:8] == b"ftyp" and head[8:] in _HEIC_BRANDS:
        from pi_heif import HeifImageFile

        heic: ImageFile = HeifImageFile(file)
        return heic
    try:
        picture = PIL.Image.open(file, formats=_FORMATS)
    except PIL.Image.DecompressionBombError:
        raise too_many_pixels() from None
    except PIL.UnidentifiedImageError:
        raise InputError(
            "not an image in a known format, or its header is damaged; export it as DICOM, PNG, "
            "JPEG or TIFF"
        ) from None
    if picture.format == "TIFF":
        _seek_main_page(picture)
    return picture


def _seek_main_page(tiff: ImageFile) -> None:
    """Pass over thumbnails: pages with at most a quarter of the largest page's pixels."""
    areas = []
    for page in range(getattr(tiff, "n_frames", 1)):
        tiff.seek(page)
        areas.append(tiff.width * tiff.height)
    largest = max(areas)
    check_one_frame(sum(area * 4 > largest for area in areas))
    tiff.seek(areas.index(largest))


def _geometry(picture: ImageFile) -> tuple[Size, Orientation]:
    orientation = _exif_orientation(picture)
    # Pillow reports a TIFF's size already turned, and swapping the sides again undoes that.
    is_turned = picture.format == "TIFF"
    return orientation.upright_size(picture.size) if is_turned else picture.size, orientation


def _exif_orientation(picture: PIL.Image.Image) -> Orientation:
    try:
        # The base method, because that of PNG files decodes the whole picture first.
        return Orientation.from_exif(PIL.Image.Image.getexif(picture).get(Tag.Orientation))
    except SyntaxError:  # Viewers, too, show a picture with garbled EXIF as it is stored.
        return Orientation()


def _jpeg_samples(picture: ImageFile, file: BinaryIO, reduction: int) -> Samples:
    file.seek(0)
    samples = decode_jpeg(file.read(), reduction)
    if samples is not None and picture.mode != "CMYK":
        return samples
    picture.draft(None, (max(1, picture.width // reduction), max(1, picture.height // reduction)))
    return _samples(picture)


def _other_samples(picture: ImageFile, file: BinaryIO) -> Samples:
    if picture.format not in ("TIFF", "HEIF"):  # A HEIC file names its primary image.
        check_one_frame(getattr(picture, "n_frames", 1))
    if picture.format == "PNG":
        picture.verify()  # Decoding skips the checksums.
        picture = _open(file)
    if picture.format == "JPEG2000":
        file.seek(0)
        check_jpeg_2000(file.read())
    if _has_deep_channels(picture):
        return _deep_samples(picture, file)
    return _samples(picture)


def _samples(picture: PIL.Image.Image) -> Samples:
    if picture.mode not in _PLAIN_MODES:
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
    return np.asarray(picture)


def _has_deep_channels(picture: ImageFile) -> bool:
    if len(picture.getbands()) == 1:
        return False
    if picture.format == "TIFF":
        return bool(np.max(picture.getexif().get(Tag.BitsPerSample, 8)) > 8)
    return picture.format == "PNG" and ";16" in str(picture.tile[0].args)


def _deep_samples(picture: ImageFile, file: BinaryIO) -> Samples:
    """16-bit channels, of which Pillow keeps the high byte: 4 bits of a 12-bit radiograph.

    Decoding once more, as if in the other byte order, yields the low bytes.
    """
    arguments = picture.tile[0].args
    layout = arguments[0] if isinstance(arguments, tuple) else str(arguments)
    if layout == "LA;16B":
        return _unpacked(picture, "RGBA").view(">u2")
    is_planar = PIL.Image.Image.getexif(picture).get(Tag.PlanarConfiguration) == _SEPARATE_PLANES
    if is_planar or layout[:-1] not in ("RGB;16", "RGBA;16", "RGBX;16"):
        raise InputError(
            "16-bit colour in this layout cannot be read; export it as a grey or RGB PNG"
        )
    is_big_endian = layout.endswith("B") or (layout.endswith("N") and sys.byteorder == "big")
    high = np.asarray(picture).astype(np.uint16)
    return high << 8 | _unpacked(_open(file), layout[:-1] + ("L" if is_big_endian else "B"))


def _unpacked(picture: ImageFile, layout: str) -> Samples:
    picture.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in picture.tile
    ]
    return np.asarray(picture)


def _is_left_negative(picture: PIL.Image.Image) -> bool:
    """Pillow inverts a WhiteIsZero TIFF only up to 8 bits."""
    return (
        picture.format == "TIFF"
        and picture.mode.startswith(("I", "F"))
        and picture.getexif().get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    )
