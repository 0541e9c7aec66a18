import math

import pytest
import torch

from cariesight.nets.anchor_head import AnchorHead
from cariesight.nets.contract import Batch
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.recipe import load_recipe

PYRAMID = [torch.zeros(1, 4, 1, 2)]
BATCH = Batch(
    None, torch.tensor([[[4.0, 0, 28, 32]]]), torch.tensor([[0]]), torch.tensor([[False]]), None
)


def silent_head(classes, lambda_conf):
    """Two cells with three anchors each, predicted unchanged, and every probability a half."""
    head = AnchorHead([4], [32], [(8, 8), (24, 24), (32, 32)], classes, lambda_conf).eval()
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)
    return head


@pytest.mark.parametrize("lambda_conf", [1, 10])
def test_the_losses_by_hand(lambda_conf):
    # The two larger anchors of the first cell both have IoU 3/4 with the box. One answers for
    # it and the other is ignored, which leaves four of the six as background.
    losses = silent_head(1, lambda_conf).losses(PYRAMID, BATCH)
    focal = math.log(2) / 4
    assert {name: loss.item() for name, loss in losses.items()} == pytest.approx(
        {"box": 1 / 4, "confidence": lambda_conf * 5 * focal, "class": math.log(2)}
    )


def test_without_the_class_term_the_score_is_the_confidence():
    assert silent_head(1, 1)(PYRAMID).scores.unique().tolist() == [0.25]
    assert silent_head(0, 1)(PYRAMID).scores.unique().tolist() == [0.5]
    assert "class" not in silent_head(0, 1).losses(PYRAMID, BATCH)


def test_it_has_the_published_size():
    with torch.device("meta"):
        network = build_network(load_recipe("mouth-yolov3"), 1, pretrained=False)
    assert count_parameters(network) == pytest.approx(61.5e6, rel=0.002)
