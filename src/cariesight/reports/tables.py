"""Tables for a paper: the same cells as text, HTML, CSV and LaTeX."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from cariesight.core.estimate import Estimate
from cariesight.core.files import write_atomically
from cariesight.reports.spreadsheet import write_csv

Cell: TypeAlias = str | int | float | Estimate | None

_UNDEFINED = "n/a"
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | dict.fromkeys(range(32), " ")
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


@dataclass(frozen=True, slots=True)
class Table:
    """In a page, `{% from "table.html" import show %}` and `{{ show(table) }}` draw it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    notes: Sequence[str] = ()
    """Sentences that belong under the table wherever it goes."""
    bold: frozenset[tuple[int, int]] = frozenset()
    """Cells, as row and column, that HTML and LaTeX stress."""
    bold_means: str = ""

    @property
    def footnote(self) -> str:
        """The notes, for formats that show bold."""
        return " ".join([*self.notes, self.bold_means if self.bold else ""]).strip()

    def text_rows(self) -> list[list[str]]:
        return [[" ".join(filter(None, self.cell_parts(c))) for c in row] for row in self.rows]

    @staticmethod
    def cell_parts(cell: Cell) -> tuple[str, str]:
        """The value as text, and its interval if it has one."""
        if not isinstance(cell, Estimate):
            return _text(cell), ""
        interval = "" if cell.low is None else f"[{_text(cell.low)}, {_text(cell.high)}]"
        return _text(cell.value), interval

    def latex(self) -> str:
        """A `table` environment, which needs the booktabs and adjustbox packages."""
        body = [
            [
                rf"\textbf{{{_escaped(text)}}}" if (row, column) in self.bold else _escaped(text)
                for column, text in enumerate(texts)
            ]
            for row, texts in enumerate(self.text_rows())
        ]
        header, *rows = (" & ".join(row) + r" \\" for row in [map(_escaped, self.header), *body])
        lines = [
            r"% \usepackage{booktabs,adjustbox}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_escaped(self.title)}. {_escaped(self.footnote)}}}",
            r"\begin{adjustbox}{max width=\linewidth}",
            rf"\begin{{tabular}}{{{'l' * len(self.header)}}}",
            r"\toprule",
            header,
            r"\midrule",
            *rows,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{adjustbox}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"

    def spreadsheet(self) -> tuple[list[str], list[list[Cell]]]:
        """Header and rows, unrounded, with each estimate spread over value, low and high."""
        spread = [
            any(isinstance(row[column], Estimate) for row in self.rows)
            for column in range(len(self.header))
        ]
        header = [
            name + suffix
            for name, wide in zip(self.header, spread, strict=True)
            for suffix in (("", " low", " high") if wide else ("",))
        ]
        rows = [
            [part for cell, wide in zip(row, spread, strict=True) for part in _spread(cell, wide)]
            for row in self.rows
        ]
        return header, rows


def write_table(table: Table, stem: Path) -> None:
    """Write `stem`.csv and `stem`.tex. The CSV has the notes in a last column of its first row."""
    header, rows = table.spreadsheet()
    if table.notes:
        header.append("Notes")
        rows = [[*row, None if n else " ".join(table.notes)] for n, row in enumerate(rows)]
    write_csv(stem.with_name(stem.name + ".csv"), header, rows)
    write_atomically(stem.with_name(stem.name + ".tex"), table.latex())


def _text(value: str | float | None) -> str:
    if isinstance(value, float):
        return f"{value:z.3f}"
    return _UNDEFINED if value is None else str(value)


def _spread(cell: Cell, wide: bool) -> tuple[Cell, ...]:
    if isinstance(cell, Estimate):
        return cell.value, cell.low, cell.high
    return (cell, None, None) if wide else (cell,)


def _escaped(text: str) -> str:
    # At the start of a row, these would be taken as arguments of the line break before it.
    return "{}" * text.lstrip().startswith(("[", "*")) + text.translate(_LATEX_ESCAPES)
