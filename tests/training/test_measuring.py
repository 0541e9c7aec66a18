import numpy as np
import PIL.Image
import pytest

from cariesight.core.card import Preparation
from cariesight.core.case import Case
from cariesight.core.findings import Findings
from cariesight.imaging.prepare import Scene
from cariesight.runtime.model import Model
from cariesight.runtime.registry import find_bundle
from cariesight.training.measuring import measured_card
from cariesight.training.survey import Example

PLACES = np.array([[10.0, 10, 30, 50], [34, 10, 54, 50]])


def measured(folder, role, classes, labels, scores):
    """The card of a model that gives these scores at both true places, in 30 images."""
    PIL.Image.new("L", (64, 64)).save(folder / "a.png")
    truth, frame = Findings(PLACES, np.array(labels), classes), (0, 0, 64, 64)
    cases = (Case(str(i), {"truth": truth}, folder / "a.png") for i in range(30))
    examples = [Example(case, Scene(frame, frame), None, True) for case in cases]
    changes = {"role": role, "classes": classes, "thresholds": dict.fromkeys(classes, 0.5)}
    changes |= {"preparation": Preparation(channels=1, span=64), "calibration": {}}
    card = find_bundle("panoramic-caries").card.model_copy(update=changes)
    model = Model(card, lambda images: (PLACES[None], np.array([scores])))
    return measured_card(model, [0.5], ("data", "data"), examples, [])


def test_a_timid_detector_is_calibrated_before_its_threshold_is_chosen(tmp_path):
    card = measured(tmp_path, "detector", ("caries",), [0, 0], [[0.2], [0.2]])
    slope, intercept = card.calibration["caries"]
    reported = 1 / (1 + np.exp(-(slope * np.log(0.2 / 0.8) + intercept)))
    assert reported > 0.9
    assert card.thresholds["caries"] == pytest.approx(reported / 2, abs=0.01)


def test_a_numberer_has_one_threshold_and_a_wrong_number_is_a_miss(tmp_path):
    scores = [[0.9, 0, 0], [0, 0.8, 0]]
    card = measured(tmp_path, "numberer", ("11", "21", "22"), [0, 2], scores)
    assert len(set(card.thresholds.values())) == 1
    ((name, teeth),) = card.measurements[0].classes.items()
    assert (name, teeth.truths, teeth.sensitivity.value) == ("teeth", 60, 0.5)


def test_a_class_that_validation_lacks_is_not_silenced(tmp_path):
    card = measured(tmp_path, "detector", ("caries", "rare"), [0, 0], [[0.8, 0.3], [0.8, 0.2]])
    assert (card.calibration["rare"], card.thresholds["rare"]) == ((1, 0), 0.5)
    assert "a guess for rare" in card.thresholds_from
