"""Grades, calibration, masks, tiles, stages and ensembles, with networks made by hand."""

import math

import numpy as np
import pytest

from cariesight.core import boxes
from cariesight.core.card import Preparation
from cariesight.core.image import Image
from cariesight.imaging.prepare import Scene
from cariesight.runtime.ensemble import Ensemble
from cariesight.runtime.model import Model
from cariesight.runtime.registry import find_bundle

FRAME = (0, 0, 512, 256)
SCENE = Scene(FRAME, FRAME)
BLANK = Image(np.zeros((256, 512), np.uint8), (512, 256))
HERE, NEAR, FAR = [10, 10, 50, 50], [14, 10, 54, 50], [200, 100, 240, 140]


def card(classes=("enamel", "dentine"), **changes):
    plain = {
        "classes": classes,
        "thresholds": dict.fromkeys(classes, 0.3),
        "calibration": {},
        "preparation": Preparation(channels=1, span=512),
    }
    return find_bundle("panoramic-caries").card.model_copy(update=plain | changes)


def answering(*outputs, **changes):
    return Model(card(**changes), lambda images: tuple(np.array([part]) for part in outputs))


def test_exclusive_grades_suppress_one_another():
    outputs = [HERE, NEAR], [[0.6, 0.1], [0.1, 0.8]]
    assert answering(*outputs).find(BLANK, SCENE).names == ["dentine", "enamel"]
    graded = answering(*outputs, exclusive=("enamel", "dentine"))
    assert graded.find(BLANK, SCENE).names == ["dentine"]


def test_scores_are_calibrated_before_the_threshold():
    # Odds of 1 : 4 become 3 x (1 / 4)^2 = 3 : 16, and 1 : 1 become 3 : 1.
    model = answering([HERE, FAR], [[0.2, 0], [0.5, 0]], calibration={"enamel": (2, math.log(3))})
    assert model.find(BLANK, SCENE, 0.1).scores == pytest.approx([3 / 4, 3 / 19])
    assert [len(model.find(BLANK, SCENE, least)) for least in (0, 0.18, 0.7, 1)] == [2, 1, 1, 0]


def test_calibration_keeps_the_faint_findings_of_a_curve_in_their_order():
    raw = [HERE, FAR, [90, 90, 99, 99]], [[0.06, 0], [0.2, 0], [0.04, 0]]
    plain, calibrated = (
        answering(*raw, calibration=lines).find(BLANK, SCENE, 0.05)
        for lines in ({}, {"enamel": (3, -2)})
    )
    assert calibrated.boxes.tolist() == plain.boxes.tolist() == [FAR, HERE]
    assert calibrated.scores.max() < 0.06


def test_a_mask_becomes_an_outline_on_the_original():
    mask = np.zeros((28, 28))
    mask[7:21, 14:] = 1
    half = Preparation(channels=1, span=256)
    model = answering([HERE, FAR], [[0.9, 0], [0.8, 0]], [mask, 0 * mask], preparation=half)
    (polygon,), empty = model.find(BLANK, SCENE).outlines
    assert [*polygon.min(0), *polygon.max(0)] == pytest.approx([60, 40, 100, 80])
    assert empty == ()


def bright_cells(images):
    """A box on each bright cell of an 8-pixel grid."""
    rows, columns = np.nonzero(images[0, 0, 4::8, 4::8] > 1)
    found = boxes.around(8.0 * np.c_[columns, rows] + 4, np.array([8, 8]))
    return found[None], np.full((1, len(found), 1), 0.9)


@pytest.fixture
def spotted():
    pixels = np.zeros((256, 512), np.uint8)
    for x, y in np.random.default_rng(0).integers((64, 32), size=(60, 2)) * 8:
        pixels[y : y + 8, x : x + 8] = 255
    return Image(pixels, (512, 256))


@pytest.mark.parametrize("tile", [64, 96, 100, 288, 1024])
def test_tiles_find_what_the_whole_image_does(spotted, tile):
    shapes = []

    def forward(images):
        shapes.append(images.shape[2:])
        return bright_cells(images)

    whole = Model(card(("a",)), bright_cells).find(spotted, SCENE)
    preparation = Preparation(channels=1, span=512, tile=tile)
    tiled = Model(card(("a",), preparation=preparation), forward).find(spotted, SCENE)
    assert len(whole) > 50
    assert sorted(tiled.boxes.tolist()) == sorted(whole.boxes.tolist())
    assert np.max(shapes) <= tile
    assert not np.mod(shapes, preparation.multiple).any()


def test_a_stage_chooses_the_region_and_findings_map_back():
    stage = answering([[256, 128, 384, 192]], [[0.01]], classes=("region",))
    detector = answering([[0, 0, 256, 128]], [[0.9, 0]])
    found = Model(detector.card, detector.forward, stage).find(BLANK, SCENE)
    assert found.boxes.tolist() == [[256, 128, 320, 160]]


def test_an_ensemble_averages_over_all_members_by_class_name():
    first = answering([HERE, FAR], [[0.9, 0], [0.8, 0]])
    second = answering([NEAR], [[0, 0.3]], classes=("dentine", "enamel"))
    found = Ensemble(card(), (first, second)).find(BLANK, SCENE)
    assert found.names == ["enamel", "enamel"]
    assert found.scores == pytest.approx([0.6, 0.4])
    assert found.boxes == pytest.approx(np.array([[11, 10, 51, 50], FAR]))
    assert len(Ensemble(card(), (first, second)).find(BLANK, SCENE, threshold=0.5)) == 1


def test_an_ensemble_votes_on_the_grade():
    members = [answering([HERE], [scores]) for scores in ([0.7, 0], [0, 0.5], [0, 0.6])]
    found = Ensemble(card(exclusive=("enamel", "dentine")), tuple(members)).find(BLANK, SCENE)
    assert (found.names, found.scores.tolist()) == (["dentine"], pytest.approx([0.6]))


def test_an_ensemble_may_find_nothing():
    silent = answering([HERE], [[0, 0]])
    assert len(Ensemble(card(), (silent, silent)).find(BLANK, SCENE)) == 0
