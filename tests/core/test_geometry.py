import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight.core import boxes
from cariesight.core.findings import Findings
from cariesight.core.warp import Warp

BOX = np.array([[10.0, 20, 50, 40]])


def test_iou_by_hand():
    others = np.array([[30.0, 20, 70, 40], [50, 20, 60, 40], [5, 5, 5, 5]])
    assert boxes.iou(BOX, others) == pytest.approx([1 / 3, 0, 0])
    assert boxes.iou(others[2], others[2]) == 0


def test_a_suppressed_box_suppresses_nothing():
    chain = np.array([[0.0, 0, 10, 10], [4, 0, 14, 10], [8, 0, 18, 10]])
    groups = boxes.nms_groups(chain, np.array([0.9, 0.8, 0.7]), 0.3)
    assert [group.tolist() for group in groups] == [[0, 1], [2]]


def test_crop_moves_boxes_and_outlines_alike():
    outline = (np.array([[10.0, 20], [50, 40], [10, 40]]),)
    findings = Findings(BOX, np.array([0]), ("caries",), (100, 100), outlines=(outline,))
    moved = Warp.crop((100, 100), (10, 10, 60, 60), (100, 25)).findings(findings)
    assert moved.boxes.tolist() == [[0, 5, 80, 15]]
    assert moved.outlines[0][0].tolist() == [[0, 5], [80, 15], [0, 15]]
    assert moved.size == (100, 25)


def test_flip_keeps_corners_in_order():
    flip = Warp.about((100, 100), np.array([50.0, 50]), np.array([-1.0, 1]), 0, (100, 100))
    assert flip.boxes(BOX) == pytest.approx(np.array([[50, 20, 90, 40]]))


@given(st.floats(-180, 180))
def test_a_round_lesion_keeps_its_size_when_turned(degrees):
    turn = Warp.about((100, 100), np.array([30.0, 30]), np.ones(2), degrees, (64, 64))
    assert boxes.sides(turn.boxes(np.array([0.0, 0, 20, 20]))) == pytest.approx([20, 20])


@given(st.floats(-50, 50), st.floats(1, 500), st.integers(1, 2000), st.integers(1, 2000))
def test_a_crop_and_its_inverse_cancel(corner, side, width, height):
    window = (corner, corner, corner + side, corner + 2 * side)
    warp = Warp.crop((600, 600), window, (width, height))
    assert warp.inverse().boxes(warp.boxes(BOX)) == pytest.approx(BOX, abs=1e-6)
    assert warp.window == pytest.approx(window, abs=1e-6)
