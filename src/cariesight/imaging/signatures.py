"""Recognising DICOM from a file's first bytes, without importing pydicom."""

import struct

HEAD_LENGTH = 132
_PREAMBLE_LENGTH = 128


def is_dicom(head: bytes) -> bool:
    """Whether the bytes hold the DICM prefix or, as older exports do, start with an element."""
    if head[_PREAMBLE_LENGTH:HEAD_LENGTH] == b"DICM":
        return True
    if len(head) < HEAD_LENGTH:
        return False
    # Elements are sorted, so the first is an early one of the file meta or identifying group.
    group, element, implicit_length = struct.unpack_from("<HHI", head)
    has_explicit_type = head[4:6] in (b"UL", b"OB", b"UI", b"CS", b"DA", b"TM")
    return group in (2, 8) and element <= 0x20 and (has_explicit_type or implicit_length < 256)
