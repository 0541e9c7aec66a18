"""A command that is killed leaves only whole files, and running it again makes all well."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.labels.writing import write_labels
from tests.imaging.dicoms import written
from tests.reports.dicom.sources import source_of

# Ends as a kill does, with no clean-up, on the way to a file whose name has the given ending.
KILLED = """
import os, sys
def kill(event, arguments):
    if event in ("os.rename", "os.remove") and os.path.exists(arguments[0]):
        if str(arguments[event == "os.rename"]).endswith(sys.argv[1]):
            os._exit(9)
sys.addaudithook(kill)
from cariesight.cli.app import main
main(sys.argv[2:])
"""


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("ending", ["probe", ".jpg", ".json", "summary.csv"])
def test_detect_after_a_kill_gives_what_an_unbroken_run_does(ending, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    Path("a.dcm").write_bytes(written(source_of()))
    command, out = ["detect", "a.dcm", "--out", "out"], Path("unbroken")
    assert cli(*command[:-1], out).status == 0
    unbroken = {Path("out", *path.parts[1:]): content for path, content in contents(out).items()}

    # Its DICOM objects must not outlive the record that would have named them.
    options = ["--dicom"] if ending == ".json" else []
    killed = subprocess.run([sys.executable, "-c", KILLED, ending, *command, *options])
    assert killed.returncode == 9
    left = contents(Path("out"))
    assert all(left[path] == unbroken[path] for path in left.keys() & unbroken.keys())
    assert left.keys() - unbroken.keys()

    assert cli(*command).status == 0
    again = contents(Path("out"))
    again.pop(Path("out/dicom/.cariesight-results"), None)
    assert again == unbroken


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("simulate --out out --images 2 --readers 1", "consensus.json"),
        ("convert labels.json --out out", "labels"),
        ("split labels.json --out out", "test.json"),
    ],
)
def test_a_kill_leaves_no_data_set_that_seems_whole(command, ending, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    marked = Findings(np.array([[1.0, 2, 30, 40]]), np.zeros(1, int), ("caries",))
    cases = (Case(f"{number}.png", {"a": marked}, size=(64, 64)) for number in range(20))
    write_labels(LabelSet(("caries",), tuple(cases)), Path("labels.json"))
    assert cli(*command.replace(" out", " unbroken").split()).status == 0
    Path("unbroken").rename("out")
    unbroken = contents(Path("out"))
    shutil.rmtree("out")

    assert subprocess.run([sys.executable, "-c", KILLED, ending, *command.split()]).returncode == 9
    assert not any(Path("out", name).exists() for name in ("images", "data.yaml", "train.json"))
    assert cli(*command.split()).status == 0
    assert contents(Path("out")) == unbroken
