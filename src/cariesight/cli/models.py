"""`cariesight models`."""

import json
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import AsJson
from cariesight.reports.model_card import accuracy_table, card_summary

command = typer.Typer(help="Show the models in use and their cards; add or remove one.")


@command.callback(invoke_without_command=True)
def show(context: typer.Context, as_json: AsJson = False) -> None:
    if context.invoked_subcommand:
        return
    for bundle in cariesight.models():
        if as_json:
            say(json.dumps(bundle.card.model_dump(mode="json") | {"folder": str(bundle.folder)}))
        else:
            say(f"{card_summary(bundle.card)}\n  Folder: {bundle.folder}")
            say_tables([accuracy_table(bundle.card)])


@command.command()
def add(folder: Annotated[Path, typer.Argument(help="A folder that `train` wrote.")]) -> None:
    """Install a model. It takes over the role and kind of image that its card names."""
    bundle = cariesight.add_model(folder)
    note(f"Installed {bundle.card.id} in {bundle.folder}.")


@command.command()
def remove(name: Annotated[str, typer.Argument(help="The name of an added model.")]) -> None:
    """Delete an added model."""
    cariesight.remove_model(name)
    note(f"Removed {name}.")
