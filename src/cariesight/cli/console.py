"""Printing: results to standard output, notes and progress to standard error."""

import sys
from collections.abc import Iterable, Sequence

_CONTROL_CHARACTERS = {
    code: f"\\x{code:02x}" for code in (*range(10), *range(11, 32), *range(127, 160))
}


def plain(text: str) -> str:
    """Text that cannot steer the terminal, whatever a file or class was named."""
    return text.translate(_CONTROL_CHARACTERS)


def say(text: str) -> None:
    print(plain(text), flush=True)


def note(text: str) -> None:
    print(plain(text), file=sys.stderr)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, never wrapped or cut, so that a pipe gets every digit."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())
