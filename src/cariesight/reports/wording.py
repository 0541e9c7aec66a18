"""Results and accuracy in plain words, shared by the reports and the terminal."""

from collections.abc import Iterable

from cariesight.core.card import ClassAccuracy, ModelCard, Role
from cariesight.core.estimate import Estimate
from cariesight.core.result import Finding, Result
from cariesight.core.summary import counted as counted
from cariesight.core.summary import is_bare_tooth as is_bare_tooth
from cariesight.core.summary import is_context as is_context
from cariesight.core.summary import lesions_first as lesions_first
from cariesight.core.teeth import ROUND, TOOTH_NAMES, Notation
from cariesight.core.teeth import written as written
from cariesight.reports.bearings import jaw_of, teeth_near

KIND_NAMES = {
    "panoramic": "panoramic radiograph",
    "intraoral": "intraoral radiograph",
    "photo": "mouth photo",
}
UNMEASURED = "This model's accuracy has not been measured: how much it misses is unknown."
SCORES = "A score ranks the model's marks. It is not the probability of disease."
WHOLE_TEETH = "This model marks whole teeth, and does not show where in a tooth a lesion is."
HEAT_MAPS = (
    "Each heat map is brightest where covering the image lowered the mark's score most: it shows "
    "what the model relied on, not how far a lesion extends or whether the mark is right."
)

_TURN: dict[str | None, int] = {number: turn for turn, number in enumerate(ROUND)}


def in_reading_order(findings: Iterable[Finding]) -> list[Finding]:
    """Lesions first, then by class, tooth and falling score. Every output numbers them so."""

    def rank(each: Finding) -> tuple[bool, bool, str, int, float]:
        label = each.label
        return is_bare_tooth(label), is_context(label), label, _turn(each), -each.score

    return sorted(findings, key=rank)


def numbered(result: Result) -> list[tuple[int, Finding]]:
    """The marks with their numbers. A tooth that is only outlined is no mark."""
    findings = enumerate(in_reading_order(result.findings or ()), 1)
    return [(number, each) for number, each in findings if not is_bare_tooth(each.label)]


def by_tooth(result: Result) -> dict[str, list[tuple[int, Finding]]]:
    """The numbered marks of each tooth that has any, in the order of an examination."""
    teeth: dict[str, list[tuple[int, Finding]]] = {}
    for number, finding in sorted(numbered(result), key=lambda mark: _turn(mark[1])):
        if finding.tooth is not None:
            teeth.setdefault(finding.tooth, []).append((number, finding))
    return teeth


def advice(result: Result) -> str:
    """What an analysed image's marks, and their absence, do not mean."""
    if result.kind != "photo":
        return (
            "Marks are places for a dentist to examine, not diagnoses. A tooth without a mark may "
            "still have caries."
        )
    alike = "Stains, fillings and shadows can look like tooth decay (caries). "
    return (
        f"This is not a diagnosis. {alike if numbered(result) else ''}A photo cannot show decay "
        "between or inside teeth, so a tooth without a mark may still have it. If you have pain "
        "or swelling, see a dentist soon."
    )


def class_name(label: str, kind: str | None) -> str:
    """A class as the reader of this kind of image knows it: a photo's reader is the patient."""
    return "possible tooth decay" if kind == "photo" and label.lower() == "caries" else label


def place(finding: Finding, result: Result, notation: Notation = "fdi") -> str:
    """Where a finding is: its tooth, or the patient's side and jaw, or the part of the picture."""
    if finding.tooth is not None:
        tooth, name = f"Tooth {written(finding.tooth, notation)}", TOOTH_NAMES.get(finding.tooth)
        return f"{tooth}, {name}" if name else tooth
    if result.width is None or result.height is None:
        return "Place unknown"
    x0, y0, x1, y1 = finding.box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    if result.kind != "panoramic":
        down = ("Top", "Middle", "Bottom")[_third(y / result.height)]
        across = (" left", "", " right")[_third(x / result.width)]
        return f"{down}{across} of the picture"
    # Missing teeth move the middle of the region, and cropping that of the picture, so a side is
    # named only when it is clear of both.
    left, _, right, _ = result.region or (0, 0, result.width, 0)
    middles, doubt = ((left + right) / 2, result.width / 2), (right - left) * 0.06
    if min(middles) - doubt <= x <= max(middles) + doubt:
        apart = abs(middles[0] - middles[1]) > doubt
        side = "Middle of the picture" if apart else "Near the midline"
    else:
        side = "Patient's right" if (x < middles[0]) != result.mirrored else "Patient's left"
    if not result.teeth:
        return side
    jaw = jaw_of(finding.box, result.teeth)
    near = " and ".join(written(each, notation) for each in teeth_near(finding.box, result.teeth))
    return ", ".join(filter(None, [side, jaw and f"{jaw} jaw", near and f"close to {near}"]))


def card_of(role: Role, result: Result, cards: Iterable[ModelCard]) -> ModelCard | None:
    """The card of the model that had this role in a result."""
    used = (card for card in cards if card.id in result.models and card.kind == result.kind)
    return next((card for card in used if card.role == role), None)


def detector_of(result: Result, cards: Iterable[ModelCard]) -> ModelCard | None:
    return card_of("detector", result, cards)


def accuracy(card: ModelCard) -> list[str]:
    """A sentence for each class in the card's first measurement, then one on how it was taken."""
    if not card.measurements:
        return []
    measured = card.measurements[0]
    names = [name for name in lesions_first(measured.classes) if not is_bare_tooth(name)]
    figures = [_figures(name, measured.classes[name]) for name in names]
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


def scores(card: ModelCard) -> str:
    """What a score of this model means."""
    if not all(name in card.calibration for name in card.classes if not is_bare_tooth(name)):
        return SCORES
    return (
        "Scores are scaled to the model's validation images, where about 1 in 4 marks that score "
        "0.25 match a label, and 3 in 4 at 0.75. A score is not the probability of disease."
    )


def assumption(card: ModelCard) -> str:
    return (
        f"The kind of image ({KIND_NAMES[str(card.kind)]}) was assumed, not recognised. On any "
        "other kind, the marks and their absence mean nothing."
    )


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
        said.append(assumption(card))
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


def _turn(finding: Finding) -> int:
    return _TURN.get(finding.tooth, len(ROUND))


def _third(share: float) -> int:
    return min(max(int(share * 3), 0), 2)
