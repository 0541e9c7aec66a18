from math import log

import pytest
import torch
from torchvision.ops import sigmoid_focal_loss

from cariesight.core.errors import UsageError
from cariesight.nets.backbones import Backbone
from cariesight.nets.bifpn import BidirectionalPyramid, Fusion
from cariesight.nets.contract import Batch
from cariesight.nets.losses import focal
from cariesight.nets.retina_head import EFFICIENTDET, RETINANET, RetinaHead
from cariesight.nets.yolo_heads import NO_TOWER, LeadGuidedHead, Yolov5Head, Yolov7Head
from cariesight.training.networks import build_network, count_parameters
from cariesight.training.recipe import load_recipe

# Three cells of 32 px in a row. Unchanged, their anchors have IoU 3/5, 1/7 and 0 with the box.
CELLS, BOX = [torch.zeros(1, 4, 1, 3)], [8, 0, 40, 32]
CIOU = 1 - 3 / 5 + 8**2 / (40**2 + 32**2), 1 - 1 / 7 + 24**2 / (56**2 + 32**2)


def unweighted(name, classes):
    with torch.device("meta"):
        return build_network(load_recipe(name).changed({"channels": 3}), classes, pretrained=False)


@pytest.mark.parametrize(
    ("name", "classes", "millions"),
    [
        ("retinanet-r50", 3, 36),
        ("efficientdet-d0", 90, 3.9),
        ("efficientdet-d1", 90, 6.6),
        ("yolov5-m", 80, 21.2),
        ("yolov7-l", 80, 36.9),
        ("yolov7-l", 4, 36.5),
        ("yolov7-w", 80, 70.4),
    ],
)
def test_it_has_the_published_size(name, classes, millions):
    assert count_parameters(unweighted(name, classes)) == pytest.approx(millions * 1e6, rel=0.025)


def test_yolov7_w_has_the_panoramic_papers_size_with_its_auxiliary_head():
    trained = sum(parameter.numel() for parameter in unweighted("yolov7-w", 4).parameters())
    assert trained == pytest.approx(79.39e6, rel=0.025)


@pytest.mark.parametrize("name", ["yolov5-m", "yolov7-l", "yolov7-w6", "resnet10t"])
@pytest.mark.parametrize("strides", [(4, 8), (16, 32, 64)])
def test_a_backbone_gives_the_levels_that_it_states(name, strides):
    with torch.device("meta"):
        backbone = Backbone(name, strides, 1, pretrained=False)
        shapes = [level.shape[1:] for level in backbone(torch.zeros(2, 1, 128, 192))]
    assert shapes == [(w, 128 / s, 192 / s) for w, s in zip(backbone.widths, strides, strict=True)]


def test_a_yolo_backbone_has_no_weights_to_fetch():
    with pytest.raises(UsageError, match="no pretrained weights for the backbone yolov5-m"):
        Backbone("yolov5-m", (8, 16), 1, pretrained=True)


@pytest.mark.parametrize("gamma", [1.5, 2])
def test_the_focal_loss_is_torchvisions_and_survives_certainty(gamma):
    logits = torch.tensor([-200.0, -3, 0, 1, 200] * 2, requires_grad=True)
    truth = (torch.arange(10) < 5).float()
    loss = focal(logits, truth, gamma)
    torch.testing.assert_close(loss, sigmoid_focal_loss(logits, truth, gamma=gamma))
    assert torch.autograd.grad(loss.sum(), logits)[0].isfinite().all()


def test_fusion_is_a_mean_that_drops_negative_weights():
    fusion = Fusion(3, 1)
    fusion.blend, fusion.weights.data = torch.nn.Identity(), torch.tensor([3.0, -2, 1])
    assert fusion(*torch.tensor([4.0, 100, 8])).item() == pytest.approx(5, rel=1e-4)


def test_norms_settled_on_small_patches_hold_for_a_whole_image():
    torch.manual_seed(0)
    neck = BidirectionalPyramid([8, 8, 8], 16, depth=3)

    def flat(cells):
        tones = torch.randn(64, 8, 1, 1, generator=torch.Generator().manual_seed(0))
        return [tones.expand(-1, -1, side, side) for side in (4 * cells, 2 * cells, cells)]

    with torch.no_grad():
        torch.optim.swa_utils.update_bn([[flat(2)]], neck)
        assert max(level.std() for level in neck.eval()(flat(12))) < 1.3


def silent(head):
    """Every anchor is predicted unchanged, and every probability is a half."""
    for parameter in head.parameters():
        torch.nn.init.zeros_(parameter)
    return head.eval()


def losses(head, pyramid, box):
    batch = Batch(
        None, torch.tensor([[box]]).float(), torch.tensor([[0]]), torch.tensor([[False]]), None
    )
    return {name: loss.item() for name, loss in head.losses(pyramid, batch).items()}


@pytest.mark.parametrize(("style", "gamma"), [(RETINANET, 2), (EFFICIENTDET, 1.5)])
def test_the_retina_losses_by_hand(style, gamma):
    # The box is the smallest square anchor. The six anchors of the two smaller sizes have IoUs
    # above 0.52, and the three largest 0.397. Ten of the 24 deltas are not 0, and none is small.
    head = silent(RetinaHead(style, [4], [8], 1, 1, anchor_scale=4, box_weight=2))
    assert losses(head, [torch.zeros(1, 4, 1, 1)], [-12, -12, 20, 20]) == pytest.approx(
        {
            "score": (6 * 0.25 + 3 * 0.75) * 0.5**gamma * log(2) / 6,
            "box": 2 * ((8 / 2 + 2 / 3) * log(2) - 10 * 0.05) / 6,
        }
    )


def yolo(design, classes=2):
    """Its confidence is 3/4 everywhere."""
    head = silent(design(NO_TOWER, [4], [32], [(32, 32)], classes, box_weight=5))
    head.levels[0][1].bias.data[4] = log(3)
    return head


def confidence_loss(*ious):
    return sum(-iou * log(3 / 4) - (1 - iou) * log(1 / 4) for iou in ious)


def test_the_yolov5_losses_by_hand():
    assert losses(yolo(Yolov5Head), CELLS, BOX) == pytest.approx(
        {
            "box": 5 * sum(CIOU) / 2,
            "confidence": confidence_loss(3 / 5, 1 / 7, 0) / 2,
            "class": 2 * log(2),
        }
    )


def test_yolov7_keeps_only_the_better_of_two_poor_predictions():
    assert losses(yolo(Yolov7Head), CELLS, BOX) == pytest.approx(
        {"box": 5 * CIOU[0], "confidence": confidence_loss(3 / 5, 0, 0), "class": 2 * log(2)}
    )


def test_with_one_class_the_score_is_the_confidence():
    assert yolo(Yolov5Head, 1)(CELLS).scores.flatten().tolist() == pytest.approx([3 / 4] * 3)
    assert yolo(Yolov5Head, 2)(CELLS).scores.flatten().tolist() == pytest.approx([3 / 8] * 6)


def test_the_lead_head_assigns_for_the_auxiliary_one():
    # The lead shifts its boxes 24 px to the left, so that the second cell's is exact. By its own
    # boxes, the auxiliary head would have taken the first cell.
    lead = yolo(Yolov7Head)
    lead.levels[0][1].bias.data[0] = log(1 / 7)
    found = losses(LeadGuidedHead(torch.nn.Identity(), lead, yolo(Yolov5Head)), CELLS, BOX)
    assert found["box"] == pytest.approx(0, abs=1e-5)
    assert found["coarse_box"] == pytest.approx(5 * CIOU[1] / 4)
    assert found["coarse_confidence"] == pytest.approx(confidence_loss(0, 1 / 7, 0) / 4)
