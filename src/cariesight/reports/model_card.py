"""A model card as text for the terminal."""

from cariesight.core.card import ModelCard
from cariesight.reports import wording
from cariesight.reports.tables import Cell, Table


def card_summary(card: ModelCard) -> str:
    job = f"{card.role} for each {wording.KIND_NAMES[card.kind]}" if card.kind else card.role
    thresholds = ", ".join(f"{name} {value:g}" for name, value in card.thresholds.items())
    lines = [
        f"{card.id}: {job}, {card.parameters:,} parameters on {card.backbone}",
        f"Thresholds: {thresholds} ({card.thresholds_from})",
    ]
    lines += [f"Data: {credit}" for credit in card.credits]
    return "\n  ".join([*lines, f"Licence: {card.licence}", f"Trained by: {card.command}"])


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
