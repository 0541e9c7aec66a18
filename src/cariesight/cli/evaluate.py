"""`cariesight evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli import scoring
from cariesight.cli.console import note, say
from cariesight.cli.options import AsJson, Classes, Images, Patients


def command(
    truth: Annotated[Path, typer.Argument(help="The true labels, in any format.")],
    predictions: Annotated[
        Path,
        typer.Argument(help="A COCO results list, the output of `detect --json`, or any labels."),
    ],
    protocol: scoring.Protocol = "voc",
    iou: scoring.Iou = None,
    masks: scoring.Masks = False,
    threshold: Annotated[str | None, typer.Option(metavar="T", help=scoring.THRESHOLD_HELP)] = None,
    bootstrap: scoring.Bootstrap = 1000,
    seed: scoring.Seed = 0,
    as_model: Annotated[
        bool,
        typer.Option(
            "--as-model",
            help="The boxes have no scores but are a model's: images that it lacks count too.",
        ),
    ] = False,
    as_json: AsJson = False,
    out: scoring.Out = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
) -> None:
    """Score predictions against the truth: AP, F1, FNR and more, with intervals."""
    evaluation = cariesight.evaluate(
        truth,
        predictions,
        protocol=protocol,
        iou=iou,
        masks=masks,
        threshold=threshold,
        bootstrap=bootstrap,
        seed=seed,
        as_model=as_model,
        images=images,
        classes=classes,
        patients=patients,
        out=out,
    )
    if as_json:
        say(evaluation.to_json())
    else:
        from cariesight.reports.score_tables import evaluation_tables

        scoring.say_tables(evaluation_tables(evaluation).values())
    if out:
        note(f"Report: {out / 'evaluation.html'}")
