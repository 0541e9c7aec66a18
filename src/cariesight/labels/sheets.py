"""Tables as spreadsheets save them: any usual delimiter, title rows, decimal commas."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from cariesight.core.errors import InputError
from cariesight.labels.documents import read_text
from cariesight.labels.names import folded

Rows: TypeAlias = list[tuple[int, dict[str, str]]]
"""Each row's line in the file, and its cells that are not blank."""

IMAGE_HEADINGS = ("image", "filename", "imagename", "imagepath", "filepath", "file", "path")
PATIENT_HEADINGS = ("patient", "patientid", "subject", "subjectid")
_HEADER_WITHIN = 30  # Lines.
_MAX_CELL = 2**24  # An outline can be longer than the csv module's own limit.
_NOT_HEADING = r"\([^()]*\)|[\W_]"  # A unit in brackets, and punctuation.
_NUMBER_WITH = {
    mark: re.compile(
        rf"[+-]?(\d*|[1-9]\d{{0,2}}([{thousands}' \u2019]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, thousands in (".,", ",.")
}


@dataclass(frozen=True, slots=True)
class Sheet:
    columns: Collection[str]
    rows: Rows
    delimiter: str


def read_sheet(path: Path, headings: Mapping[str, Iterable[str]], needs: str) -> Sheet:
    """Read the columns that `headings` names, each under the first of its spellings found.

    Spellings are in lower case without punctuation. The header is the line with the most of
    them, which include the first column and another; `needs` describes it to the user.
    """
    text = read_text(path)
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL))
    start, delimiter, positions = _header(path, text, headings)
    if not positions:
        raise InputError(f"{path} has no header row with {needs}.")
    lines = io.StringIO(text, newline="")
    for _ in range(start):
        lines.readline()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = []
    try:
        header = next(reader)
        for cells in reader:
            line = start + reader.line_num
            if any(cell.strip() for cell in cells[len(header) :]):
                raise InputError(
                    f"{path}, line {line} has more cells than the header. "
                    f"A value that holds {delimiter!r} needs quotes."
                )
            given = {  # A leading apostrophe only tells a spreadsheet that text follows.
                column: cell
                for column, position in positions.items()
                if position < len(cells) and (cell := cells[position].strip().removeprefix("'"))
            }
            if given and cells != header:
                rows.append((line, given))
    except csv.Error as error:
        raise InputError(f"{path}, line {start + reader.line_num}: bad CSV ({error}).") from None
    return Sheet(positions.keys(), rows, delimiter)


def read_header(path: Path, headings: Mapping[str, Iterable[str]]) -> Collection[str]:
    """The columns that `read_sheet` would find, if any."""
    return _header(path, read_text(path), headings)[2].keys()


def _header(
    path: Path, text: str, headings: Mapping[str, Iterable[str]]
) -> tuple[int, str, dict[str, int]]:
    best: tuple[int, str, dict[str, int]] = 0, ",", {}
    for start, line in zip(range(_HEADER_WITHIN), io.StringIO(text, newline=""), strict=False):
        for delimiter in ",;\t|":
            cells = [re.sub(_NOT_HEADING, "", c.lower()) for c in line[:9999].split(delimiter)]
            found = {
                column: spelling
                for column, spellings in headings.items()
                if (spelling := next((each for each in spellings if each in cells), None))
            }
            if next(iter(headings)) in found and len(found) > max(len(best[2]), 1):
                if twice := [each for each in found.values() if cells.count(each) > 1]:
                    raise InputError(f"{path}, line {start + 1}: two columns are named {twice[0]}.")
                best = start, delimiter, {key: cells.index(name) for key, name in found.items()}
    return best


def number_parser(path: Path, sheet: Sheet, columns: Iterable[str]) -> Callable[[str], float]:
    """A parser for these columns, whose decimal mark is settled by all their cells together."""
    cells = [(line, row[c]) for c in columns for line, row in sheet.rows if c in row]
    marks = {".", ","}
    doubtful = None
    for line, cell in cells:
        if "," in cell or "." in cell:
            fitting = {mark for mark in ".," if _NUMBER_WITH[mark].fullmatch(_digits(cell))}
            if fitting and not marks & fitting:
                raise InputError(
                    f"{path}, line {line}: {cell} has another decimal mark than the numbers "
                    "before it. Use one throughout."
                )
            marks &= fitting or marks
            if "," in cell or sheet.delimiter == ";":
                doubtful = doubtful or (line, cell)
    if doubtful and len(marks) > 1:
        raise InputError(
            "{}, line {}: {} is ambiguous, as its mark may part decimals or thousands. Save "
            "numbers without a thousands separator, or with two decimals.".format(path, *doubtful)
        )
    mark = "." if "." in marks else ","

    def parse(cell: str) -> float:
        if cell.isdecimal() or (mark == "." and cell.replace(".", "", 1).isdecimal()):
            return float(cell)
        digits = _digits(cell)
        if not _NUMBER_WITH[mark].fullmatch(digits) or not any(map(str.isdecimal, digits)):
            raise ValueError(f"{cell!r} is not a number")
        value = float(re.sub(rf"[^\d{mark}eE+-]", "", digits).replace(",", "."))
        return value / 100 if cell.endswith("%") else value

    return parse


def _digits(cell: str) -> str:
    return folded(cell).replace("\u2212", "-").rstrip("% ")
