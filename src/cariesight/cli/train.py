"""`cariesight train`."""

import sys
import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

import cariesight
from cariesight.cli.console import note, say, say_tables
from cariesight.cli.options import Classes, Images, Patients
from cariesight.core.errors import UsageError
from cariesight.reports.model_card import accuracy_table, card_summary
from cariesight.runtime.bundle import Bundle
from cariesight.training.processes import Team

Test = Annotated[Path | None, typer.Option(help="Labels to report on, and nothing else.")]


def command(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe, such as default, or a file.")],
    data: Annotated[Path, typer.Option(help="Labels, or a folder that `split` wrote.")],
    out: Annotated[Path, typer.Option(help="The run's folder, which becomes the model.")],
    val: Annotated[
        Path | None, typer.Option(help="Labels to choose weights and thresholds by.")
    ] = None,
    test: Test = None,
    minutes: Annotated[float | None, typer.Option(help="The time budget.")] = None,
    changes: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change a key of the recipe. Repeatable."),
    ] = None,
    credit: Annotated[
        list[str] | None, typer.Option(help="Whom the data is owed to, for the card. Repeatable.")
    ] = None,
    images: Images = None,
    classes: Classes = None,
    patients: Patients = None,
) -> None:
    """Train a model. Run the same command again to resume."""
    bundle = cariesight.train(
        recipe,
        data,
        out,
        val=val,
        test=test,
        minutes=minutes,
        settings=dict(map(_setting, changes or [])),
        credits=credit or (),
        images=images,
        classes=classes,
        patients=patients,
        show_progress=sys.stderr.isatty(),
    )
    if Team.here().leads:
        announce(bundle)


def announce(bundle: Bundle) -> None:
    say(card_summary(bundle.card))
    say_tables([accuracy_table(bundle.card)])
    note(f"Use it with: cariesight detect IMAGES --model {bundle.folder}")


def _setting(change: str) -> tuple[str, Any]:
    key, equals, value = change.partition("=")
    if not equals:
        raise UsageError(f"--set takes KEY=VALUE, not {change!r}.")
    # Lists need TOML's syntax; the recipe reads numbers, truth values and words from plain text.
    try:
        return key, tomllib.loads(f"list = {value}")["list"] if value.startswith("[") else value
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"--set {key} is not a list such as [8, 16].") from error
