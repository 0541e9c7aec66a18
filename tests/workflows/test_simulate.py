import re

import pytest

import cariesight
from cariesight.datasets.copies import find_copies
from cariesight.labels.joining import join
from cariesight.labels.reading import read_labels


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return cariesight.simulate(tmp_path_factory.mktemp("study"), images=30)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*")}


def test_each_patient_has_a_left_and_a_right_image(study):
    expected = [f"p{n:03}-{side}.jpg" for n in range(1, 16) for side in ("left", "right")]
    assert sorted(path.name for path in study.images.iterdir()) == expected


def test_the_readers_files_join_into_one_study_without_copies(study):
    labels = join([read_labels(path) for path in study.readers])
    assert labels.readers == [f"reader-{n}" for n in range(1, 7)]
    assert labels.classes == ("enamel", "dentine", "secondary")
    assert "drawn" in " ".join(labels.credits)
    assert not labels.notes
    assert {case.path.resolve() for case in labels.cases} == set(study.images.resolve().iterdir())
    assert 0.85 < sum(len(case.readings) for case in labels.cases) / (30 * 6) < 1
    assert find_copies(labels.cases).groups == []


def test_the_consensus_holds_both_images_of_every_fifth_patient(study):
    cases = read_labels(study.consensus).cases
    patients = [re.search(r"p(\d+)-", case.name)[1] for case in cases]
    assert patients == ["001", "001", "006", "006", "011", "011"]
    assert study.consensus_images == 6
    assert sum(len(case.findings) for case in cases) > 6


def test_a_seed_fixes_every_file(cli, tmp_path):
    for name, seed in (("a", 3), ("b", 3), ("c", 4)):
        done = cli(
            "simulate", "--out", tmp_path / name, "--images", 3, "--readers", 2, "--seed", seed
        )
        assert done.status == 0
        assert "synthetic" in done.err
    first, again, other = (contents(tmp_path / name) for name in "abc")
    assert len(first) == 3 + 2 + 1
    assert first == again
    assert all(first[name] != other[name] for name in first)


def test_a_real_study_is_never_overwritten(cli, tmp_path):
    (tmp_path / "consensus.json").write_text("a year's work")
    done = cli("simulate", "--out", tmp_path)
    assert done.status == 2
    assert "consensus.json already exists" in done.err
    assert list(contents(tmp_path).values()) == [b"a year's work"]


@pytest.mark.parametrize(
    "option", ["--images=0", "--images=1000000", "--readers=0", "--readers=500", "--seed=-1"]
)
def test_senseless_numbers_are_refused(cli, tmp_path, option):
    assert cli("simulate", "--out", tmp_path, option).status == 2
    assert not list(tmp_path.iterdir())
