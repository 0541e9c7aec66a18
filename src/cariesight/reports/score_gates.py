"""The tables of one gate or several, each with the notes that make it stand alone."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple

from cariesight.core.estimate import Estimate
from cariesight.evaluation.gate import GateScores
from cariesight.reports.tables import Cell, Table

_METRICS = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "auc": "AUC",
}
_SPREADS = {
    "mouth_score": "Mouth score",
    "anomaly_score": "Anomaly score",
    "giou": "GIoU",
    "iou": "IoU",
}
_COUNTS = ("TP", "FN", "FP", "TN", "Errors", "Errors per 1,000")
_POSITIVE = "A positive is a mouth, or an image that the gate accepts."
_EXACT = "Intervals of counts and their ratios are exact (95%), and take images as independent."


def gate_tables(
    gates: Mapping[str, GateScores],
    unit: str,
    resamples: int,
    where: str = "",
    notes: Sequence[str] = (),
) -> dict[str, Table]:
    """By the name of their files. `where` ends each title, and `notes` go under each table."""
    resampled = (
        f"Intervals of AUC, means and deviations (SD) are 95% BCa, from {resamples:,} resamples; "
        f"the unit is the {unit}."
        if resamples
        else "AUC, means and deviations (SD) have no intervals."
    )

    def table(title: str, header: Sequence[str], rows: list[list[Cell]], *own: str) -> Table:
        return Table(title + where, ["Gate", *header], rows, [*own, *notes])

    return {
        "confusion": table(
            "Decisions",
            ["Threshold", *_COUNTS],
            [[name, _threshold(one), *_counts(one)] for name, one in gates.items()],
            *(_POSITIVE, _EXACT),
        ),
        "metrics": table(
            "Accuracy",
            [*_METRICS.values()],
            [[name, *(one.metrics[metric] for metric in _METRICS)] for name, one in gates.items()],
            *(_POSITIVE, _EXACT, resampled),
        ),
        "spreads": table(
            "Scores and boxes",
            ["Figure", "Images", "Mean", "SD", "Lowest", "Highest"],
            [
                [name, heading, of.count, of.mean, of.deviation, of.lowest, of.highest]
                for figure, heading in _SPREADS.items()
                for name, one in gates.items()
                if (of := one.spreads[figure]).count
            ],
            "GIoU and IoU are over the mouths that were given a box, whether accepted or not.",
            resampled,
        ),
        "groups": table(
            "Groups of images",
            ["Group", *_COUNTS, "Highest anomaly"],
            [
                [name, group, *_counts(part), part.spreads["anomaly_score"].highest]
                for name, one in gates.items()
                for group, part in one.groups.items()
            ],
            *(_POSITIVE, _EXACT),
        ),
        "calibration": table(
            "Calibration",
            ["Threshold", "Separable", "Rule"],
            [
                [name, chosen.threshold, "yes" if chosen.separable else "no", chosen.rule]
                for name, chosen in ((name, one.calibration) for name, one in gates.items())
            ],
            "This is the threshold that these images would give; no other figure uses it. "
            "Choose a threshold for use on validation data.",
        ),
    }


def _threshold(scores: GateScores) -> Cell:
    return "its own" if scores.threshold is None else scores.threshold


def _counts(scores: GateScores) -> list[Cell]:
    per_thousand = (share and 1000 * share for share in astuple(scores.metrics["error_rate"]))
    return [*astuple(scores.confusion), len(scores.errors), Estimate(*per_thousand)]
