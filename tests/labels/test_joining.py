from dataclasses import replace
from pathlib import Path

import pytest

from cariesight.core.errors import InputError
from cariesight.labels.joining import aligned, join
from tests.labels.making import label_set


def named(*names, **fields):
    return label_set({name: [] for name in names}, **fields)


@pytest.mark.parametrize(
    ("theirs", "ours", "expected"),
    [
        (
            ["/x/y/B.JPG", "a", "new.png"],
            ["images/a.png", "images/b.png"],
            ["images/b.png", "images/a.png", "new.png"],
        ),
        (["/d/18/l.png", "/d/19/l.png"], ["17/l.png", "18/l.png"], ["18/l.png", "/d/19/l.png"]),
        (["19/r.png"], ["17/l.png", "18/l.png", "18/r.png"], ["19/r.png"]),
        (["images/val/1"], ["train/images/1.png", "val/images/1.png"], ["val/images/1.png"]),
        (["x/a.jpg"], ["a.png", "a.jpg"], ["a.jpg"]),
        (["1.2.840.7"], ["1.2.840.6.dcm", "1.2.840.7.dcm"], ["1.2.840.7.dcm"]),
    ],
)
def test_names(theirs, ours, expected):
    assert [case.name for case in aligned(named(*theirs), named(*ours)).cases] == expected


@pytest.mark.parametrize("order", [1, -1])
def test_a_name_that_fits_two_images_is_refused(order):
    with pytest.raises(InputError, match=r"l\.png is ambiguous.*17/l\.png, 18/l\.png"):
        aligned(*[named("l.png"), named("17/l.png", "18/l.png")][::order])


def test_the_same_file_settles_a_doubt():
    ours = named("17/l.png", "18/l.png")
    ours = ours.with_cases(replace(case, path=Path(case.name)) for case in ours.cases)
    assert aligned(named("l.png", path=Path("18/l.png")), ours).cases[0].name == "18/l.png"


def test_classes_in_another_order_and_case():
    theirs = label_set({"a": ["CROWN", "deep_caries", "new"]}, ("new", "CROWN", "deep_caries"))
    result = aligned(theirs, label_set({"a": []}, ("Deep Caries", "crown")))
    assert result.classes == ("Deep Caries", "crown", "new")
    assert result.cases[0].findings.names == ["crown", "Deep Caries", "new"]


def test_join_keeps_who_saw_what():
    ann = label_set({"a.png": ["caries"], "b.png": []})
    bo = label_set({"x/a.jpg": ["Crown"], "c.png": []}, ("Crown",), reader="bo", size=(9, 9))
    joined = join([ann, bo])
    seen = {c.name: {who: found.names for who, found in c.readings.items()} for c in joined.cases}
    assert seen == {
        "a.png": {"ann": ["caries"], "bo": ["Crown"]},
        "b.png": {"ann": []},
        "c.png": {"bo": []},
    }
    assert {(f.classes, f.size) for f in joined.cases[0].readings.values()} == {
        (joined.classes, (9, 9))
    }


def test_a_recurring_reader_never_overwrites():
    assert join([named("a"), named("a"), named("a")]).readers == ["ann", "ann (2)", "ann (3)"]
    assert join([named("a"), named("b")]).readers == ["ann"]


@pytest.mark.parametrize(
    ("field", "one", "other"), [("size", (9, 9), (8, 9)), ("patient", "p", "q")]
)
def test_contradictions(field, one, other):
    with pytest.raises(InputError, match=field):
        join([named("a", **{field: one}), named("a", **{field: other})])
