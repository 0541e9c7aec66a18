"""However a file is damaged, reading gives a sound set or an InputError."""

import json
import os
import random
import re

import numpy as np
import pytest

from cariesight.core.errors import InputError
from cariesight.labels.reading import read_labels
from cariesight.labels.writing import write_labels
from tests.labels import samples
from tests.labels.making import picture, write

ROUNDS = int(os.environ.get("CARIESIGHT_MUTATIONS", "120"))
TOKENS = ["", "null", "true", "-1", "0", "1e999", "NaN", "1e300", "9" * 30, '""', '"x"', "[]", "{}"]
TOKENS += ["[[]]", "[1]", '{"a": 1}', '"\\ud800"', '"\\u0000/a"', "\x00", "\n", ",", '"', "<", "é"]


def damaged(text, chance):
    spans = [match.span() for match in re.finditer(r'"[^"]*"|[\w.]+|\[[^][]*\]|\{[^{}]*\}', text)]
    spans += [match.span() for match in re.finditer(r"[\d.]+", text)]
    start, end = chance.choice(spans or [(0, 0)])
    if chance.random() < 0.1:
        return text[:start]
    return text[:start] + chance.choice(TOKENS) + text[end:]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", samples.FORMATS)
def test_damage(tmp_path, name):
    folder, chance = tmp_path / "set", random.Random(0)
    picture(folder / "images/a.png")
    files = {f: c if isinstance(c, str) else json.dumps(c) for f, c in samples.export(name).items()}
    refused = 0
    for _ in range(ROUNDS):
        victim = chance.choice(list(files))
        for file, text in files.items():
            write(folder / file, damaged(text, chance) if file == victim else text)
        try:
            labels = read_labels(folder)
        except InputError:
            refused += 1
            continue
        for case in labels.cases:
            for findings in case.readings.values():
                assert np.all(findings.boxes[:, 2:] >= findings.boxes[:, :2])
                assert all(isinstance(name, str) for name in findings.names)
        write_labels(labels, tmp_path / "out.json")
    assert 0 < refused < ROUNDS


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
