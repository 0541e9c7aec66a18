"""`cariesight node`."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

import cariesight

Config = Annotated[Path, typer.Argument(help="A TOML file: spool, senders and destination.")]


def command(config: Config) -> None:
    """Take images from a PACS, and send back DICOM results."""
    timed = logging.StreamHandler()
    timed.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("cariesight").handlers = [timed]
    # A service manager's request to stop is then as orderly as Ctrl+C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        cariesight.node(config)
