import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import prepare
from cariesight.imaging.resampling import resampled


@given(
    left=st.floats(20, 60),
    top=st.floats(20, 60),
    width=st.floats(10, 300),
    height=st.floats(10, 200),
    target=st.tuples(st.integers(16, 200), st.integers(16, 200)),
)
def test_each_pixel_shows_the_middle_of_its_place(left, top, width, height, target):
    y, x = np.mgrid[:300, :400] + 0.5
    ramp = (100 * x + 60 * y).astype(np.uint16)
    found = resampled(ramp, (left, top, left + width, top + height), target)
    across = left + (np.arange(target[0]) + 0.5) * width / target[0]
    down = top + (np.arange(target[1]) + 0.5) * height / target[1]
    assert np.abs(found - (100 * across + 60 * down[:, None]))[1:-1, 1:-1].max() < 8


@pytest.mark.parametrize("side", [420, 310, 200, 90, 30])
def test_grain_is_smoothed_about_as_much_as_by_pillow(side):
    grain = np.random.default_rng(0).integers(256, size=(600, 600), dtype=np.uint8)
    pillows = PIL.Image.fromarray(grain).resize((side, side), PIL.Image.Resampling.BILINEAR)
    ours = resampled(grain, (0, 0, 600, 600), (side, side))
    assert ours.std() == pytest.approx(np.std(pillows), rel=0.25)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40_000), (40_000, 3), (5, 7, 3)])
def test_any_shape_is_scaled(shape):
    plain = np.full(shape, 77, np.uint8)
    found = resampled(plain, (0, 0, shape[1], shape[0]), (64, 32))
    assert found.shape[:2] == (32, 64)
    assert np.allclose(found, 77)


def test_depth_changes_nothing():
    grain = np.random.default_rng(0).integers(256, size=(600, 900), dtype=np.uint8)
    view = Warp.crop((900, 600), (10.3, 20.7, 880.1, 590.9), (192, 96))
    shallow, deep = (prepare(Image(grain * k, (900, 600)), view, 1) for k in (1, np.uint16(16)))
    assert np.allclose(shallow, deep, atol=1e-4)


def test_clahe_lifts_faint_detail_at_any_depth():
    y, x = np.mgrid[:256, :256]
    pixels = (np.where(x < 128, 20, 220) + 4 * (y % 4 < 2)).astype(np.uint8)
    view = Warp.crop((256, 256), (0, 0, 256, 256), (256, 256))
    plain, lifted, deep = (
        prepare(Image(values, (256, 256)), view, 1, clahe)
        for values, clahe in ((pixels, None), (pixels, 20), (pixels.astype(np.uint16) * 16, 20))
    )
    assert lifted[0, :, :64].std() > 3 * plain[0, :, :64].std()
    assert np.allclose(lifted, deep, atol=0.05)
