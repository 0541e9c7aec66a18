"""The options that `evaluate` and `study` share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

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
