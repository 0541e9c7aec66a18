import pytest
import torch

from cariesight.core.errors import UsageError
from cariesight.runtime.bundle import Bundle
from cariesight.runtime.registry import find_bundle
from cariesight.training.export import export
from cariesight.training.networks import build_network
from cariesight.training.recipe import load_recipe
from cariesight.training.starting import starting_network

SMALL = {"backbone": "test_resnet", "width": 16, "depth": 1, "head_depth": 1, "channels": 1}
SMALL |= {"hidden": 16, "proposals": 8, "pretrained": False}


@pytest.mark.parametrize("name", ["default", "retinanet-r50", "yolov7-l"])
def test_a_class_of_the_same_name_keeps_its_scores(name, tmp_path):
    recipe = load_recipe(name).changed(SMALL)
    old = build_network(recipe, 2, pretrained=False)
    for parameter in old.head.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    card = find_bundle("panoramic-caries").card
    earlier = Bundle.write(tmp_path, card, export(old, 1))

    new = starting_network(recipe, [card.classes[1].upper(), "new", card.classes[0]], earlier, None)
    images = torch.randn(1, 1, 64, 64)
    before, after = old(images), new.eval()(images)
    torch.testing.assert_close(after.boxes, before.boxes)
    torch.testing.assert_close(after.scores[..., [2, 0]], before.scores)


@pytest.mark.parametrize(("name", "classes"), [("region-proi", 1), ("yolov5-m", 2)])
def test_a_model_of_one_class_keeps_its_boxes(name, classes, tmp_path):
    recipe = load_recipe(name).changed(SMALL)
    old = build_network(recipe, 1, pretrained=False)
    earlier = Bundle.write(tmp_path, find_bundle("photo-caries").card, export(old, 1))
    new = starting_network(recipe.changed({"seed": 1}), ["a", "caries"][:classes], earlier, None)
    images = torch.randn(1, 1, 64, 64)
    torch.testing.assert_close(new.eval()(images).boxes, old(images).boxes)


def test_a_cascade_without_masks_starts_one_with_them_and_its_classes_may_swap(tmp_path):
    recipe = load_recipe("cascade-r50").changed(SMALL)
    old = build_network(recipe.changed({"masks": False}), 2, pretrained=False)
    card = find_bundle("panoramic-caries").card
    earlier = Bundle.write(tmp_path, card, export(old, 1))

    new = starting_network(recipe.changed({"seed": 1}), card.classes[::-1], earlier, None)
    images = torch.randn(1, 1, 64, 64)
    torch.testing.assert_close(new.eval()(images).scores.flip(-1), old(images).scores)


def test_another_network_is_refused_with_the_recipe_to_use():
    recipe = load_recipe("retinanet-r50").changed(SMALL | {"start_from": "panoramic-caries"})
    with pytest.raises(UsageError, match=r"another network.*cariesight train panoramic-caries"):
        starting_network(recipe, ["caries"], find_bundle("panoramic-caries"), None)


def test_starting_from_nothing_is_said(caplog):
    starting_network(load_recipe("default").changed(SMALL), ["caries"], None, None)
    assert "test_resnet starts without pretrained weights" in caplog.text
