"""Tables for spreadsheets."""

import csv
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from cariesight.core.cells import as_text
from cariesight.core.files import replacing


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream rows into a file that appears whole. None is a blank cell, and no cell is a formula.

    The file is UTF-8 with a byte-order mark, without which Excel garbles accents.
    """
    with (
        replacing(path) as draft,
        draft.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file,
    ):
        csv.writer(file).writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row]
            for row in chain([header], rows)
        )
