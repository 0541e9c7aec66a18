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
) -> None:
    """Cross-validate recipes and settings. Run the same command again to resume."""
    done = cariesight.experiment(file, out, show_progress=sys.stderr.isatty())
    say_tables(done.tables.values())
    note(f"Report: {out / 'report.html'}")
