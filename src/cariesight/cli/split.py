"""`cariesight split`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson, Classes, Images, Patients, ReadersFromClasses


def command(
    labels: Annotated[Path, typer.Argument(help="A label file or folder, in any format.")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Write train.json, val.json and test.json here.")
    ],
    folds: Annotated[
        int | None,
        typer.Option(metavar="K", help="Cross-validate: write fold-1 to fold-K, each with three."),
    ] = None,
    val: Annotated[
        float | None, typer.Option(help="The share for validation.", show_default="0.15")
    ] = None,
    test: Annotated[
        float | None, typer.Option(help="The share for the test.", show_default="0.15")
    ] = None,
    consensus: Annotated[
        Path | None,
        typer.Option(metavar="LABELS", help="Keep this set's images, patients and copies out."),
    ] = None,
    seed: Annotated[int, typer.Option(help="Draw another split.")] = 0,
    as_json: AsJson = False,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
    readers_from_classes: ReadersFromClasses = False,
) -> None:
    """Split by patient, with near copies together and each class in proportion."""
    summary = cariesight.split(
        labels,
        out,
        folds=folds,
        val=val,
        test=test,
        seed=seed,
        consensus=consensus,
        images=images,
        classes=classes,
        patients=patients,
        readers_from_classes=readers_from_classes,
    ).summary
    if as_json:
        say(json.dumps(asdict(summary)))
    else:
        say_tables(summary.tables().values())
    note(f"Labels: {out}")
