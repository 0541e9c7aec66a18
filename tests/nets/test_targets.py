import math

import pytest
import torch

from cariesight.nets.assigners import gaussian_targets
from cariesight.nets.contract import Batch
from cariesight.nets.heads import ExclusiveHead, grid_points
from cariesight.nets.losses import quality_focal


def targets_for(box, ignored=False):
    batch = Batch(None, *(torch.tensor([[part]]) for part in (box, 1, ignored)), masks=None)
    return gaussian_targets(grid_points(torch.zeros(8, 8), 8), 8, batch, classes=2, spread=0.2)


def test_quality_focal_by_hand():
    loss = quality_focal(torch.tensor([0.0, math.log(3)]), torch.tensor([1.0, 0.75]))
    assert loss.tolist() == pytest.approx([math.log(2) / 4, 0], abs=1e-6)


def test_the_bell_by_hand():
    targets = targets_for([8.0, 8, 48, 48])
    scores = targets.scores[0].reshape(8, 8, 2)
    assert scores[3, 3:6, 1].tolist() == pytest.approx([1, math.exp(-0.5), math.exp(-2)])
    assert not scores[..., 0].any()
    assert targets.box_weights.sum() == pytest.approx(1)


def test_a_speck_between_locations_is_still_learnt():
    targets = targets_for([15.5, 15.5, 16.5, 16.5])
    assert targets.scores.max() == 1
    assert targets.box_weights.sum() == pytest.approx(1)


def test_an_ignored_object_is_neither_target_nor_background():
    targets = targets_for([8.0, 8, 48, 48], ignored=True)
    weights = targets.score_weights[0].reshape(8, 8, 2)
    assert not targets.scores.any()
    assert not targets.box_weights.any()
    assert (weights[3, 3].tolist(), weights[7, 7].tolist()) == ([1, 0], [1, 1])


def test_the_class_loss_of_a_numberer_by_hand():
    head = ExclusiveHead(width=4, classes=2, stride=8, spread=0.2, box_weight=1)
    with torch.no_grad():
        head.classify.weight.zero_()
        head.classify.bias.copy_(torch.tensor([0, 0, math.log(3)]))
    features = [torch.randn(1, 4, 8, 8)]
    batch = Batch(None, *(torch.tensor([[p]]) for p in ([8.0, 8, 48, 48], 1, False)), masks=None)
    # An even chance of a tooth, shared 1 : 3. Smoothing gives the wrong class 0.01 of the target.
    assert head(features).scores[0, 0].tolist() == pytest.approx([1 / 8, 3 / 8])
    entropy = -0.99 * math.log(3 / 4) - 0.01 * math.log(1 / 4)
    assert head.losses(features, batch)["class"].item() == pytest.approx(entropy / 2, rel=1e-5)
