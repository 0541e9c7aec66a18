"""Which classes are grades of one lesion, so that a place gets only one of them."""

import re
from collections.abc import Sequence

from cariesight.core.errors import UsageError
from cariesight.labels.names import class_key

_CARIES = r"\b(dental|caries|carious|lesions?|decay)\b"
_GRADE = (
    r"((outer|middle|inner) )?(enamel|dentin(e|al)?)|(grade|icdas|[edg]) ?\d|"
    r"initial|incipient|early|mild|shallow|superficial|moderate|medium|deep|severe|extensive|advanced"
)


def exclusive_grades(classes: Sequence[str], given: Sequence[str] | None) -> tuple[str, ...]:
    """The given classes, or else those whose names say no more than how far caries has come."""
    if given is None:
        grades = tuple(name for name in classes if _is_grade(name))
        return grades if len(grades) > 1 else ()
    known = {class_key(name): name for name in classes}
    if unknown := [name for name in given if class_key(name) not in known]:
        raise UsageError(
            f"exclusive names {', '.join(unknown)}, but the classes are {', '.join(classes)}."
        )
    return tuple(known[class_key(name)] for name in given)


def _is_grade(name: str) -> bool:
    """Plain caries is one too, as beside deep caries; an enamel fracture is none."""
    words = " ".join(re.sub(_CARIES, "", class_key(name)).split())
    return bool(re.fullmatch(_GRADE, words)) or class_key(name) == "caries"
