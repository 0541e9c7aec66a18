import pytest

import cariesight


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """24 drawn bitewings of 12 patients, with one reader's labels in labels.json."""
    folder = tmp_path_factory.mktemp("study")
    (reader,) = cariesight.simulate(folder, images=24, readers=1).readers
    reader.rename(folder / "readers" / "labels.json")
    return folder


@pytest.fixture(scope="session")
def labels(study):
    return study / "readers" / "labels.json"


@pytest.fixture(scope="session")
def tiny():
    """Settings that train in a moment and download nothing."""
    return {"pretrained": False, "steps": 8, "batch": 2, "span": 128, "patch": 64, "validations": 4}
