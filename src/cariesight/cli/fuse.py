"""`cariesight fuse`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson, Classes, Images, Patients, ReadersFromClasses
from cariesight.datasets.fusion_settings import DEFAULT_FUSION, Method


def command(
    labels: Annotated[
        list[Path], typer.Argument(help="One file for each reader, or one that names its readers.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="The fused labels; .json is COCO.")],
    min_votes: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Readers needed to keep a box; by default half of those who read the image. "
            "An image with fewer than N readers is left out.",
        ),
    ] = None,
    severity: Annotated[
        str,
        typer.Option(
            metavar="MILD,...,WORST",
            help="The order that decides ties. By default it is judged from the classes' names.",
            show_default=False,
        ),
    ] = "",
    method: Annotated[
        Method,
        typer.Option(help="Blend the boxes in a Gaussian mixture, or keep the best supported one."),
    ] = DEFAULT_FUSION.method,
    iou: Annotated[
        float, typer.Option(help="The overlap at which boxes mark one lesion.")
    ] = DEFAULT_FUSION.iou,
    p: Annotated[
        float, typer.Option(help="The share of the mixture that a box spans.")
    ] = DEFAULT_FUSION.p,
    keep_rejected: Annotated[
        bool,
        typer.Option("--keep-rejected", help="Fuse an image that only some readers rejected."),
    ] = False,
    report: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a report that draws the most disputed images."),
    ] = None,
    disputed: Annotated[
        int, typer.Option(metavar="N", min=0, help="How many images the report draws.")
    ] = 10,
    as_json: AsJson = False,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
    readers_from_classes: ReadersFromClasses = False,
) -> None:
    """Join several readers' boxes into one set of labels, and show how far they agree."""
    summary = cariesight.fuse(
        labels,
        out,
        min_votes=min_votes,
        severity=severity,
        method=method,
        iou=iou,
        p=p,
        keep_rejected=keep_rejected,
        report=report,
        disputed=disputed,
        images=images,
        classes=classes,
        patients=patients,
        readers_from_classes=readers_from_classes,
    ).summary
    if as_json:
        say(json.dumps(asdict(summary)))
    else:
        say_tables(summary.tables().values())
        say("\n".join(summary.sentences()))
        if summary.disputed:
            say(f"Most disputed: {', '.join(each.image for each in summary.disputed[:5])}")
    note(f"Labels: {out}")
    if report:
        note(f"Report: {report / 'fusion.html'}")
