import pytest

from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.class_maps import ClassMap
from tests.labels.making import label_set, said, write

GRADES = ("Secondary lesion", "Grade 5", "grade_1", "2", "Grade 3", "Unknown grade")
TEETH = ("Crown", "Caries", "Normal", "Carie and Tooth Filling")


def names(labels):
    return {case.name: case.findings.names for case in labels.cases}


def test_the_bitewing_papers_groups():
    images = {"a": GRADES[:5], "b": ["Grade 3", "Unknown grade"], "healthy": []}
    mapped = ClassMap.parse("bitewing").apply(label_set(images, GRADES))
    assert mapped.classes == ("enamel", "dentine", "secondary")
    assert names(mapped) == {
        "a": ["secondary", "dentine", "enamel", "enamel", "dentine"],
        "healthy": [],
    }
    assert "left out 1 of the images" in said(mapped)


@pytest.mark.parametrize(
    ("scenario", "expected"),
    [
        (1, ["caries"]),
        (2, ["caries", "normal"]),
        (3, ["others", "caries", "normal", "others"]),
        (4, ["Crown", "caries", "normal", "Carie and Tooth Filling"]),
    ],
)
def test_the_panoramic_papers_scenarios(scenario, expected):
    class_map = ClassMap.parse(f"panoramic-{scenario}")
    mapped = class_map.apply(label_set({"a": TEETH}, TEETH))
    assert names(mapped) == names(class_map.apply(mapped)) == {"a": expected}
    assert sorted(mapped.classes) == sorted(set(expected))


def test_a_file_and_inline_rules_agree(tmp_path):
    path = write(
        tmp_path / "map.toml", '\ufeff"carie and tooth filling" = "caries"\n"*" = "drop"\n'
    )
    for text in (str(path), "Carie and Tooth Filling = caries, *=drop"):
        mapped = ClassMap.parse(text).apply(label_set({"a": TEETH, "b": ["Crown"]}, TEETH))
        assert (mapped.classes, names(mapped)) == (("caries",), {"a": ["caries"] * 2, "b": []})
        assert "left out 2 of the boxes" in said(mapped)


def test_rules_do_not_chain():
    mapped = ClassMap.parse("a=b,b=a").apply(label_set({"x": ["a", "b"]}, ("a", "b")))
    assert names(mapped) == {"x": ["b", "a"]}


def test_a_map_that_fits_nothing_says_so():
    assert "no rule fits" in said(ClassMap.parse("bitewing").apply(label_set({"a": []})))


@pytest.mark.parametrize("text", ["bitewings", "a=", "a=b,A=c"])
def test_wrong_rules(text):
    with pytest.raises(UsageError):
        ClassMap.parse(text)


@pytest.mark.parametrize("text", ["a = ", "a = ['b']"])
def test_wrong_files(tmp_path, text):
    with pytest.raises(InputError, match=r"map\.toml"):
        ClassMap.parse(str(write(tmp_path / "map.toml", text)))
