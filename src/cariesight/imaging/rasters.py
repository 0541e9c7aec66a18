"""Ordinary picture files, recognised by content and read through Pillow."""

import struct
from itertools import islice
from typing import BinaryIO

import numpy as np
import PIL.Image
import PIL.ImageSequence
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError
from cariesight.core.image import Image, Pixels
from cariesight.imaging.depths import exact_samples, is_left_negative
from cariesight.imaging.jpeg import decode_jpeg, reduction_for
from cariesight.imaging.limits import check_one_frame, check_size, too_many_pixels
from cariesight.imaging.orientation import Orientation
from cariesight.imaging.samples import Samples, as_pixels, by_bands

# Pillow imports all its plugins on reaching the fifth, so the usual formats come first.
_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF")
_HEIC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
_TIFF_PAGES_EXAMINED = 32
_THUMBNAIL_SIDE = 320
_PLAIN_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "F", "I;16", "I;16L", "I;16B", "I;16N")


def decode_raster(file: BinaryIO, min_side: int | None) -> Image:
    picture = _open(file)
    stored_size, orientation = _geometry(picture)
    check_size(stored_size)
    if picture.format in ("JPEG", "MPO"):  # An MPO's further frames are previews or depth maps.
        samples = _jpeg_samples(picture, file, reduction_for(max(stored_size), min_side))
    else:
        samples = _other_samples(picture, file)
    pixels = _positive(as_pixels(samples), picture)
    if picture.format != "TIFF":  # Pillow turns a TIFF as it loads it.
        pixels = orientation.upright(pixels)
    return Image(pixels, orientation.upright_size(stored_size))


def raster_geometry(file: BinaryIO) -> tuple[Size, Orientation]:
    """The stored size and the way to upright, from the header alone."""
    return _geometry(_open(file))


def from_pillow(picture: PIL.Image.Image) -> Image:
    """The current frame of a caller's picture."""
    check_size(picture.size)
    pixels = _positive(as_pixels(_samples(picture)), picture)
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
    """Pass over previews: smaller pages that are marked as reduced, or of a thumbnail's size."""
    pages = [
        (max(page.size), page.getexif().get(Tag.NewSubfileType, 0) & 1)
        for page in islice(PIL.ImageSequence.Iterator(tiff), _TIFF_PAGES_EXAMINED)
    ]
    sides = [side for side, _ in pages]
    previews = sum(
        side < max(sides) and (is_reduced or side <= _THUMBNAIL_SIDE) for side, is_reduced in pages
    )
    check_one_frame(len(pages) - previews)
    tiff.seek(sides.index(max(sides)))


def _geometry(picture: ImageFile) -> tuple[Size, Orientation]:
    orientation = _exif_orientation(picture)
    # Pillow reports a TIFF's size already turned, and swapping the sides again undoes that.
    is_turned = picture.format == "TIFF"
    return orientation.upright_size(picture.size) if is_turned else picture.size, orientation


def _exif_orientation(picture: PIL.Image.Image) -> Orientation:
    try:
        # The base method, because that of PNG files decodes the whole picture first.
        return Orientation.from_exif(PIL.Image.Image.getexif(picture).get(Tag.Orientation))
    except (SyntaxError, struct.error):  # Viewers, too, ignore garbled EXIF.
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
    is_deep_format = picture.format in ("PNG", "TIFF")
    samples = exact_samples(picture, lambda: _open(file)) if is_deep_format else None
    return _samples(picture) if samples is None else samples


def _samples(picture: PIL.Image.Image) -> Samples:
    """Handing over the whole picture at once, Pillow would make two more copies of it."""

    def band(rows: slice) -> Samples:
        part = picture.crop((0, rows.start, picture.width, rows.stop))
        if part.mode not in _PLAIN_MODES:
            part = part.convert("RGBA" if picture.has_transparency_data else "RGB")
        return np.asarray(part)

    picture.load()  # Its size may change as it loads.
    return by_bands(band, (picture.height, picture.width))


def _positive(pixels: Pixels, picture: PIL.Image.Image) -> Pixels:
    return np.subtract(pixels.max(), pixels) if is_left_negative(picture) else pixels
