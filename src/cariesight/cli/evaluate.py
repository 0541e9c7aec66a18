"""`cariesight evaluate`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import cariesight
from cariesight.cli import scoring
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson, Classes, Images, Patients
from cariesight.core.errors import UsageError


def command(
    truth: Annotated[Path, typer.Argument(help="The true labels, in any format.")],
    predictions: Annotated[
        Path,
        typer.Argument(
            help="A COCO results list, `detect --json` or `gate --json`, or any labels."
        ),
    ],
    protocol: Annotated[
        Literal["voc", "coco", "centre", "tooth", "gate", "region", "numbering"],
        typer.Option(
            help="Match lesions by voc, coco or centre; count teeth; or score a gate, the region "
            "of the teeth, or their numbering."
        ),
    ] = "voc",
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
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=GLOB,GLOB", help="For a gate: images to score separately too."),
    ] = None,
    margin: Annotated[
        float | None,
        typer.Option(metavar="M", help="For regions: how many hold every box with this margin."),
    ] = None,
    as_json: AsJson = False,
    out: scoring.Out = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
) -> None:
    """Score predictions against the truth: AP, F1, FNR and more, with intervals."""
    options: dict[str, Any] = {
        "protocol": protocol,
        "iou": iou,
        "masks": masks,
        "threshold": threshold,
        "bootstrap": bootstrap,
        "seed": seed,
        "as_model": as_model,
        "groups": _groups(group or []),
        "margin": margin,
        "images": images,
        "classes": classes,
        "patients": patients,
        "out": out,
    }
    from cariesight.reports.score_pooled import report_name, tables_of

    evaluation = cariesight.evaluate(truth, predictions, **options)
    if as_json:
        say(evaluation.to_json())
    else:
        say_tables(tables_of(evaluation).values())
    if out:
        note(f"Report: {out / report_name(evaluation)}.html")


def _groups(rules: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for rule in rules:
        name, _, patterns = map(str.strip, rule.partition("="))
        if not name or not patterns:
            raise UsageError(f"--group takes NAME=GLOB,GLOB, not {rule!r}.")
        groups.setdefault(name, []).extend(map(str.strip, patterns.split(",")))
    return groups
