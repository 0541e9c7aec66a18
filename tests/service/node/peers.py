"""The node's peers, on loopback: a destination that can be told to refuse, and a sender."""

import socket
import time

from pydicom import uid
from pynetdicom import AE, AllStoragePresentationContexts, evt

from cariesight.service.node.config import NodeConfig

LOOPBACK = "127.0.0.1"
CONFIG = """
port = 0
spool = "spool"
retry_seconds = 0.001
{}
[[senders]]
ae_title = "PACS"
address = "{}"
[destination]
ae_title = "PACS"
host = "127.0.0.1"
port = {}
"""


class Destination:
    """Its port is reserved from the start, but nothing answers there before `open`."""

    def __init__(self):
        self._reserved = socket.socket()
        self._reserved.bind((LOOPBACK, 0))
        self.port = self._reserved.getsockname()[1]
        self.offered, self.stored = [], []
        self.status = lambda dataset: 0
        self._entity = AE("PACS")

    def open(self, classes=None):
        self._reserved.close()
        for each in classes or [cx.abstract_syntax for cx in AllStoragePresentationContexts]:
            self._entity.add_supported_context(each)
        handlers = [(evt.EVT_C_STORE, self._store)]
        self._entity.start_server((LOOPBACK, self.port), False, evt_handlers=handlers)

    def close(self):
        self._reserved.close()
        self._entity.shutdown()

    def _store(self, event):
        dataset = event.dataset
        dataset.file_meta = event.file_meta
        self.offered.append(dataset)
        if not (status := self.status(dataset)):
            self.stored.append(dataset)
        return status


def config_for(folder, port, settings="", address=LOOPBACK):
    (folder / "node.toml").write_text(CONFIG.format(settings, address, port))
    return NodeConfig.read(folder / "node.toml")


def send(port, dataset, ae_title="PACS"):
    """The status, or None if the association is rejected."""
    entity = AE(ae_title)
    syntax = dataset.file_meta.get("TransferSyntaxUID", uid.ExplicitVRLittleEndian)
    entity.add_requested_context(dataset.SOPClassUID, syntax)
    association = entity.associate(LOOPBACK, port)
    if association.is_rejected:
        return None
    status = association.send_c_store(dataset).Status
    association.release()
    return status


def until(condition, step=lambda: time.sleep(0.05)):
    deadline = time.monotonic() + 300  # Only so that a failure ends.
    while not condition():
        assert time.monotonic() < deadline
        step()


def kept(spool, state="waiting"):
    return list((spool / state).iterdir())
