"""`cariesight node`."""

import logging
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from cariesight.workflows.extras import require_dicom_extra

Config = Annotated[Path, typer.Argument(help="A TOML file: spool, senders and destination.")]


def command(config: Config) -> None:
    """Take images from a PACS, and send back DICOM results."""
    require_dicom_extra()
    from cariesight.service.node.config import NodeConfig
    from cariesight.service.node.node import Node

    timed = logging.StreamHandler()
    timed.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger("cariesight").handlers = [timed]
    with suppress(KeyboardInterrupt), Node(NodeConfig.read(config)) as node:
        # A service manager's request to stop is then as orderly as Ctrl+C.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        node.run()
