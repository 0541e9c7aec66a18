"""The options and the printing that `evaluate` and `study` share."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cariesight.cli.console import say, say_table

if TYPE_CHECKING:
    from cariesight.reports.tables import Table

THRESHOLD_HELP = (
    "The least score that counts for every figure but AP: 0.4, or caries=0.4,restoration=0.6, or "
    "a model (name, folder or card.json). Without it, all predictions count."
)

Protocol = Annotated[
    Literal["voc", "coco", "centre", "tooth"],
    typer.Option(help="How predictions are matched with truth."),
]
Iou = Annotated[
    float | None,
    typer.Option(help="The least overlap. By default 0.3 for voc, and 0.50:0.95 for coco."),
]
Masks = Annotated[bool, typer.Option("--masks", help="Compare outlines, not boxes.")]
Bootstrap = Annotated[
    int, typer.Option(metavar="N", help="Resamples for the 95% intervals; 0 gives none.")
]
Seed = Annotated[int, typer.Option(help="Seeds the resamples.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Write an HTML report, CSV and LaTeX tables, and plots."),
]


def say_tables(tables: Iterable["Table"]) -> None:
    """A note that several tables share is printed once."""
    said: set[str] = set()
    for table in tables:
        if table.rows:
            say(table.title)
            say_table(table.header, table.text_rows())
            say("".join(f"{note}\n" for note in table.notes if note not in said))
            said.update(table.notes)
