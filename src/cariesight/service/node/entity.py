"""The node as pynetdicom sees it, for receiving and for sending."""

import logging
import warnings

from pynetdicom import AE

from cariesight.reports.dicom.envelope import IMPLEMENTATION_NAME, IMPLEMENTATION_UID


def application_entity(ae_title: str) -> AE:
    entity = AE(ae_title)
    entity.implementation_class_uid = IMPLEMENTATION_UID
    entity.implementation_version_name = IMPLEMENTATION_NAME
    entity.connection_timeout = 10
    entity.dimse_timeout = 60
    return entity


def silence_libraries() -> None:
    """For the whole process: at every level, their logs and warnings quote UIDs and names."""
    for library in ("pynetdicom", "pydicom", "highdicom"):
        logging.getLogger(library).setLevel(logging.CRITICAL + 1)
        warnings.filterwarnings("ignore", module=library)
