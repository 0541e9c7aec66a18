"""The teeth and classes that the page speaks of, so that it names and draws them as reports do."""

from collections.abc import Iterable
from typing import Any

import cariesight
from cariesight.core import teeth
from cariesight.core.card import ModelCard
from cariesight.reports.overlay import class_pens

# The class map `bitewing` and the order of severity in `fuse` both know these grades.
_USUAL_CLASSES = ("caries", "enamel caries", "dentine caries", "secondary caries", "restoration")


def about(cards: Iterable[ModelCard]) -> dict[str, Any]:
    found = (name for card in cards if card.role == "detector" for name in card.classes)
    classes = dict.fromkeys([*_USUAL_CLASSES, *found])
    return {
        "version": cariesight.__version__,
        "classes": [
            {"label": label, "colour": pen.colour, "ink": pen.ink, "dashed": pen.dashed}
            for label, pen in class_pens(list(classes)).items()
        ],
        "notations": teeth.NOTATION_NAMES,
        "arches": teeth.ARCHES,
        "teeth": {number: _tooth(number) for number in teeth.NUMBERS},
    }


def _tooth(number: str) -> dict[str, Any]:
    return {
        "name": teeth.TOOTH_NAMES[number],
        "written": {notation: teeth.written(number, notation) for notation in teeth.NOTATION_NAMES},
        "mirrored": teeth.mirrored(number, across=True, down=False),
    }
