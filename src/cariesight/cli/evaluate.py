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
        Literal["voc", "coco", "centre", "tooth", "gate"],
        typer.Option(help="Match lesions by voc, coco or centre; count teeth; or score a gate."),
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
    as_json: AsJson = False,
    out: scoring.Out = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
) -> None:
    """Score predictions against the truth: AP, F1, FNR and more, with intervals."""
    options: dict[str, Any] = {
        "iou": iou,
        "masks": masks,
        "threshold": threshold,
        "bootstrap": bootstrap,
        "seed": seed,
        "as_model": as_model,
        "groups": _groups(group or []),
        "images": images,
        "classes": classes,
        "patients": patients,
        "out": out,
    }
    if protocol == "gate":
        from cariesight.reports.score_gates import gate_tables

        gate = cariesight.evaluate(truth, predictions, protocol=protocol, **options)
        tables = gate_tables({gate.name: gate.scores}, gate.unit, gate.resamples)
        to_json, page = gate.to_json, "gate-evaluation.html"
    else:
        from cariesight.reports.score_tables import evaluation_tables

        evaluation = cariesight.evaluate(truth, predictions, protocol=protocol, **options)
        tables, to_json, page = evaluation_tables(evaluation), evaluation.to_json, "evaluation.html"
    if as_json:
        say(to_json())
    else:
        say_tables(tables.values())
    if out:
        note(f"Report: {out / page}")


def _groups(rules: list[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for rule in rules:
        name, _, patterns = map(str.strip, rule.partition("="))
        if not name or not patterns:
            raise UsageError(f"--group takes NAME=GLOB,GLOB, not {rule!r}.")
        groups.setdefault(name, []).extend(map(str.strip, patterns.split(",")))
    return groups
