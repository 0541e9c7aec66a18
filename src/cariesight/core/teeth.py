"""The permanent teeth by their FDI numbers: a quadrant, then a place counted from the midline."""

from typing import Literal, TypeAlias

Notation: TypeAlias = Literal["fdi", "universal"]
NOTATION_NAMES: dict[Notation, str] = {"fdi": "FDI", "universal": "Universal"}

UPPER_ARCH = (*(f"1{place}" for place in "87654321"), *(f"2{place}" for place in "12345678"))
"""From the image's left to its right, which is from the patient's right to their left."""
LOWER_ARCH = (*(f"4{place}" for place in "87654321"), *(f"3{place}" for place in "12345678"))
ARCHES = (UPPER_ARCH, LOWER_ARCH)
NUMBERS = (*UPPER_ARCH, *LOWER_ARCH)
ROUND = (*UPPER_ARCH, *LOWER_ARCH[::-1])
"""The order of an examination, and of Universal numbers: over the upper arch and back below."""
UNNUMBERED = "unnumbered"
"""The class of teeth in a mouth that the permanent numbers do not fit, such as a child's."""

_QUADRANTS = ("upper right", "upper left", "lower left", "lower right")
_FRONT_TEETH = ("central incisor", "lateral incisor", "canine")
_MOLARS = ("first molar", "second molar", "third molar")
_PERMANENT = (*_FRONT_TEETH, "first premolar", "second premolar", *_MOLARS)
_PRIMARY = tuple(f"primary {name}" for name in (*_FRONT_TEETH, *_MOLARS[:2]))
TOOTH_NAMES = {
    f"{quadrant}{place}": f"{side} {name}"
    for first, names in ((1, _PERMANENT), (5, _PRIMARY))
    for quadrant, side in enumerate(_QUADRANTS, first)
    for place, name in enumerate(names, 1)
}
"""By FDI number, primary teeth too: "36" is the "lower left first molar"."""


def written(number: str, notation: Notation) -> str:
    """An FDI number in a notation. Universal has its usual #, since 11 to 32 exist in both."""
    return f"#{ROUND.index(number) + 1}" if notation == "universal" and number in ROUND else number


def mirrored(name: str, *, across: bool, down: bool) -> str:
    """The number that a tooth seems to have in a flipped image. Other names stay as they are."""
    if name not in NUMBERS:
        return name
    arch, place = divmod(NUMBERS.index(name), len(UPPER_ARCH))
    return ARCHES[arch ^ down][-1 - place if across else place]
