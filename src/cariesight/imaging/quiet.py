"""Silence for decoders, whose warnings quote header values and so can name a patient.

`warnings.catch_warnings` is not safe among threads, and a plain filter would silence the host
program's own use of these libraries. This filter matches only in a thread that is reading.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_reading = ContextVar("reading", default=False)


class _MatchesWhileReading(type):
    def __subclasscheck__(cls, subclass: type) -> bool:
        return _reading.get()


class _DecoderWarning(Warning, metaclass=_MatchesWhileReading):
    pass


def unless_reading(_record: object) -> bool:
    """The same rule as a filter for a library's logger."""
    return not _reading.get()


@contextmanager
def quietly() -> Iterator[None]:
    # The first matching filter wins, and the host may have added its own since the last call.
    if not warnings.filters or warnings.filters[0][2] is not _DecoderWarning:
        warnings.simplefilter("ignore", _DecoderWarning)
    token = _reading.set(True)
    try:
        yield
    finally:
        _reading.reset(token)
