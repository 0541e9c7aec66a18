from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from cariesight.cli.app import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data (see docs/models.md)")
    return folder


@pytest.fixture(autouse=True)
def no_installed_models(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("CARIESIGHT_MODELS", str(tmp_path_factory.mktemp("models")))


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
