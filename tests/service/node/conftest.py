import logging
from contextlib import closing

import pytest

from tests.service.node.peers import Destination


@pytest.fixture
def destination():
    with closing(Destination()) as peer:
        yield peer


@pytest.fixture(autouse=True)
def library_logs_restored():
    """A node silences them for its whole process."""
    yield
    for library in ("pynetdicom", "pydicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.NOTSET)
