"""`cariesight study`."""

from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli import scoring
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson, Classes, Images, Patients, ReadersFromClasses
from cariesight.datasets.fusion_settings import FusionSettings, stated_order


def command(
    truth: Annotated[
        Path,
        typer.Argument(help="A consensus; or several readers, to score each against the others."),
    ],
    raters: Annotated[
        list[Path] | None,
        typer.Argument(help="Models' predictions (with scores) and readers' labels (without)."),
    ] = None,
    protocol: scoring.Protocol = "voc",
    iou: scoring.Iou = None,
    masks: scoring.Masks = False,
    threshold: Annotated[
        list[str] | None,
        typer.Option(metavar="T", help=f"{scoring.THRESHOLD_HELP} Once, or once for each model."),
    ] = None,
    bootstrap: scoring.Bootstrap = 1000,
    seed: scoring.Seed = 0,
    as_model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A rater without scores that is a model. Repeatable."),
    ] = None,
    leave_one_out: Annotated[
        bool,
        typer.Option("--leave-one-out", help="TRUTH is one reader among RATERS, not a consensus."),
    ] = False,
    min_votes: Annotated[
        int | None,
        typer.Option(metavar="N", help="Other readers needed to put a lesion in the reference."),
    ] = None,
    severity: Annotated[
        str | None,
        typer.Option(metavar="MILD,...,WORST", help="Settles the other readers' ties on a class."),
    ] = None,
    show: Annotated[
        list[str] | None,
        typer.Option(metavar="IMAGE", help="An image for the report to show. Repeatable."),
    ] = None,
    as_json: AsJson = False,
    out: scoring.Out = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
    readers_from_classes: ReadersFromClasses = False,
) -> None:
    """Compare models and readers: scores with intervals, and paired differences."""
    study = cariesight.study(
        truth,
        raters or (),
        protocol=protocol,
        iou=iou,
        masks=masks,
        threshold=[*threshold] if threshold else None,
        bootstrap=bootstrap,
        seed=seed,
        as_models=as_model or (),
        leave_one_out=leave_one_out,
        fusion=FusionSettings(min_votes=min_votes, severity=stated_order(severity or ())),
        readers_from_classes=readers_from_classes,
        images=images,
        classes=classes,
        patients=patients,
        show=show or (),
        out=out,
    )
    if as_json:
        say(study.to_json())
    else:
        from cariesight.reports.score_tables import study_tables

        tables = study_tables(study)
        say_tables(tables[name] for name in ("raters", "reader-rate", "differences"))
    if out:
        note(f"Report: {out / 'study.html'}")
