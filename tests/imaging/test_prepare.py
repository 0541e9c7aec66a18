import numpy as np
import pytest

from cariesight.core.card import Preparation
from cariesight.core.image import Image
from cariesight.imaging.borders import content_frame
from cariesight.imaging.prepare import Scene, prepare, view_of

PIXELS = np.random.default_rng(0).integers(40, 200, (200, 400), dtype=np.uint8)
FRAME = (0, 0, 400, 200)


def image_of(pixels):
    return Image(pixels, (pixels.shape[1], pixels.shape[0]))


def test_borders_are_peeled_one_inside_another():
    banded = np.pad(PIXELS, ((0, 30), (0, 0)))
    framed = np.pad(banded, ((10, 5), (20, 0)), constant_values=255)
    assert content_frame(image_of(framed)) == (20, 10, 420, 210)
    assert content_frame(image_of(PIXELS)) == FRAME


def test_the_frame_of_a_reduced_decode_is_in_original_pixels():
    assert content_frame(Image(np.pad(PIXELS, 10), (840, 440))) == (20, 20, 820, 420)


@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_image_has_no_frame(level):
    assert content_frame(image_of(np.full((100, 100), level, np.uint8))) is None


def test_a_small_region_grows_and_stays_inside_the_frame():
    scene = Scene(FRAME, (10, 90, 50, 110))
    assert scene.grown((0.5, 0.5)).tolist() == [0, 50, 200, 150]
    assert scene.window(0.1, (0.5, 0.5)).tolist() == [0, 30, 220, 170]
    assert scene.window(0.1, (0.5, 0.5), margin_down=0).tolist() == [0, 50, 220, 150]


def test_the_view_scales_the_region_to_the_span():
    preparation = Preparation(channels=1, span=320, margin=0.1, multiple=16)
    view = view_of(image_of(PIXELS), Scene(FRAME, (100, 60, 260, 140)), preparation)
    assert view.target == (384, 224)
    assert view.window == pytest.approx((84, 44, 276, 156))


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_bit_depth_does_not_change_the_input(bits):
    deep = (PIXELS * ((2**bits - 1) / 255)).round().astype(np.uint16)
    view = view_of(image_of(PIXELS), Scene(FRAME, FRAME), Preparation(channels=3, span=320))
    shallow = prepare(image_of(PIXELS), view, 3)
    assert shallow.shape == (3, 160, 320)
    assert prepare(image_of(deep), view, 3) == pytest.approx(shallow, abs=0.05)
