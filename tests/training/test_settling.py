from dataclasses import replace

import numpy as np
import pytest

from cariesight.core.case import Case
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Scene
from cariesight.runtime.registry import find_bundle
from cariesight.training.grades import exclusive_grades
from cariesight.training.recipe import load_recipe
from cariesight.training.survey import Example, preparation_of, settle

TRUTH = Findings(np.array([[900.0, 450, 980, 530]]), np.array([0]), ("caries",))


def settled(truth=TRUTH, kind="panoramic", earlier=None, **settings):
    scene = Scene((0, 0, 2000, 1000), (400, 300, 1600, 700))
    examples = [Example(Case("a", {"truth": truth}), scene, kind, True)]
    return settle(load_recipe("default").changed(settings), examples, earlier)


def test_masks_need_an_outline(caplog):
    assert settled(replace(TRUTH, outlines=((np.eye(3, 2),),)), masks=True).masks
    assert not settled(replace(TRUTH, outlines=((),)), masks=True).masks
    assert "no outlines" in caplog.text


def test_an_earlier_model_lends_its_scale_to_its_own_kind_only():
    card = find_bundle("photo-caries").card
    same = settled(kind="photo", earlier=card)
    assert (same.span, same.min_share) == (card.preparation.span, card.preparation.min_share)
    other = settled(earlier=card)
    assert (other.span, other.channels) == (settled().span, 3)
    assert settled(kind="photo", earlier=card, span=320).span == 320


def test_a_region_crops_the_image_unless_it_crops_the_features():
    two_phases = {"region_recipe": "locator", "min_share": [1, 1]}
    assert settled(**two_phases).min_share == (0, 0)
    features = settled(**two_phases, crop_features=True)
    assert (features.min_share, features.patch) == ((1, 1), "whole")


def test_equalisation_and_tiles_reach_the_card():
    preparation = preparation_of(settled(clahe=2, tile=256))
    assert (preparation.clahe, preparation.tile) == (2, 256)


@pytest.mark.parametrize(
    ("grades", "others"),
    [
        (("enamel", "Dentin_Caries"), ("secondary", "enamel fracture")),
        (("Caries", "Deep Caries"), ("Periapical Lesion", "deep filling")),
        (("grade 1", "G2", "ICDAS 3"), ("crown",)),
        ((), ("caries", "restoration")),
    ],
)
def test_grades_are_known_by_name(grades, others):
    assert exclusive_grades((*grades, *others), None) == grades


def test_given_grades_are_checked():
    assert exclusive_grades(("A", "B"), ["a", "b"]) == ("A", "B")
    assert exclusive_grades(("enamel", "dentine"), []) == ()
    with pytest.raises(UsageError, match="names dentin,"):
        exclusive_grades(("enamel", "dentine"), ["enamel", "dentin"])
