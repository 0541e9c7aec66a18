"""The tutorial's own commands, on fewer images and with a shorter training."""

import re
import shlex
from pathlib import Path

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"
SMALLER = {
    "--images 200": "--images 40",
    "--minutes 1.5": "--set steps=30 --set batch=4 --set pretrained=false --set validations=1",
}


def test_the_tutorial_runs_as_written(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = TUTORIAL.read_text(encoding="utf-8")
    for full, small in SMALLER.items():
        assert full in text
        text = text.replace(full, small)
    commands = re.findall(r"^cariesight (.+)$", text, re.MULTILINE)
    for command in commands:
        outcome = cli(*shlex.split(command))
        assert outcome.status == 0, f"{command}\n{outcome.err}"

    assert commands[-1].startswith("study")
    assert all(f"reader-{number}" in outcome.out for number in range(1, 7))
    assert all(Path(named).exists() for named in re.findall(r"`(study/\S+)`", text))
