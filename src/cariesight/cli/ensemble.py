"""`cariesight ensemble`."""

from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.options import Classes, Images, Patients
from cariesight.cli.train import Test, announce


def command(
    models: Annotated[list[str], typer.Argument(help="Two or more detectors: folders or names.")],
    out: Annotated[Path, typer.Option(help="The folder that becomes the model.")],
    val: Annotated[Path | None, typer.Option(help="Labels to choose thresholds by.")] = None,
    test: Test = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
) -> None:
    """Join several detectors into one model."""
    announce(
        cariesight.ensemble(
            models, out, val=val, test=test, images=images, classes=classes, patients=patients
        )
    )
