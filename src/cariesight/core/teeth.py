"""The permanent teeth by their FDI numbers: a quadrant, then a place counted from the midline."""

UPPER_ARCH = (*(f"1{place}" for place in "87654321"), *(f"2{place}" for place in "12345678"))
"""From the image's left to its right, which is from the patient's right to their left."""
LOWER_ARCH = (*(f"4{place}" for place in "87654321"), *(f"3{place}" for place in "12345678"))
ARCHES = (UPPER_ARCH, LOWER_ARCH)
NUMBERS = (*UPPER_ARCH, *LOWER_ARCH)
UNNUMBERED = "unnumbered"
"""The class of teeth in a mouth that the permanent numbers do not fit, such as a child's."""


def mirrored(name: str, *, across: bool, down: bool) -> str:
    """The number that a tooth seems to have in a flipped image. Other names stay as they are."""
    if name not in NUMBERS:
        return name
    arch, place = divmod(NUMBERS.index(name), len(UPPER_ARCH))
    return ARCHES[arch ^ down][-1 - place if across else place]
