"""A model card as text for the terminal."""

from cariesight.core.card import ModelCard
from cariesight.reports import wording
from cariesight.reports.tables import cell_text


def card_summary(card: ModelCard) -> str:
    job = f"detector for each {wording.KIND_NAMES[card.kind]}" if card.kind else card.role
    thresholds = ", ".join(f"{name} {value:g}" for name, value in card.thresholds.items())
    lines = [
        f"{card.id}: {job}, {card.parameters:,} parameters on {card.backbone}",
        f"Thresholds: {thresholds} ({card.thresholds_from})",
    ]
    for measured in card.measurements:
        lines.append(
            f"On {wording.counted(measured.images, f'{measured.split} image')}, {measured.rule}, "
            f"with 95% intervals by {measured.unit}:"
        )
        lines += [
            f"  {name}: AP {cell_text(one.ap)}, sensitivity {cell_text(one.sensitivity)}, "
            f"false positives per image {cell_text(one.false_positives_per_image)}"
            for name, one in measured.classes.items()
        ]
    lines += [f"Data: {credit}" for credit in card.credits]
    return "\n  ".join([*lines, f"Licence: {card.licence}", f"Trained by: {card.command}"])
