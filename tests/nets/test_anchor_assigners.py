import pytest
import torch

from cariesight.nets.anchor_assigners import Shortlists, by_cost, by_overlap, by_shape
from cariesight.nets.anchor_layout import lay_out
from cariesight.nets.contract import Batch

# Six anchors of 16 px in a row, centred at x = 4, 12, ..., 44 and y = 4.
ROW = lay_out([torch.zeros(1, 1, 1, 6)], [8], torch.tensor([[[16.0, 16]]]))
LESION = [6, -4, 22, 12]
# Two levels of 4 x 4 and 2 x 2 cells, with two anchors each.
GRIDS, STRIDES = torch.tensor([[4, 4], [2, 2]]), torch.tensor([8, 16])
ANCHORS = torch.tensor([[[8.0, 8], [40, 8]], [[16, 16], [100, 100]]])
LAYOUT = lay_out([torch.zeros(1, 1, 4, 4), torch.zeros(1, 1, 2, 2)], [8, 16], ANCHORS)


def batch_of(*boxes, ignored=()):
    """The second image has the boxes, each of its own class. The first has them as padding."""
    labels = torch.tensor([[-1] * len(boxes), list(range(len(boxes)))])
    flags = torch.tensor([[row in ignored for row in range(len(boxes))]] * 2)
    return Batch(None, torch.tensor([boxes] * 2).float(), labels, flags, None)


def pairs(matches):
    assert (matches.images == 1).all()
    assert matches.background[0].all()
    return sorted(zip(matches.labels.tolist(), matches.predictions.tolist(), strict=True))


def spared(matches):
    return (~matches.background[1]).nonzero()[:, 0].tolist()


def shaped(batch, reach=1):
    return by_shape(GRIDS, STRIDES, ANCHORS, batch, reach).matches(LAYOUT, batch)


def test_overlap_takes_from_a_half_and_spares_from_two_fifths():
    # The first four anchors have IoU 6/26, 14/18, 10/22 and 2/30.
    matches = by_overlap(ROW, batch_of(LESION))
    assert (pairs(matches), spared(matches)) == ([(0, 1)], [1, 2])
    assert matches.boxes.tolist() == [LESION]


def test_a_speck_takes_the_most_central_of_the_anchors_that_hold_it():
    assert pairs(by_overlap(ROW, batch_of([41, 3, 43, 5]))) == [(0, 5)]


def test_a_speck_inside_a_larger_object_keeps_its_anchor():
    assert pairs(by_overlap(ROW, batch_of(LESION, [11, 3, 13, 5]))) == [(0, 1), (1, 1)]


def test_an_ignored_object_is_neither_learnt_nor_background():
    matches = by_overlap(ROW, batch_of(LESION, [41, 3, 43, 5], ignored=[1]))
    assert (pairs(matches), spared(matches)) == ([(0, 1)], [1, 2, 5])
    matches = shaped(batch_of([1, 1, 3, 3], ignored=[0]))
    assert (pairs(matches), spared(matches)) == ([], [0, 1, 32, 33])


@pytest.mark.parametrize(
    ("reach", "cells"), [(1, [5, 9, 10, 16, 18, 19]), (2, [5, 8, 9, 10, 13, 16, 18, 19])]
)
def test_shape_takes_fitting_anchors_in_neighbouring_cells(reach, cells):
    # The centre (13, 19) is in the upper right of cells 9 and 18. Each level's first anchor fits.
    matches = shaped(batch_of([9, 15, 17, 23]), reach)
    assert pairs(matches) == [(0, 2 * cell) for cell in cells]
    assert spared(matches) == [2 * cell for cell in cells]


def test_a_speck_in_a_corner_takes_the_least_unfitting_anchor():
    assert pairs(shaped(batch_of([31, 31, 32, 32]))) == [(0, 30)]


def spans(*pairs):
    return torch.tensor([[start, 0, end, 1.0] for start, end in pairs])


def cheapest(truth, predicted, scores, listed=None, counted=10):
    shape = len(truth), len(predicted)
    zeros = torch.zeros(len(truth), dtype=torch.long)
    listed = torch.ones(shape, dtype=torch.bool) if listed is None else torch.tensor(listed)
    lists = Shortlists(zeros, truth, zeros, torch.arange(shape[1]).expand(shape), listed)
    kept = by_cost(lists, predicted[None], torch.tensor(scores)[None, :, None], counted).listed
    return [row.nonzero()[:, 0].tolist() for row in kept]


def test_cost_keeps_as_many_as_the_ious_sum_to():
    # IoUs 0.9, 0.8, 0.7 and 0.2 sum to 2.6. The costs -ln(score) / 2 - 3 ln(IoU) are
    # 2.62, 1.02, 1.42 and 4.88.
    case = spans((0, 10)), spans((0, 9), (0, 8), (0, 7), (0, 2)), [0.01, 0.5, 0.5, 0.9]
    assert cheapest(*case) == [[1, 2]]
    assert cheapest(*case, counted=2) == [[1]]
    assert cheapest(*case, listed=[[False, False, False, True]]) == [[3]]


def test_a_contested_prediction_goes_to_the_object_that_it_fits_better():
    # Both want two: the first has IoUs 1, 0.91 and 0.67, and the second 0.67, 0.75 and 1.
    truth, predicted = spans((0, 10), (2, 12)), spans((0, 10), (0, 11), (2, 12))
    assert cheapest(truth, predicted, [0.5] * 3) == [[0, 1], [2]]
    assert cheapest(truth, predicted[:1], [0.5]) == [[0], [0]]
