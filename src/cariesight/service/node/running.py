"""`cariesight.node`, which can be imported without the `serve` extra."""

import os
from pathlib import Path

from cariesight.workflows.extras import require_dicom_extra


def node(config: str | os.PathLike[str]) -> None:
    """Take images from a PACS and send back DICOM results, until interrupted.

    `config` is a TOML file that names the spool, the senders and the destination.
    """
    require_dicom_extra()
    from cariesight.service.node.config import NodeConfig
    from cariesight.service.node.node import Node

    with Node(NodeConfig.read(Path(config))) as running:
        running.run()
