"""The tables of regions and of tooth numbers, and the choice of tables for an evaluation."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

from cariesight.evaluation.gate import GateEvaluation
from cariesight.evaluation.numbering import NumberingEvaluation
from cariesight.evaluation.regions import RegionEvaluation, RegionScores
from cariesight.evaluation.results import Evaluation
from cariesight.reports.score_gates import gate_tables
from cariesight.reports.score_tables import evaluation_tables
from cariesight.reports.tables import Cell, Table

AnyEvaluation: TypeAlias = Evaluation | GateEvaluation | RegionEvaluation | NumberingEvaluation

REGION_HEADINGS = {
    "iou": "Mean IoU",
    "iou70": "IoU from 0.7",
    "iou80": "IoU from 0.8",
    "iou90": "IoU from 0.9",
    "larger": "Larger",
    "held": "Held with margin",
}
_NUMBERING_HEADINGS = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "unnumbered": "No number",
    "wrongly": "Wrong number",
    "missed": "Not found",
}


def report_name(evaluation: AnyEvaluation) -> str:
    """What the names of its files start with."""
    prefix = "" if isinstance(evaluation, Evaluation) else f"{evaluation.protocol}-"
    return f"{prefix}evaluation"


def tables_of(evaluation: AnyEvaluation) -> dict[str, Table]:
    """By the name of their files. A table that does not apply has no rows."""
    if isinstance(evaluation, Evaluation):
        return evaluation_tables(evaluation)
    unit, resamples = evaluation.unit, evaluation.resamples
    if isinstance(evaluation, GateEvaluation):
        return gate_tables({evaluation.name: evaluation.scores}, unit, resamples)
    if isinstance(evaluation, NumberingEvaluation):
        return {"scores": _numbering_table(evaluation)}
    notes = [intervals_note(unit, resamples)]
    return {"scores": region_table("Regions", {evaluation.name: evaluation.scores}, notes)}


def intervals_note(unit: str, resamples: int) -> str:
    if not resamples:
        return "No intervals were computed."
    return f"95% BCa intervals from {resamples:,} resamples; the unit is the {unit}."


def region_table(title: str, models: Mapping[str, RegionScores], notes: Sequence[str]) -> Table:
    """The panoramic paper's Table 2."""
    first = next(iter(models.values()))
    mean, *others = (REGION_HEADINGS[metric] for metric in first.metrics)
    rows: list[list[Cell]] = []
    for name, one in models.items():
        iou, *shares = one.metrics.values()
        rows.append([name, one.images, one.without_region, iou, one.best, one.worst, *shares])
    meaning = (
        "The true region is the hull of an image's boxes, and no region counts as IoU 0. Columns "
        "after the worst IoU are shares of the images; a larger region holds all of the true one."
    )
    if first.margin is not None:
        meaning += f" The margin is {first.margin:g} of the region's longer side, on each side."
    header = ["Model", "Images", "No region", mean, "Best IoU", "Worst IoU", *others]
    return Table(title, header, rows, [meaning, *notes])


def _numbering_table(evaluation: NumberingEvaluation) -> Table:
    scores = evaluation.scores
    return Table(
        f"Tooth numbers of {evaluation.name}",
        ["Images", "Teeth", "Numbers given", *map(_NUMBERING_HEADINGS.__getitem__, scores.metrics)],
        [[scores.images, scores.teeth, scores.given, *scores.metrics.values()]],
        [
            f"A tooth is right with its true number and IoU {scores.iou:g}. All numbers are "
            "pooled. Recall and the last three columns are shares of the true teeth, and add up "
            "to 1.",
            intervals_note(evaluation.unit, evaluation.resamples),
        ],
    )
