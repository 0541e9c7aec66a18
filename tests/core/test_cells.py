import pytest

from cariesight.core.cells import as_text


@pytest.mark.parametrize("cell", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "\rx", "-a.jpg"])
def test_a_formula_becomes_text(cell):
    assert as_text(cell) == f"'{cell}"


@pytest.mark.parametrize("cell", ["", "a=b.jpg", "caries", "-0.05", "+3", "-1e-3", "-.5"])
def test_words_and_numbers_are_left_alone(cell):
    assert as_text(cell) == cell
