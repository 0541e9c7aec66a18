"""Which of two classes is the more severe, for ties between readers."""

import re
from collections.abc import Sequence

from cariesight.core.errors import UsageError
from cariesight.labels.names import class_key

# A name takes the rank of the first pattern that it matches, and 0 if it matches none.
_RANKS = (
    (r"secondary|recurrent", 3),
    (r"\b(no|non|sound|normal|healthy)\b", -4),
    (r"unknown|uncertain", -2),
    (r"deep|severe|extensive|advanced|pulp", 2),
    (r"dentin|\bd\d", 1),
    (r"enamel|\be\d|initial|incipient|early|mild|shallow|superficial", -1),
    (r"restoration|filling|crown|implant", -3),
)


def _by_name(name: str) -> tuple[int, list[int], str]:
    words = class_key(name)
    rank = next((rank for pattern, rank in _RANKS if re.search(pattern, words)), 0)
    return rank, [int(number) for number in re.findall(r"\d{1,9}", words)], name


def severity_order(classes: Sequence[str], stated: Sequence[str] = ()) -> list[str]:
    """The classes from mildest to worst, whatever their order in the file.

    `stated` names them in that order, in any letter case. Classes that it leaves out come first,
    ranked by their names: enamel below dentine below secondary, then grade 2 below grade 10.
    """
    places = {class_key(name): place for place, name in enumerate(stated)}
    unplaced = [name for name in classes if class_key(name) not in places]
    strangers = sorted(places.keys() - set(map(class_key, classes)))
    # A stated class may be absent from this data, but with another left over it is a misspelling.
    if strangers and unplaced:
        raise UsageError(
            f"The severity order names {', '.join(strangers)}, "
            f"but the classes are {', '.join(classes)}."
        )
    return sorted(classes, key=lambda name: (places.get(class_key(name), -1), _by_name(name)))
