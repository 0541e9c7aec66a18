"""`cariesight experiment`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say_tables


def command(
    file: Annotated[Path, typer.Argument(help="The experiment's TOML file.")],
    out: Annotated[Path, typer.Option(help="The folder for its runs and tables.")],
    arm: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Train only this arm (repeatable), and write no table."),
    ] = None,
) -> None:
    """Cross-validate recipes and settings. Run the same command again to resume."""
    done = cariesight.experiment(file, out, arms=arm or (), show_progress=sys.stderr.isatty())
    say_tables(done.tables.values())
    note("Run it without --arm for the tables." if arm else f"Report: {out / 'report.html'}")
