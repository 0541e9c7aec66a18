"""The sending side: result files to the destination, and what became of each."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from pathlib import Path

from pydicom import dcmread, uid
from pynetdicom import build_context
from pynetdicom.status import code_to_category

from cariesight.service.node.config import NodeConfig
from cariesight.service.node.entity import application_entity

_RESULT_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.ColorSoftcopyPresentationStateStorage,
    uid.SecondaryCaptureImageStorage,
)
_SYNTAXES = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)
_HAS_IT_ALREADY = 0x0111


class Outcome(Enum):
    STORED = auto()
    UNSUPPORTED = auto()
    """The destination takes no object of this class."""
    BUSY = auto()
    """Out of resources, or no answer."""
    REFUSED = auto()


class UnreachableError(Exception):
    """The destination takes nothing at present. The message says why."""


def deliver(files: Sequence[Path], config: NodeConfig) -> Iterator[tuple[Path, Outcome, str]]:
    """Yield each file, as soon as it is answered, with its outcome and words for the log."""
    destination = config.destination
    contexts = [build_context(sop_class, list(_SYNTAXES)) for sop_class in _RESULT_CLASSES]
    try:
        association = application_entity(config.ae_title).associate(
            destination.host, destination.port, contexts, destination.ae_title
        )
    except (OSError, ValueError):
        raise UnreachableError("cannot be found") from None
    if association.is_rejected:
        raise UnreachableError("rejects this node; check the AE titles on both sides")
    if not association.is_established:
        takes_nothing = association.rejected_contexts and not association.accepted_contexts
        raise UnreachableError("takes no kind of result" if takes_nothing else "does not answer")
    accepted = {context.abstract_syntax for context in association.accepted_contexts}
    try:
        for file in files:
            dataset = dcmread(file)
            if dataset.SOPClassUID not in accepted:
                yield file, Outcome.UNSUPPORTED, f"it takes no {dataset.SOPClassUID.name}"
                continue
            is_open = association.is_established
            status = association.send_c_store(dataset).get("Status") if is_open else None
            yield file, _outcome(status), "no answer" if status is None else f"status {status:04X}"
    finally:
        association.release()


def _outcome(status: int | None) -> Outcome:
    if status is None or status >> 8 == 0xA7:
        return Outcome.BUSY
    if status == _HAS_IT_ALREADY or code_to_category(status) in ("Success", "Warning"):
        return Outcome.STORED
    return Outcome.REFUSED
