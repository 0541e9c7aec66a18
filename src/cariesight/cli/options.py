"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from cariesight.core.teeth import Notation

_PANEL = "Reading labels"

Images = Annotated[
    Path | None,
    typer.Option(
        "--images",
        metavar="DIR",
        help="The folder of the images, if they are not beside the labels.",
        rich_help_panel=_PANEL,
    ),
]
Classes = Annotated[
    str | None,
    typer.Option(
        "--classes",
        metavar="MAP",
        help="Merge, rename or drop classes: a preset (bitewing, panoramic-1 to panoramic-4), "
        "a TOML file, or rules such as 'decay=caries, crown=drop, unknown=drop-image'.",
        rich_help_panel=_PANEL,
    ),
]
Patients = Annotated[
    str | None,
    typer.Option(
        "--patients",
        metavar="CSV|PATTERN|dicom",
        help="Where patient ids come from: a table with the columns image and patient, a file-name "
        "pattern such as '{patient}_*', or the DICOM headers. They are stored as pseudonyms.",
        rich_help_panel=_PANEL,
    ),
]
ReadersFromClasses = Annotated[
    bool,
    typer.Option(
        "--readers-from-classes",
        help="Each class is really a reader, who saw every image and marked caries.",
        rich_help_panel=_PANEL,
    ),
]
ToothNotation = Annotated[
    Notation, typer.Option("--notation", help="How teeth are numbered. JSON is always FDI.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
