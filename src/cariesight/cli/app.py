"""The `cariesight` command: its subcommands, and errors turned into exit statuses."""

import gc
import io
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import NoteHandler, note
from cariesight.core.errors import CariesightError, UsageError

# Each is a module of this package with a function, or a group of commands, named `command`.
_PANELS = {
    "Find caries": ("detect", "gate", "serve", "node", "demo", "models"),
    "Prepare labels": ("audit", "convert", "fuse", "split", "simulate"),
    "Train and compare": ("train", "recipes", "ensemble", "evaluate", "study", "experiment"),
}


def _show_version(wanted: bool) -> None:
    if wanted:
        print(cariesight.__version__)
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Print the version.")
    ] = False,
) -> None:
    """Find dental caries in radiographs and photos. Research software, not a medical device."""


def build_app(first_argument: str | None = None) -> typer.Typer:
    """The application. Where the first argument names a command, no other is imported."""
    app = typer.Typer(
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    panels = {name: panel for panel, names in _PANELS.items() for name in names}
    for name in [first_argument] if first_argument in panels else panels:
        command = import_module(f"cariesight.cli.{name}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=panels[name])
        else:
            app.command(name, rich_help_panel=panels[name])(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Imports and label files make many objects and few cycles, so collecting often is waste.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        # A legacy Windows console cannot show every file name.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("cariesight")
    log.handlers = [NoteHandler()]
    log.setLevel(logging.INFO)
    first_argument = next(iter(sys.argv[1:] if arguments is None else arguments), None)
    try:
        build_app(first_argument)(arguments, prog_name="cariesight")
    except (CariesightError, OSError) as error:
        note(f"Error: {error}")
        sys.exit(2 if isinstance(error, UsageError) else 1)
