"""Results and accuracy in plain words, shared by the reports and the terminal."""

from collections.abc import Iterable

from cariesight.core.card import ClassAccuracy, ModelCard
from cariesight.core.estimate import Estimate
from cariesight.core.result import Finding, Result
from cariesight.core.summary import counted as counted
from cariesight.core.summary import is_context as is_context
from cariesight.core.summary import lesions_first as lesions_first

KIND_NAMES = {
    "panoramic": "panoramic radiograph",
    "intraoral": "intraoral radiograph",
    "photo": "mouth photo",
}
UNMEASURED = "This model's accuracy has not been measured: how much it misses is unknown."
SCORES = "A score ranks the model's marks. It is not the probability of disease."

_QUADRANTS = ("upper right", "upper left", "lower left", "lower right")
_FRONT_TEETH = ("central incisor", "lateral incisor", "canine")
_MOLARS = ("first molar", "second molar", "third molar")
_PERMANENT = (*_FRONT_TEETH, "first premolar", "second premolar", *_MOLARS)
_PRIMARY = tuple(f"primary {name}" for name in (*_FRONT_TEETH, *_MOLARS[:2]))
_TOOTH_NAMES = {
    f"{quadrant}{position}": f"{side} {name}"
    for first, names in ((1, _PERMANENT), (5, _PRIMARY))
    for quadrant, side in enumerate(_QUADRANTS, first)
    for position, name in enumerate(names, 1)
}


def in_reading_order(findings: Iterable[Finding]) -> list[Finding]:
    """Lesions first, then by class and falling score. Every output numbers findings so, from 1."""
    return sorted(findings, key=lambda each: (is_context(each.label), each.label, -each.score))


def class_name(label: str, kind: str | None) -> str:
    """A class as the reader of this kind of image knows it: a photo's reader is the patient."""
    return "possible tooth decay" if kind == "photo" and label.lower() == "caries" else label


def place(finding: Finding, result: Result) -> str:
    """Where a finding is: its tooth, or the patient's side, or the part of the picture."""
    if finding.tooth is not None:
        name = _TOOTH_NAMES.get(finding.tooth)
        return f"Tooth {finding.tooth}, {name}" if name else f"Tooth {finding.tooth}"
    if result.width is None or result.height is None:
        return "Place unknown"
    x0, y0, x1, y1 = finding.box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    if result.kind != "panoramic":
        down = ("Top", "Middle", "Bottom")[_third(y / result.height)]
        across = (" left", "", " right")[_third(x / result.width)]
        return f"{down}{across} of the picture"
    # Missing teeth move the middle of the region, and cropping that of the picture, so a side is
    # named only when it is clear of both. The jaw is never named: the bite is a curve.
    left, _, right, _ = result.region or (0, 0, result.width, 0)
    middles, doubt = ((left + right) / 2, result.width / 2), (right - left) * 0.06
    if x < min(middles) - doubt:
        return "Patient's right"
    if x > max(middles) + doubt:
        return "Patient's left"
    return "Middle of the picture" if abs(middles[0] - middles[1]) > doubt else "Near the midline"


def detector_of(result: Result, cards: Iterable[ModelCard]) -> ModelCard | None:
    """The card of the model that looked for this result's findings."""
    used = (card for card in cards if card.id in result.models and card.kind == result.kind)
    return next((card for card in used if card.role == "detector"), None)


def accuracy(card: ModelCard) -> list[str]:
    """A sentence for each class in the card's first measurement, then one on how it was taken."""
    if not card.measurements:
        return []
    measured = card.measurements[0]
    figures = [_figures(name, measured.classes[name]) for name in lesions_first(measured.classes)]
    others = (
        "Photos from another camera or in other light"
        if card.kind == "photo"
        else "Images from another clinic or machine"
    )
    method = (
        f"Measured on {counted(measured.images, f'{measured.split} image')} "
        f"(matched by {measured.rule}). Ranges are 95% intervals. {others} may do worse."
    )
    return [*figures, method]


def cautions(
    card: ModelCard, *, threshold: float | None = None, assumed: bool = False
) -> list[str]:
    """Each reason why the figures of `accuracy` are missing, flatter, or do not apply."""
    said = []
    if all(map(is_context, card.classes)):
        said.append("This model does not look for caries.")
    if not card.measurements:
        said.append(UNMEASURED)
    elif card.measurements[0].split == "validation":
        said.append(
            "This model's accuracy is quoted from validation images, which also served to "
            "tune it, so the figures flatter it."
        )
    if threshold is not None and set(card.thresholds.values()) != {threshold}:
        own = ", ".join(f"{name} {card.thresholds[name]:.2f}" for name in card.classes)
        said.append(
            f"The score cut-off was set to {threshold:g} in place of the model's own ({own}), so "
            "its measured accuracy does not apply. A higher cut-off misses more; a lower one makes "
            "more false marks."
        )
    if assumed:
        said.append(
            f"The kind of image ({KIND_NAMES[str(card.kind)]}) was assumed, not recognised. On any "
            "other kind, the marks and their absence mean nothing."
        )
    return said


def _figures(name: str, measured: ClassAccuracy) -> str:
    found, false = measured.sensitivity, measured.false_positives_per_image
    sensitivity = (
        "how many the model finds was not measured"
        if found.value is None
        else f"the model found {found.value:.0%}{_range(found, '.0%')} of the "
        f"{measured.truths:,} labelled ones, and missed {1 - round(found.value, 2):.0%}"
    )
    false_marks = (
        "Its false marks were not counted"
        if false.value is None
        else f"It made {false.value:.2f} false marks per image{_range(false, '.2f')}"
    )
    return f"{name[:1].upper()}{name[1:]}: {sensitivity}. {false_marks}."


def _range(estimate: Estimate, style: str) -> str:
    if estimate.low is None or estimate.high is None:
        return ""
    return f" (range {estimate.low:{style}} to {estimate.high:{style}})"


def _third(share: float) -> int:
    return min(max(int(share * 3), 0), 2)
