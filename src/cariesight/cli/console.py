"""Printing: results to standard output, notes and progress to standard error."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from cariesight.core.gate import GateResult
    from cariesight.core.result import Result
    from cariesight.reports.tables import Table

T = TypeVar("T")
R = TypeVar("R", "Result", "GateResult")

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


class NoteHandler(logging.Handler):
    """Shows the workflows' log as notes, above a progress bar if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Aligned columns, never wrapped or cut, so that a pipe gets every digit."""
    lines = [header, *rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        say("  ".join(map(str.ljust, line, widths)).rstrip())


def say_tables(tables: Iterable["Table"]) -> None:
    """A note that several tables share is printed once."""
    said: set[str] = set()
    for table in tables:
        if table.rows:
            say(table.title)
            say_table(table.header, table.text_rows())
            say("".join(f"{note}\n" for note in table.notes if note not in said))
            said.update(table.notes)


def say_results(
    results: Iterable[R],
    *,
    as_json: bool,
    describe: Callable[[R], str],
    outcome: Callable[[R], str],
    outcomes: Sequence[str],
) -> int:
    """Print results as they come, then how many had each outcome. Return how many were unreadable.

    `outcome` gives one of `outcomes`, or else "unreadable".
    """
    counts = Counter(dict.fromkeys([*outcomes, "unreadable"], 0))
    on_terminal = sys.stdout.isatty()
    # On a terminal the results themselves show the progress.
    for result in results if on_terminal else counting(results, "Images"):
        counts[outcome(result)] += 1
        say(result.to_json() if as_json else describe(result))
        if outcome(result) == "unreadable" and (as_json or not on_terminal):
            note(f"{result.image}: {result.reason}")
    if counts.total() > 1 and not as_json:
        say(f"\n{counts.total()} images: {', '.join(f'{n} {word}' for word, n in counts.items())}.")
    return counts["unreadable"]


def counting(items: Iterable[T], title: str) -> Iterator[T]:
    """The items, with a running count on standard error if that is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = SpinnerColumn(), "{task.description}: {task.completed:.0f}", TimeElapsedColumn()
    with Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as bar:
        yield from bar.track(items, description=title)
