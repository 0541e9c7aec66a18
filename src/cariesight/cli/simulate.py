"""`cariesight simulate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import counting, note, say


def command(
    out: Annotated[Path, typer.Option(help="Write images/, readers/ and consensus.json here.")],
    images: Annotated[int, typer.Option(help="How many bitewings; a patient has two.")] = 200,
    readers: Annotated[int, typer.Option(help="How many readers label them.")] = 6,
    seed: Annotated[int, typer.Option(help="Draw another study.")] = 0,
) -> None:
    """Draw bitewings and simulate their readers, to try a study without data."""
    made = cariesight.simulate(
        out, images=images, readers=readers, seed=seed, progress=partial(counting, title="Drawing")
    )
    say(f"Images: {images} in {made.images}")
    say(f"Readers: {readers} in {next(iter(made.readers)).parent}")
    say(f"Consensus: {made.consensus_images} of the images, in {made.consensus}")
    note("All of it is synthetic. Accuracy measured on it says nothing about patients.")
