"""`cariesight demo`."""

from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note
from cariesight.cli.detect import show
from cariesight.cli.options import AsJson, ToothNotation


def command(
    out: Annotated[Path, typer.Option(help="Write the report here.")] = Path("cariesight-demo"),
    seed: Annotated[int, typer.Option(min=0, help="Draw another sample.")] = 0,
    as_json: AsJson = False,
    notation: ToothNotation = "fdi",
) -> None:
    """Analyse a drawn panoramic radiograph. Needs no data."""
    note("The sample is synthetic: drawn, not a patient. It says nothing about accuracy.")
    result = cariesight.demo(out, seed=seed, notation=notation)
    show([result], as_json=as_json, out=out, notation=notation)
