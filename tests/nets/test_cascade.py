"""The panoramic paper's networks against values worked by hand."""

import math
from math import exp, log

import pytest
import torch
from torchvision.ops import box_iou

from cariesight.core.card import ModelCard, Preparation
from cariesight.core.errors import UsageError
from cariesight.nets.anchors import Matches, decode, encode, match, overlaps, sample
from cariesight.nets.auto_assign import AutoAssign, Locations
from cariesight.nets.contract import MASK_SIDE, Batch
from cariesight.nets.proposals import IOU_LOSSES, Level, ProposalHead, RegionHead, propose
from cariesight.nets.roi_heads import RegionReader
from cariesight.nets.selection import suppress
from cariesight.runtime.bundle import Bundle
from cariesight.training.export import export
from cariesight.training.networks import build_network
from cariesight.training.recipe import load_recipe

SQUARE = [0.0, 0, 20, 20]
FAR = [100.0, 100, 120, 120]
TINY = {"backbone": "mobilenetv4_conv_small_035", "width": 8, "hidden": 8, "head_depth": 1}


def batch_of(*marks, labels=None, ignored=None, masks=None):
    labels, ignored = labels or [0] * len(marks), ignored or [False] * len(marks)
    parts = (torch.tensor([part]) for part in (marks, labels, ignored))
    return Batch(torch.zeros(1, 1, 64, 64), *parts, masks)


def values(losses):
    return {name: loss.item() for name, loss in losses.items()}


def cascade(**changes):
    torch.manual_seed(0)
    return build_network(load_recipe("cascade-r50").changed(TINY | changes), 2, pretrained=False)


def test_deltas_are_shifts_in_sides_and_logarithms_of_growth():
    box, anchor = torch.tensor([5.0, 0, 45, 10]), torch.tensor(SQUARE)
    assert encode(box, anchor).tolist() == pytest.approx([0.75, -0.25, log(2), -log(2)])
    torch.testing.assert_close(decode(encode(box, anchor), anchor), box)


def test_overlaps_are_torchvisions_and_none_for_padding():
    batch = batch_of(SQUARE, [5, 3, 9, 30], SQUARE, labels=[0, 1, -1])
    others = torch.tensor([[4.0, 4, 30, 18], FAR, SQUARE])
    expected = box_iou(batch.boxes[0], others) * torch.tensor([[1], [1], [0]])
    torch.testing.assert_close(overlaps(batch, others)[0], expected)


def test_matching_rescues_poor_fits_and_leaves_ignored_objects_alone():
    batch = batch_of(SQUARE, [50, 50, 52, 52], FAR, ignored=[False, False, True])
    anchors = [[0.0, 0, 20, 15], [0, 0, 20, 10], [0, 0, 20, 5], [45, 45, 55, 55], FAR]
    matches = match(torch.tensor(anchors), batch, 0.7, 0.3, rescue=True)
    assert matches.positive.tolist() == [[True, False, False, True, False]]
    assert matches.negative.tolist() == [[False, False, True, False, False]]


@pytest.mark.parametrize(
    ("shift", "small", "large"),
    [
        (10, [24, 4, 26, 6], SQUARE),
        (2, [20, 4, 22, 6], SQUARE),  # Its one box fits the large object well, too.
        (10, [12, 4, 14, 6], [2, 2, 16, 16]),  # It is as good in the large one's only box.
    ],
)
def test_a_small_object_beside_a_large_one_leaves_each_a_box(shift, small, large):
    anchors = torch.tensor([SQUARE, [shift, 0, shift + 20, 20]])
    matches = match(anchors, batch_of(small, large), 0.7, 0.3, rescue=True)
    assert (matches.objects.tolist(), matches.positive.all()) == ([[1, 0]], True)


def test_sampling_caps_positives_and_fills_up_with_negatives():
    order = torch.arange(100).expand(2, -1)
    positive = order < torch.tensor([[40], [2]])
    chosen, drawn = sample(Matches(order, positive, order >= 50), 16, 0.25)
    assert (drawn.positive.sum(1).tolist(), drawn.negative.sum(1).tolist()) == ([4, 2], [12, 14])
    assert torch.equal(drawn.objects, chosen)


def test_suppression_keeps_images_and_groups_apart():
    near, empty = [0.0, 0, 20, 18], [5.0, 5, 5, 9]
    marks = torch.tensor([[SQUARE, near, empty]] * 2)
    scores, groups = torch.tensor([[-2.0, -1, 0]] * 2), torch.tensor([[0, 0, 0], [0, 1, 0]])
    kept, real = suppress(marks, scores, groups, 0.5, 3)
    assert [own[shown].tolist() for own, shown in zip(kept, real, strict=True)] == [[1], [1, 0]]


def test_regions_are_read_from_their_own_level_image_and_place():
    across = (torch.arange(64.0) + 0.5).expand(1, 1, 64, 64)
    fine = torch.cat([4 * across, -4 * across])
    read = RegionReader([fine, torch.full((2, 1, 32, 32), 1000.0)], [4, 8])
    regions = torch.tensor([[0.0, 0, 112, 112], [10, 10, 50, 50], [10, 10, 110, 110]])
    rows = read(torch.tensor([0, 1, 0]), regions, 2)[:, 0, 0]
    torch.testing.assert_close(rows, torch.tensor([[1000.0, 1000], [-20, -40], [35, 85]]))


def test_cells_that_were_cropped_away_propose_nothing():
    features = torch.zeros(1, 4, 4, 4)
    features[..., 1, 2] = 1
    head = ProposalHead(4, [8], 1)
    proposed, real = propose(head.predict([features]), torch.tensor([32.0, 32]), 10)
    centres = (proposed[real][:, :2] + proposed[real][:, 2:]) / 2
    assert real.any()
    torch.testing.assert_close(centres, torch.tensor([[20.0, 12]] * len(centres)), atol=0.5, rtol=0)


def proposal_losses(head, box):
    """One anchor on the truth that predicts `box` at odds 3:1, and one far off at even odds."""
    anchors = torch.tensor([SQUARE, FAR])
    deltas = encode(torch.tensor([[box, FAR]]), anchors)
    level = Level(anchors, torch.tensor([[log(3), 0]]), deltas)
    return values(head.losses_of([level], batch_of(SQUARE)))


def test_the_proposal_loss():
    # Shifts of 0.05 and 0.5 sides lie on either side of smooth L1's knee, at 1/9.
    assert proposal_losses(ProposalHead(4, [8], 8), [1.0, 10, 21, 30]) == pytest.approx(
        {
            "proposal_score": (log(4 / 3) + log(2)) / 2,
            "proposal_box": (4.5 * 0.05**2 + 0.5 - 1 / 18) / 2,
        }
    )


@pytest.mark.parametrize(
    ("box", "short", "smooth_l1"),
    [
        ([-10.0, -10, 30, 30], 0, 2 * log(2) - 2 / 18),
        ([10.0, -10, 30, 30], 1, 0.5 + log(2) - 2 / 18),
        ([10.0, 10, 30, 30], 2, 1 - 2 / 18),
        ([5.0, 10, 15, 30], 3, log(2) + 0.5 - 2 / 18),
        ([5.0, 5, 15, 15], 4, 2 * log(2) - 2 / 18),
        (SQUARE, 0, 0),
    ],
)
def test_each_side_that_cuts_into_the_truth_costs_lambda_p(box, short, smooth_l1):
    losses = proposal_losses(RegionHead(4, [8], 8, 1.05, None), box)
    assert losses["proposal_box"] == pytest.approx(1.05**short * smooth_l1)


SHAPE = 4 / math.pi**2 * (math.atan(3) - math.pi / 4) ** 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("iou", 5 / 6),
        ("giou", 5 / 6 + 200 / 800),
        ("diou", 5 / 6 + 250 / 2000),
        ("ciou", 5 / 6 + 250 / 2000 + SHAPE**2 / (5 / 6 + SHAPE)),
    ],
)
def test_the_iou_losses(name, expected):
    # It shares 100 of 600 with the truth, both fit in 40 x 20, and the centres are (15, 5) apart.
    losses = proposal_losses(RegionHead(4, [8], 8, 1.05, IOU_LOSSES[name]), [10.0, -0.001, 40, 10])
    assert losses["proposal_box"] == pytest.approx(1.05**2 * expected, rel=1e-3)


@pytest.mark.parametrize(
    ("number", "iou", "gain", "weight"), [(0, 0.5, 10, 1), (1, 0.6, 20, 0.5), (2, 0.7, 30, 0.25)]
)
def test_each_stages_terms(number, iou, gain, weight):
    stage = cascade().head.stages[number].requires_grad_(False)
    for parameter in stage.parameters():
        parameter.zero_()
    stage.box.classify.bias += torch.tensor([5.0, 1, 2]).log()
    stage.box.regress.bias[1] = 0.5
    stage.mask.paint.bias[1] = log(3)
    masks = torch.zeros(1, 2, MASK_SIDE, MASK_SIDE, dtype=torch.bool)
    masks[0, 0, :, : MASK_SIDE // 2] = True
    batch = batch_of([0.0, 0, 28, 28], FAR, labels=[1, 0], masks=masks)
    # Shifted by a quarter; on the object without an outline; background; not sampled.
    regions = torch.tensor([[[7.0, 0, 35, 28], FAR, [60, 60, 80, 80], SQUARE]])
    parts = [0, 1, 0, 0], [True, True, False, False], [False, False, True, False]
    read = RegionReader([torch.zeros(1, 8, 32, 32)], [4])
    terms, refined = stage.losses(
        read, regions, Matches(*(torch.tensor([p]) for p in parts)), batch
    )
    assert stage.iou == iou
    assert values(terms) == pytest.approx(
        {
            "class": weight * (log(8 / 2) + log(8 / 1) + log(8 / 5)) / 3,
            "box": weight * (gain / 4 - 0.5 + 2 * 0.5**2 / 2) / 3,
            "mask": weight * (log(4 / 3) / 4 + log(4) * 3 / 4),
        }
    )
    assert refined[0, 1].tolist() == pytest.approx([100, 100 + 10 / gain, 120, 120 + 10 / gain])


def test_scores_come_from_the_mean_of_the_stages_logits_and_masks_from_all_heads():
    network = cascade(proposals=200).eval().requires_grad_(False)
    for stage, logit, odds in zip(network.head.stages, (0, 1, 5), (1, 3, 9), strict=True):
        for parameter in stage.parameters():
            parameter.zero_()
        stage.box.classify.bias[2], stage.mask.paint.bias[1] = logit, log(odds)
    found = network(torch.randn(1, 1, 256, 256))
    assert found.masks.shape == (1, 100, 28, 28)
    assert found.scores[0, 0, 1].item() == pytest.approx(exp(2) / (exp(2) + 2))
    assert found.masks[0, 0].mean().item() == pytest.approx((0.5 + 0.75 + 0.9) / 3)


def auto_assign(batch, points, predicted, scores):
    found = Locations(
        torch.tensor(points),
        torch.full([len(points)], 10.0),
        torch.tensor([predicted]),
        torch.tensor(scores)[None, :, None],
    )
    return values(AutoAssign([4], [10], 1).losses_of(found, batch))


def focal(q):
    return -(q**2) * log(1 - q)


# At the centre with the true box; half a stride off, with half of the box; on the edge.
LOCATIONS = [[10.0, 10], [15, 10], [20, 10]], [SQUARE, [10, 0, 20, 20], FAR], [0.8, 0.5, 0.3]


def test_auto_assigns_three_terms():
    prior, poor = exp(-(0.5**2) / 2), 0.5 * exp(-5 * 0.5)
    weights = exp(3 * 0.8), exp(3 * poor) * prior
    assert auto_assign(batch_of(SQUARE), *LOCATIONS) == pytest.approx(
        {
            "positive": -0.25 * log((weights[0] * 0.8 + weights[1] * poor) / sum(weights)),
            "negative": 0.75 * (focal(0.5) + focal(0.3)) / (1 + prior),
            "centre": 0.75 / (1 + prior),
        },
        rel=1e-5,
    )


def test_auto_assign_neither_learns_nor_blames_an_ignored_object():
    assert auto_assign(batch_of(SQUARE, ignored=[True]), *LOCATIONS) == pytest.approx(
        {"positive": 0, "negative": 0.75 * focal(0.3), "centre": 0}
    )


def test_a_lesion_smaller_than_the_stride_takes_its_nearest_location():
    points, predicted = [[5.0, 5], [15, 5]], [[4.0, 4, 8, 8], FAR]
    assert auto_assign(batch_of([6.0, 6, 8, 8]), points, predicted, [0.8, 0.3]) == pytest.approx(
        {
            "positive": -0.25 * (log(0.8) - 5 * 0.75),
            "negative": 0.75 * focal(0.3),
            "centre": 0.75 / exp(-(0.2**2)),
        },
        rel=1e-5,
    )


def test_the_auxiliary_head_has_the_papers_size():
    head = AutoAssign([256] * 5, [4, 8, 16, 32, 64], 1)
    assert sum(p.numel() for p in head.parameters()) == pytest.approx(4.74e6, rel=0.002)


def test_cropping_features_keeps_to_the_trained_regions_box(tmp_path):
    recipe = load_recipe("region-proi").changed(TINY | {"strides": [32], "anchor_scale": 1})
    (tmp_path / "region.toml").write_text(recipe.to_toml())
    trained = build_network(recipe, 1, pretrained=False).requires_grad_(False)
    # All square anchors tie, so the first wins: the top left quarter of a 64-pixel input.
    trained.head.answer.weight.zero_()
    trained.head.answer.bias[5] = 1
    for tensor in trained.backbone.state_dict().values():
        tensor += (0.01 * torch.rand(tensor.shape)).to(tensor.dtype)
    card = ModelCard(
        **recipe.model_dump(include={"name", "role", "kind", "boxes", "nms_iou", "backbone"}),
        **dict.fromkeys(("thresholds_from", "licence", "command"), ""),
        classes=("teeth",),
        thresholds={"teeth": 0.5},
        preparation=Preparation(channels=1, span=64, square=True),
        parameters=0,
    )
    bundle = Bundle.write(tmp_path, card, export(trained, 1))
    cropping = {"crop_features": True, "region_recipe": str(tmp_path / "region.toml")}
    network = build_network(
        load_recipe("default").changed(TINY | cropping), 1, pretrained=False, region=bundle
    ).train()
    assert not any(part.training for part in network.region.modules())
    assert not any(parameter.requires_grad for parameter in network.region.parameters())

    seen = []
    network.head.register_forward_pre_hook(lambda _, inputs: seen.extend(inputs[0]))
    found = network(torch.randn(2, 1, 128, 256))
    assert seen[0].any(1).nonzero().amax(0).tolist() == [1, 64 // 8 - 1, 128 // 8 - 1]
    reported = found.boxes[found.scores[..., 0] > 0]
    centres = (reported[:, :2] + reported[:, 2:]) / 2
    assert centres.amax(0).tolist() == pytest.approx([128 - 4, 64 - 4], abs=4)
    assert network.losses(batch_of([40.0, 40, 60, 60]))["box"] == 0
    assert network.losses(batch_of(SQUARE))["box"] > 0


def test_p_roi_refuses_several_classes():
    recipe = load_recipe("region-proi").changed(TINY | {"hull": False})
    with pytest.raises(UsageError, match="hull"):
        build_network(recipe, 2, pretrained=False)
