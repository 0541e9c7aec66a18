"""A model card in words and figures."""

from statistics import fmean

from cariesight.core.card import ModelCard
from cariesight.reports import wording
from cariesight.reports.tables import Cell, Table


def card_summary(card: ModelCard) -> str:
    role = "tooth numberer" if card.role == "numberer" else card.role
    job = f"{role} for each {wording.KIND_NAMES[card.kind]}" if card.kind else role
    lines = [
        f"{card.id}: {job}, {_size(card)}",
        *makeup(card),
        *([wording.WHOLE_TEETH] if card.role == "detector" and card.boxes == "tooth" else []),
        f"Thresholds: {_thresholds(card)} ({card.thresholds_from})",
    ]
    lines += [f"Data: {credit}" for credit in card.credits]
    return "\n  ".join([*lines, f"Licence: {card.licence}", f"Trained by: {card.command}"])


def makeup(card: ModelCard) -> list[str]:
    """A sentence on the other models that this one is made of, if there are any."""
    said = []
    if card.stage:
        said.append(f"{card.id} finds its region with {card.stage.id} ({_size(card.stage)}).")
    if card.members:
        members = "; ".join(f"{member.id} ({_size(member)})" for member in card.members)
        said.append(f"{card.id} is an ensemble of {len(card.members)}: {members}.")
    return said


def numbering_accuracy(card: ModelCard) -> str:
    """A numberer's first measurement, which takes all teeth as one class, in a sentence."""
    measured = card.measurements[0] if card.measurements else None
    teeth = next(iter(measured.classes.values()), None) if measured else None
    if measured is None or teeth is None or teeth.sensitivity.value is None:
        return f"Tooth numbers: the accuracy of {card.id} has not been measured."
    images = wording.counted(measured.images, f"{measured.split} image")
    return (
        f"Tooth numbers: {card.id} gave the right number to {teeth.sensitivity.value:.0%} of the "
        f"{teeth.truths:,} labelled teeth in {images}."
    )


def accuracy_table(card: ModelCard) -> Table:
    header = ["Images", "Rule", "Class", "AP", "Sensitivity", "False positives per image"]
    rows: list[list[Cell]] = [
        [
            f"{measured.images} {measured.split}",
            measured.rule,
            name,
            one.ap,
            one.sensitivity,
            one.false_positives_per_image,
        ]
        for measured in card.measurements
        for name, one in measured.classes.items()
    ]
    units = " or ".join(sorted({measured.unit for measured in card.measurements}))
    return Table(
        f"Accuracy of {card.id}", header, rows, [f"95% intervals; the unit is the {units}."]
    )


def _size(card: ModelCard) -> str:
    return f"{card.parameters:,} parameters on {card.backbone}"


def _thresholds(card: ModelCard) -> str:
    if card.role == "numberer":  # It has one cut-off for a tooth, whatever its number.
        return f"{fmean(card.thresholds.values()):g} for every tooth"
    return ", ".join(f"{name} {value:g}" for name, value in card.thresholds.items())
