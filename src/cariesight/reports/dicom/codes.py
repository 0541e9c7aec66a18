"""Coded concepts for findings and teeth."""

import re

from pydicom.sr.coding import Code

from cariesight.core.teeth import TOOTH_NAMES

PRIVATE_SCHEME = "99CARIESIGHT"
CARIES = Code("80967001", "SCT", "Dental caries")
_LONGEST_MEANING = 64

# CID 4018, which has no FDI numbers: each quadrant from the central incisor to the third molar.
_QUADRANTS = (
    (422653006, 424877001, 860767006, 57826002, 36492000, 865995000, 863902006, 68085002),
    (424399000, 423185002, 860780009, 61897005, 23226009, 865988009, 863901004, 87704003),
    (425106001, 423331005, 860782001, 2400006, 24573005, 866006002, 863898000, 74344005),
    (424575004, 423937004, 860785004, 80140008, 8873007, 866005003, 863899008, 38994002),
)
TOOTH_CODES = {
    (number := f"{quadrant}{place}"): Code(
        str(concept), "SCT", f"Permanent {TOOTH_NAMES[number]} tooth"
    )
    for quadrant, concepts in enumerate(_QUADRANTS, 1)
    for place, concept in enumerate(concepts, 1)
}
"""By FDI number."""


def class_code(label: str) -> Code:
    """Only its author knows what any class but caries means, so that is coded by its own name."""
    if label.lower() == "caries":
        return CARIES
    name = one_line(label) or "unnamed"
    return Code(name, PRIVATE_SCHEME, name.encode()[:_LONGEST_MEANING].decode(errors="ignore"))


def one_line(text: str) -> str:
    """Without control characters, and without the backslash that separates DICOM's values."""
    return re.sub(r"[\x00-\x1f\x7f\\]", " ", text).strip()
