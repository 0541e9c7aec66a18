"""The largest picture and file that are read. Both are checked before any pixel is decoded."""

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError

MAX_PIXELS = 120_000_000
MAX_BYTES = 500_000_000


def check_size(size: Size) -> None:
    width, height = size
    if width < 1 or height < 1:
        raise InputError("the image has no pixels; export it again")
    if width * height > MAX_PIXELS:
        raise too_many_pixels()


def too_many_pixels() -> InputError:
    return InputError(
        f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels; export it smaller"
    )


def check_length(length: int) -> None:
    if length == 0:
        raise InputError("the file is empty; copy or export it again")
    if length > MAX_BYTES:
        raise InputError(
            f"the file is over the limit of {MAX_BYTES // 10**6} MB; export one image, or a "
            "smaller one"
        )


def check_one_frame(frames: int) -> None:
    if frames > 1:
        raise InputError(
            "the file holds several frames (a volume, series or animation); export the one "
            "to analyse as a single image"
        )
