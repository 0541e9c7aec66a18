"""Plots in the house style, on matplotlib's object API: no window, no global state."""

import io
import warnings
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.text import Text

from cariesight.core.files import write_atomically
from cariesight.reports.pages import data_uri

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
_DOTS_PER_INCH = 150


def new_figure(
    columns: int = 1, rows: int = 1, *, panel: tuple[float, float] = (4.2, 3.2)
) -> Figure:
    """A grid of panels, each `panel` inches wide and high. Draw on `figure.axes`, row by row."""
    figure = Figure((panel[0] * columns, panel[1] * rows), layout="constrained")
    for axes in figure.subplots(rows, columns, squeeze=False).flat:
        axes.set_prop_cycle(color=COLOURS)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e6e6", linewidth=0.6)
        axes.set_axisbelow(True)
        axes.tick_params(labelsize=9)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    """Write the format that the suffix names: .png, .svg or .pdf."""
    write_atomically(path, _render(figure, path.suffix[1:]))


def figure_uri(figure: Figure) -> str:
    """The figure as a PNG for an `<img src>`."""
    return data_uri(_render(figure, "png"))


def _render(figure: Figure, file_format: str) -> bytes:
    for text in figure.findobj(Text):
        # A class named "$x$" is a name, not a formula.
        text.set_parse_math(False)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The table beside a plot shows the names that its font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(buffer, format=file_format, dpi=_DOTS_PER_INCH)
    return buffer.getvalue()
