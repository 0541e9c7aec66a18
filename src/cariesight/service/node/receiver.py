"""The listening side: who may send what, and the status that each object gets."""

import hashlib
import logging
from collections.abc import Callable

from pydicom import Dataset, uid
from pynetdicom import evt
from pynetdicom.association import Association
from pynetdicom.events import Event
from pynetdicom.sop_class import Verification  # type: ignore[attr-defined]
from pynetdicom.transport import ThreadedAssociationServer

from cariesight.core.errors import InputError, UsageError
from cariesight.imaging.dicom.files import is_own_result
from cariesight.imaging.reading import read_dicom
from cariesight.reports.dicom.analysis import identity_of
from cariesight.service.node.config import MEGABYTE, NodeConfig
from cariesight.service.node.entity import application_entity
from cariesight.service.node.spool import SpoolFullError

_log = logging.getLogger(__name__)

IMAGE_CLASSES = (
    uid.DigitalIntraOralXRayImageStorageForPresentation,
    uid.DigitalIntraOralXRayImageStorageForProcessing,
    uid.DigitalXRayImageStorageForPresentation,
    uid.DigitalXRayImageStorageForProcessing,
    uid.ComputedRadiographyImageStorage,
    uid.SecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
    uid.MultiFrameTrueColorSecondaryCaptureImageStorage,
    uid.VLPhotographicImageStorage,
)
# Taken and dropped, since a refusal would jam a PACS that forwards our own results to us.
_OTHER_CLASSES = (
    uid.ComprehensiveSRStorage,
    uid.GrayscaleSoftcopyPresentationStateStorage,
    uid.ColorSoftcopyPresentationStateStorage,
)
# In order of preference, so that a sender who offers a choice is never asked to lose detail.
SYNTAXES = (
    *(uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian, uid.ExplicitVRBigEndian),
    *(uid.DeflatedExplicitVRLittleEndian, uid.RLELossless, uid.JPEGLSLossless),
    *(uid.JPEGLosslessSV1, uid.JPEGLossless, uid.JPEG2000Lossless, uid.JPEGLSNearLossless),
    *(uid.JPEG2000, uid.JPEGExtended12Bit, uid.JPEGBaseline8Bit),
)

_SUCCESS = 0x0000
_NOT_AUTHORISED = 0x0124
_OUT_OF_RESOURCES = 0xA700
_DOES_NOT_MATCH_CLASS = 0xA900
_CANNOT_UNDERSTAND = 0xC000
_TOO_LARGE = 0xC001  # Not "out of resources", which asks the sender to try again.


class Receiver:
    """`keep(digest, content)` must not return before the image is safe."""

    def __init__(self, config: NodeConfig, keep: Callable[[str, bytes], None]) -> None:
        self._config = config
        self._keep = keep
        self._most_bytes = round(config.max_object_mb * MEGABYTE)

    def listen(self) -> ThreadedAssociationServer:
        config = self._config
        entity = application_entity(config.ae_title)
        entity.add_supported_context(Verification)
        for sop_class in (*IMAGE_CLASSES, *_OTHER_CLASSES):
            entity.add_supported_context(sop_class, list(SYNTAXES))
        handlers: list[evt.EventHandlerType] = [
            (evt.EVT_REQUESTED, self._turn_away_strangers),
            (evt.EVT_PDU_RECV, self._drop_excess),
            (evt.EVT_C_STORE, self._store),
        ]
        try:
            server = entity.start_server((config.host, config.port), False, evt_handlers=handlers)
        except OSError as error:
            raise UsageError(
                f"Cannot listen on {config.host} port {config.port} ({error.strerror})."
            ) from error
        assert server
        return server

    def _is_sender(self, association: Association) -> bool:
        return self._config.admits(*_peer(association))

    def _turn_away_strangers(self, event: Event) -> None:
        """Anyone may ask for an echo alone."""
        association = event.assoc
        asked = {context.abstract_syntax for context in association.requestor.requested_contexts}
        if asked != {Verification} and not self._is_sender(association):
            _log.warning("Turned away %r at %s, which is not a sender.", *_peer(association))
            association.acse.send_reject(1, 1, 3)  # For good: calling AE title not recognised.
            association.kill()

    def _drop_excess(self, event: Event) -> None:
        """pynetdicom gathers an object in memory. Past the limit, keep only the proof of that."""
        message = event.assoc.dimse.message
        most = self._most_bytes if message and self._is_sender(event.assoc) else 0
        if message and message.data_set and message.data_set.tell() > most:
            message.data_set.truncate(message.data_set.seek(most + 1))

    def _store(self, event: Event) -> Dataset | int:
        if not self._is_sender(event.assoc):
            return _refusal(_NOT_AUTHORISED, "Not a configured sender")
        if len(event.encoded_dataset(include_meta=False)) > self._most_bytes:
            return _refusal(_TOO_LARGE, f"Over the limit of {self._config.max_object_mb:g} MB")
        if event.context.abstract_syntax in _OTHER_CLASSES:
            return _SUCCESS
        content = event.encoded_dataset()
        try:
            dataset = read_dicom(content, with_pixels=True)
            assert dataset is not None
            if is_own_result(dataset):
                return _SUCCESS
            digest = _digest(dataset)
        except Exception:  # pydicom fails in every way on a damaged header.
            return _refusal(_CANNOT_UNDERSTAND, "The data set is damaged")
        if digest is None:
            return _refusal(_DOES_NOT_MATCH_CLASS, "No image, or no study, series or instance UID")
        try:
            self._keep(digest, content)
        except SpoolFullError:
            return _refusal(_OUT_OF_RESOURCES, "The spool is full")
        except OSError as error:
            return _refusal(_OUT_OF_RESOURCES, f"Cannot write to the spool ({error.errno})")
        return _SUCCESS


def _digest(dataset: Dataset) -> str | None:
    """The same whatever fields a PACS adds to an image. None if no result could refer to it."""
    try:
        digest = hashlib.sha256(identity_of(dataset).encode())
    except InputError:
        return None
    # Some devices use one UID twice, and a PACS may correct a mirrored or inverted image in place.
    for keyword in ("PatientOrientation", "PhotometricInterpretation"):
        digest.update(str(dataset.get(keyword) or "").encode())
    digest.update(dataset.get("PixelData") or b"")
    return digest.hexdigest()


def _peer(association: Association) -> tuple[str, str]:
    requestor = association.requestor
    assert requestor.primitive
    return requestor.primitive.calling_ae_title.strip(), requestor.address


def _refusal(status: int, cause: str) -> Dataset:
    _log.warning("Refused an object with status %04X. %s.", status, cause)
    answer = Dataset()
    answer.Status, answer.ErrorComment = status, cause
    return answer
