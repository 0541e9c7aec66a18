import pytest

import cariesight
from cariesight.evaluation.scores import Counts
from tests.evaluation.files import write_coco

CLASSES = ("Tooth", "caries")
TEETH = [("Tooth", (x, 0, x + 40, 50)) for x in (0, 35, 80, 120, 160)]


def lesion(x, y, *score):
    return "caries", (x - 2, y - 2, x + 2, y + 2), *score


@pytest.fixture
def files(tmp_path):
    """Teeth 1 and 2 share a lesion, and 3 has two."""
    truth = {"a.jpg": [*TEETH, lesion(37, 9), lesion(90, 9), lesion(99, 30)], "b.jpg": TEETH}
    found = [
        lesion(9, 40, 0.9),
        lesion(20, 40, 0.2),
        lesion(130, 9, 0.8),
        lesion(110, 45, 0.7),
        lesion(60, 9, 0.3),
        lesion(100, 120, 0.95),
        ("Tooth", (160, 0, 200, 50), 0.99),
    ]
    return (
        write_coco(tmp_path / "truth.json", truth, CLASSES),
        write_coco(tmp_path / "found.json", {"a.jpg": found, "b.jpg": []}, CLASSES),
    )


def test_scores_by_tooth_by_hand(files):
    result = cariesight.evaluate(*files, protocol="tooth", threshold=0.5)
    assert result.assessment.scores.counts["caries"] == Counts(truths=3, hits=2, false_alarms=1)
    assert result.mean["f1"].value == pytest.approx(2 / 3)
    assert result.mean["ap"].value == pytest.approx((1 + 3 / 4 + 3 / 4) / 3)


def test_the_table_speaks_of_teeth_but_has_no_row_for_them(files, tmp_path, cli):
    outcome = cli("evaluate", *files, "--protocol", "tooth", "--out", tmp_path / "report")
    assert outcome.status == 0
    assert "Sensitivity" in outcome.out
    assert "Tooth" not in outcome.out


def test_a_truth_without_teeth_is_refused(tmp_path):
    truth = write_coco(tmp_path / "truth.json", {"a.jpg": [lesion(9, 9)]})
    with pytest.raises(cariesight.InputError, match='class "tooth"'):
        cariesight.evaluate(truth, truth, protocol="tooth")
