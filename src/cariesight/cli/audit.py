"""`cariesight audit`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson, Classes, Images, Patients, ReadersFromClasses

_LINES_SHOWN = 30


def command(
    labels: Annotated[
        list[Path], typer.Argument(help="A label file or folder, or several splits or readers.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a report with plots and a contact sheet."),
    ] = None,
    as_json: AsJson = False,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
    readers_from_classes: ReadersFromClasses = False,
) -> None:
    """Show what is in a data set and what is wrong with it: broken entries, copies, leaks."""
    audit = cariesight.audit(
        labels,
        out,
        images=images,
        classes=classes,
        patients=patients,
        readers_from_classes=readers_from_classes,
    )
    if as_json:
        say(json.dumps(asdict(audit)))
    else:
        say_tables(audit.tables().values())
        _say_list("Problems", [str(problem) for problem in audit.problems])
        _say_list("Near copies", [", ".join(group) for group in audit.copies])
        _say_list("Leaks between splits", [str(leak) for leak in audit.leaks])
        say("\n".join([audit.verdict, *audit.unchecked]))
    if out:
        note(f"Report: {out / 'audit.html'}")


def _say_list(title: str, lines: list[str]) -> None:
    if rest := len(lines[_LINES_SHOWN:]):
        lines = [*lines[:_LINES_SHOWN], f"and {rest:,} more; --json lists all."]
    if lines:
        say("\n  ".join([title, *lines]) + "\n")
