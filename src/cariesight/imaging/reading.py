"""Reading one image, from a file or from memory. Every function may be called from any thread.

Failures are InputErrors that give the cause and the remedy, but not the file's name.
"""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, BinaryIO, TypeAlias

import numpy as np
import PIL.Image

from cariesight.core.boxes import Size
from cariesight.core.errors import CariesightError, InputError, UsageError
from cariesight.core.image import Image
from cariesight.imaging.limits import check_length
from cariesight.imaging.orientation import Orientation
from cariesight.imaging.quiet import quietly
from cariesight.imaging.rasters import decode_raster, from_pillow, raster_geometry
from cariesight.imaging.samples import Samples, as_pixels, without_glare
from cariesight.imaging.signatures import HEAD_LENGTH, is_dicom

if TYPE_CHECKING:
    from pydicom import Dataset

PathLike: TypeAlias = str | os.PathLike[str]
ImageSource: TypeAlias = PathLike | bytes | Samples | PIL.Image.Image


def read_image(source: ImageSource, *, min_side: int | None = None) -> Image:
    """Decode a path, a file's bytes, an array (grey or RGB, channels last) or a Pillow image.

    With `min_side`, a large JPEG is decoded at 1/2, 1/4 or 1/8 of its size, as long as its longer
    side stays at least that long.
    """
    image = _decoded(source, min_side)
    return replace(image, pixels=without_glare(image.pixels))


def _decoded(source: ImageSource, min_side: int | None) -> Image:
    if isinstance(source, np.ndarray):
        pixels = as_pixels(source)
        return Image(pixels, (pixels.shape[1], pixels.shape[0]))
    if isinstance(source, PIL.Image.Image):
        with _decoding():
            return from_pillow(source)
    with _opened(source) as file, _decoding():
        if _holds_dicom(file):
            from cariesight.imaging.dicom.files import decode_dicom

            return decode_dicom(file)
        return decode_raster(file, min_side)


def read_size(source: PathLike | bytes) -> Size:
    """The upright size, from the header alone."""
    stored, orientation = read_geometry(source)
    return orientation.upright_size(stored)


def read_geometry(source: PathLike | bytes) -> tuple[Size, Orientation]:
    """The stored size, and the steps by which `read_image` turns the pixels upright."""
    with _opened(source) as file, _decoding():
        if _holds_dicom(file):
            from cariesight.imaging.dicom.files import dicom_geometry

            return dicom_geometry(file)
        return raster_geometry(file)


def read_patient_id(path: PathLike) -> str | None:
    """A DICOM file's Patient ID; None where that is blank, and for other formats."""
    with _opened(path) as file, _decoding():
        if _holds_dicom(file):
            from cariesight.imaging.dicom.files import dicom_patient_id

            return dicom_patient_id(file)
        return None


def read_dicom(source: PathLike | bytes, *, with_pixels: bool) -> "Dataset | None":
    """A DICOM file's elements, not yet decoded; None for other formats."""
    with _opened(source) as file, _decoding():
        if _holds_dicom(file):
            from cariesight.imaging.dicom.files import parse_dicom

            return parse_dicom(file, with_pixels=with_pixels)
        return None


def _opened(source: PathLike | bytes) -> BinaryIO:
    if isinstance(source, bytes | bytearray | memoryview):
        check_length(len(source))
        return io.BytesIO(source)
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"cannot read an image from a {type(source).__name__}; give a path, bytes, a NumPy "
            "array or a Pillow image"
        )
    try:
        status = os.stat(source)
        if stat.S_ISDIR(status.st_mode):
            os.scandir(source).close()  # Where it cannot be listed, that is the cause to name.
        if not stat.S_ISREG(status.st_mode):
            raise InputError("this is a folder or device, not a file; give an image file")
        check_length(status.st_size)
        return open(source, "rb")
    except (FileNotFoundError, ValueError):
        raise InputError("no such file; check the path") from None
    except OSError as error:
        raise InputError(
            f"cannot be opened ({error.strerror}); check the path and its permissions"
        ) from None


def _holds_dicom(file: BinaryIO) -> bool:
    head = file.read(HEAD_LENGTH)
    file.seek(0)
    return is_dicom(head)


@contextmanager
def _decoding() -> Iterator[None]:
    """Decoders fail in every way on damaged files, and their messages can quote the patient."""
    try:
        with quietly():
            yield
    except CariesightError:
        raise
    except MemoryError:
        raise InputError("there is not enough memory to decode the image; shrink it") from None
    except Exception:
        raise InputError("the file is damaged or cut short; copy or export it again") from None
