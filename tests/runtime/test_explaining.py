"""Heat maps of networks that are made by hand, so that their evidence is known."""

import numpy as np
import pytest

from cariesight.core.card import Preparation
from cariesight.core.image import Image
from cariesight.core.result import Finding
from cariesight.imaging.prepare import Scene
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.explaining import heat_map
from cariesight.runtime.model import Model
from tests.reports.examples import card

DARK, BRIGHT = (590, 310), (625, 285)
FINDING = Finding("caries", 0.8, (565, 265, 645, 345))
SCENE = Scene((0, 0, 1200, 600), (200, 100, 1000, 500))


@pytest.fixture(scope="module")
def image():
    pixels = np.full((600, 1200), 128, np.uint8)
    for (x, y), level in ((DARK, 0), (BRIGHT, 255)):
        pixels[y - 5 : y + 5, x - 5 : x + 5] = level
    return Image(pixels, (1200, 600))


def spotter(sign, span=400, needs_all=False):
    """Scores the most extreme pixel of one sign, beside a box elsewhere that always scores 1."""
    widths = []

    def forward(images):
        plane = sign * images[0, 0]
        widths.append(plane.shape[1])
        y, x = np.unravel_index(plane.argmax(), plane.shape)
        reach = span / 20
        found = [[x - reach, y - reach, x + reach, y + reach], [0, 0, 9, 9]]
        score = np.tanh(plane.max() / 40) * (not needs_all or plane.shape[1] == span)
        return np.array([found], np.float32), np.array([[[1, score], [1, 1]]], np.float32)

    preparation = Preparation(channels=1, span=span, multiple=8)
    return Model(card().model_copy(update={"preparation": preparation}), forward), widths


def hot_centre(heat):
    x0, y0, x1, _ = heat.window
    rows, columns = np.nonzero(heat.falls > heat.falls.max() / 2)
    return (x0, y0) + (np.array([columns.mean(), rows.mean()]) + 0.5) * (x1 - x0) / len(heat.falls)


@pytest.mark.parametrize(("sign", "spot"), [(-1, DARK), (1, BRIGHT)])
def test_the_heat_is_on_the_spot_that_the_score_rests_on(image, sign, spot):
    model, widths = spotter(sign)
    heat = heat_map(model, image, SCENE, FINDING)
    assert hot_centre(heat) == pytest.approx(spot, abs=6)
    assert heat.falls.max() > 0.5
    assert np.median(heat.falls) == 0
    assert np.median(widths) < 200


def test_a_network_that_needs_its_whole_input_gets_it(image):
    heat = heat_map(spotter(-1, needs_all=True)[0], image, SCENE, FINDING)
    assert hot_centre(heat) == pytest.approx(DARK, abs=6)


def test_an_ensemble_gives_the_mean_of_members_that_see_at_different_scales(image):
    members = spotter(-1)[0], spotter(1, span=560)[0]
    maps = [heat_map(member, image, SCENE, FINDING) for member in members]
    assert hot_centre(maps[1]) == pytest.approx(BRIGHT, abs=6)
    both = heat_map(Ensemble(card(), members), image, SCENE, FINDING)
    assert both.falls == pytest.approx((maps[0].falls + maps[1].falls) / 2)


def test_a_finding_outside_a_members_view_has_no_heat(image):
    elsewhere = Finding("caries", 0.8, (0, 0, 30, 30))
    assert not heat_map(spotter(-1)[0], image, SCENE, elsewhere).falls.any()
