import numpy as np
import pytest

from cariesight.core.files import replacing
from cariesight.core.findings import Findings
from cariesight.core.result import Finding, Result


def test_relabelling_drops_a_class_with_all_its_columns():
    findings = Findings(
        np.eye(3, 4), np.array([0, 1, 0]), ("a", "b"), scores=np.array([0.1, 0.2, 0.3])
    )
    kept = findings.relabelled(("x",), np.array([0, -1]))
    assert (kept.names, kept.scores.tolist()) == (["x", "x"], [0.1, 0.3])


def test_columns_must_be_of_one_length():
    with pytest.raises(ValueError, match="column"):
        Findings(np.zeros((1, 4)), np.array([0]), ("a",), scores=np.zeros(2))


@pytest.mark.parametrize("status", ["rejected", "error"])
def test_an_image_that_was_not_analysed_cannot_have_empty_findings(status):
    with pytest.raises(ValueError, match="analysed"):
        Result(image="a.png", status=status, reason="Blank.", findings=())


def test_a_result_survives_json():
    finding = Finding("caries", 0.5, (1, 2, 3, 4), "36")
    result = Result(
        image="é.png", status="analysed", region=(0, 0, 9, 9), findings=(finding,), teeth=()
    )
    assert Result.from_dict(result.to_dict()) == result
    assert result.to_json().isascii()


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "labels.json"
    path.write_text("old")

    def interrupted():
        with replacing(path) as draft:
            draft.write_text("ne")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("labels.json", "old")
    ]
