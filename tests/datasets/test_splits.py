from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cariesight import InputError, UsageError
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.splits import Pool, folds, hold_out, refuse_leaks

CLASSES = ("common", "rare")


def case(name, labels=(), patient=None):
    boxes = np.tile([0.0, 0, 9, 9], (len(labels), 1))
    return Case(name, {"a": Findings(boxes, np.array(labels, np.int64), CLASSES)}, patient=patient)


def labelled(*cases):
    return LabelSet(CLASSES, cases)


def clinic(images=200, each=2):
    """A third of the images are healthy, and one in twenty shows the rare class."""
    return labelled(
        *(
            case(f"{n:03}.png", [0] * (n % 3) + [1] * (n % 20 == 1), f"p{n // each}")
            for n in range(images)
        )
    )


def names(labels):
    return [case.name for case in labels.cases]


def boxes(labels):
    return Counter(name for case in labels.cases for name in case.findings.names)


def test_five_folds_are_three_one_and_one_and_test_every_image_once():
    labels = clinic()
    splits = folds(labels, 5)
    for split in splits:
        assert [len(part.cases) for part in split.parts.values()] == pytest.approx(
            [120, 40, 40], abs=2
        )
        assert sorted(name for part in split.parts.values() for name in names(part)) == names(
            labels
        )
        refuse_leaks(split.parts)
    for role in ("val", "test"):
        assert sorted(n for split in splits for n in names(split.parts[role])) == names(labels)


@pytest.mark.parametrize("seed", range(5))
def test_every_fold_gets_its_share_of_each_class(seed):
    for split in folds(clinic(), 5, seed):
        assert boxes(split.test)["rare"] == 2
        assert boxes(split.test)["common"] == pytest.approx(199 / 5, abs=3)


def test_a_seed_fixes_the_split_and_another_changes_it():
    first, again, other = (set(names(hold_out(clinic(), 0.2, seed)[1])) for seed in (1, 1, 2))
    assert first == again
    assert len(first & other) < len(first) / 2


@given(
    st.lists(st.tuples(st.lists(st.integers(0, 1), max_size=3), st.integers(0, 20)), max_size=30),
    st.randoms(),
)
def test_any_set_splits_by_patient_whatever_its_order(images, random):
    cases = [case(f"{n}.png", labels, f"p{patient}") for n, (labels, patient) in enumerate(images)]
    cases += [case(name) for name in "abc"]
    split, again = (
        Pool.of(labelled(*order)).three_ways(0.1, 0.1, seed=3).parts.values()
        for order in (cases, random.sample(cases, len(cases)))
    )
    assert [names(part) for part in split] == [names(part) for part in again]
    assert all(part.cases for part in split)
    homes = {(case.patient or case.name, case.subset) for part in split for case in part.cases}
    assert len(homes) == len({case.patient or case.name for case in cases})


def test_a_copy_ties_two_patients_together():
    cases = [case("x.rf.1.jpg", patient="p"), case("x.rf.2.jpg", patient="q"), case("y", (), "q")]
    units = Pool.of(labelled(*cases, case("z"))).units
    assert [len(unit) for unit in units] == [3, 1]


def test_the_consensus_set_keeps_out_its_images_their_patients_and_their_copies():
    labels = labelled(*clinic(12).cases, case("x.rf.1.jpg"))
    consensus = labelled(case("000.png"), case("new.png", patient="p3"), case("x.rf.2.jpg"))
    pool = Pool.of(labels, consensus)
    kept_out = {"000.png", "001.png", "006.png", "007.png", "x.rf.1.jpg"}
    assert {case.name for case in pool.kept_out} == kept_out
    used = {name for part in pool.folds(3, 0)[0].parts.values() for name in names(part)}
    assert used == set(names(labels)) - kept_out


def test_too_few_patients_and_senseless_shares_are_explained():
    with pytest.raises(InputError, match=r"8 images cannot fill 5 parts.*2 group"):
        folds(clinic(8, each=4), 5)
    with pytest.raises(UsageError, match="At least 3 folds"):
        folds(clinic(), 2)
    with pytest.raises(UsageError, match=r"such as 0\.15"):
        Pool.of(clinic()).three_ways(15, 15, 0)


def test_a_leak_names_the_images_and_not_the_patient():
    train = labelled(case("a.png", patient="secret"), case("b.png"))
    test = labelled(replace(train.cases[0], name="c.png"), case("b.png"))
    with pytest.raises(InputError) as refusal:
        refuse_leaks({"train": train, "test": test})
    assert "one patient: c.png in test; a.png in train" in str(refusal.value)
    assert "one picture: b.png in test; b.png in train" in str(refusal.value)
    assert "secret" not in str(refusal.value)
