import io

import numpy as np
import PIL.Image
import pytest

from cariesight.core.errors import InputError, UsageError
from cariesight.imaging.display import viewable
from cariesight.imaging.reading import read_image
from tests.imaging.pictures import difference, photo, radiograph

GREY = radiograph()


@pytest.mark.parametrize(
    "array",
    [
        GREY[..., None],
        np.dstack([GREY] * 3),
        np.dstack([GREY, GREY, GREY, np.full_like(GREY, 255)]),
        np.dstack([GREY / 255] * 3),
        np.asfortranarray(GREY),
        GREY / 255,
        GREY.astype(np.float16),
        GREY * 1e-9,
        GREY.astype(np.int64),
        GREY.astype(np.int16) - 1000,
        GREY.astype(">u2") * np.array(16, ">u2"),
        GREY.astype(np.uint32) << 24,
    ],
)
def test_grey_arrays_of_any_type(array):
    before = array.copy()
    image = read_image(array)
    assert image.pixels.dtype in (np.uint8, np.uint16)
    assert image.pixels.flags.c_contiguous
    assert image.size == (80, 48)
    assert difference(image.pixels, GREY) < 0.001
    assert np.array_equal(array, before)


@pytest.mark.parametrize(
    "array", [photo() / 255, photo().astype(np.float32), photo().astype(int), photo() / 127.5 - 1]
)
def test_colour_arrays_of_any_type(array):
    assert np.array_equal(read_image(array).pixels, photo())


def test_two_level_pictures():
    mask = GREY > 100
    for source in (mask, PIL.Image.fromarray(mask)):
        assert np.array_equal(read_image(source).pixels, mask * 255)


@pytest.mark.parametrize("value", [0.0, 0.5, -3])
def test_flat_array_stays_flat(value):
    assert np.ptp(read_image(np.full((20, 20), value)).pixels) == 0


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (GREY.ravel(), "shape"),
        (photo().transpose(2, 0, 1), "channels last"),
        (photo()[None], "one image"),
        (np.zeros((0, 5)), "no pixels"),
        (np.where(GREY > 9, GREY, np.nan), "NaN"),
        (GREY.astype(complex), "complex128"),
        (np.broadcast_to(np.uint8(0), (20_000, 20_000)), "120 megapixels"),
    ],
)
def test_arrays_that_are_no_picture(array, cause):
    with pytest.raises(InputError, match=cause):
        read_image(array)


@pytest.mark.parametrize("source", [None, 0, [[1, 2]], io.StringIO()])
def test_other_objects_are_a_usage_error(source):
    with pytest.raises(UsageError, match="give a path, bytes"):
        read_image(source)


@pytest.mark.parametrize("pixels", [GREY, photo()])
def test_8_bit_pixels_are_shown_unchanged(pixels):
    assert np.array_equal(viewable(read_image(pixels)), pixels)


def test_12_bit_pixels_are_shown_like_8_bit_ones_despite_a_hot_pixel():
    deep = radiograph(12, (300, 300))
    deep[0, 0] = 65535
    picture = viewable(read_image(deep))
    assert picture.mode == "L"
    assert np.abs(np.asarray(picture, int) - radiograph(8, (300, 300))).mean() < 5
