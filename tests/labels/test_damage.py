"""However a file is damaged, reading gives a sound set or an InputError.

For a long run, set CARIESIGHT_MUTATIONS to the number of cases for each format.
"""

import os
import random

import numpy as np
import pytest

import cariesight
from cariesight.core.errors import InputError
from cariesight.labels.mending import MAX_COORDINATE
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels
from tests.labels.damaging import FILES, TRUTH, as_bytes, damaged
from tests.labels.making import coco, contents, label_set, picture, said, write
from tests.labels.samples import labelme

ROUNDS = int(os.environ.get("CARIESIGHT_MUTATIONS", "60"))


def counts(labels):
    return [
        ({who: len(found) for who, found in case.readings.items()}, case.rejected_by)
        for case in labels.cases
    ]


def check(name, folder, truth, chance):
    """Read the files, and write and read them again. Only an InputError may stop that."""
    if name == "gate":
        options = {"protocol": "gate", "bootstrap": 0}
        cariesight.evaluate(truth, folder / "l.jsonl", **options).to_json()
        return
    like = truth if name in ("results", "yolo predictions") else None
    labels = read_labels(folder, like=like, part=chance.choice(["findings", "region", "teeth"]))
    for found in (found for case in labels.cases for found in case.readings.values()):
        assert (found.boxes[:, 2:] >= found.boxes[:, :2]).all()
        assert (np.abs(found.boxes) <= MAX_COORDINATE).all()
    out = folder.with_name(chance.choice(["out.json", "out.csv"]))
    write_labels(labels, out)  # CSV refuses a name that is not valid Unicode.
    try:
        assert counts(read_labels(out)) == counts(labels)
    except InputError as error:
        pytest.fail(f"Written, but not read again: {error}")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FILES)
def test_damage(tmp_path, name):
    folder, chance, files = tmp_path / "work/set", random.Random(0), FILES[name]
    truth = read_labels(write(tmp_path / "truth/set/truth.json", TRUTH))
    picture(folder / "images/a.png")
    refused = 0
    for _ in range(ROUNDS):
        victim = chance.choice(list(files))
        for file, content in files.items():
            write(folder / file, as_bytes(file, content))
        write(folder / victim, damaged(victim, files[victim], chance))
        try:
            check(name, folder, truth, chance)
        except InputError:
            refused += 1
    assert 0 < refused < ROUNDS


def runs(counts, height):
    return coco({"a.png": [{"segmentation": {"counts": counts, "size": [height, 1]}}]})


ALIASES = "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 7))
MANY = range(2000)
VAST = {
    "run lengths are impossible": ("a.json", runs([1, 1], 10**12)),
    "over 50 megapixels": ("a.json", runs([0, 1, 8000**2 - 2, 1], 8000)),
    "name of one folder": ("a.yaml", f"a0: &a0 [x]\n{ALIASES}names: [a]\npath: *a6"),
    "all saw all": ("a.json", coco({f"{n}.png": [{"reader": n}] for n in MANY})),
    "too many for quadrants": (
        "a.json",
        TRUTH | {f"categories_{k}": [{"id": n, "name": n} for n in MANY] for k in (1, 2)},
    ),
}


@pytest.mark.parametrize("message", VAST)
def test_a_small_file_cannot_stand_for_a_vast_one(tmp_path, message):
    name, content = VAST[message]
    with pytest.raises(InputError, match=message):
        read_labels(write(tmp_path / name, content))


def test_an_object_that_scaling_puts_out_of_range_is_left_out(tmp_path):
    picture(tmp_path / "images/a.png")
    write(tmp_path / "labels/a.txt", "0 .2 .3 .2 .4\n0 .1 .1 .3 .1 9999 .5\n0 .2 .3 .2 99999 .5")
    labels = read_labels(tmp_path)
    assert contents(labels) == {"a.png": [("0", 20, 10, 60, 50)]}
    assert said(labels).count("impossible number") == 2


def test_a_stale_name_does_not_take_another_label_files_image(tmp_path):
    path = picture(tmp_path / "a.png")
    write(tmp_path / "a.json", labelme("a.png"))
    write(tmp_path / "b.json", labelme("a.jpg"))
    assert [case.path for case in read_labels(tmp_path).cases] == [path, None]


def test_our_own_rows_are_never_taken_for_remarks(tmp_path):
    labels = label_set({"a.png": ["caries"], "patient 2": [], "sum": ["caries"]})
    write_labels(labels, tmp_path / "out.csv")
    assert contents(read_labels(tmp_path / "out.csv")) == contents(labels)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", "[" * 100_000),
        ("a.yaml", "[" * 2_000),
        ("a.json", ""),
        ("a.json", "3"),
        ("a.xml", "<a/>"),
    ],
    ids=["deep JSON", "deep YAML", "empty", "a number", "other XML"],
)
def test_not_labels(tmp_path, name, content):
    with pytest.raises(InputError, match=name):
        read_labels(write(tmp_path / name, content))
