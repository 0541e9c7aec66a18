"""The tables of a cross-validated experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from cariesight.evaluation.folds import FoldScores
from cariesight.evaluation.gate import GateScores
from cariesight.reports.figures import save_figure
from cariesight.reports.pages import data_uri, write_page
from cariesight.reports.score_gates import gate_tables
from cariesight.reports.score_plots import roc_plot
from cariesight.reports.tables import Cell, Table, write_table
from cariesight.reports.wording import counted

Gates: TypeAlias = dict[str, dict[str, GateScores]]
"""By set, and then by the name of the row."""

_METRICS = {"ap": "AP", "f1": "F1", "fnr": "FNR"}
_SETS = {"test": "each model's own test fold", "consensus": "the consensus set"}


@dataclass(frozen=True, slots=True)
class ArmSummary:
    name: str
    scores: dict[str, FoldScores]
    """On "test" folds and, if there is one, on the "consensus" set. Empty for a gate."""
    parameters: int
    gflops: float
    milliseconds: float


def experiment_tables(
    arms: Sequence[ArmSummary], units: Mapping[str, str], folds: int, iou: float, resamples: int
) -> dict[str, Table]:
    header = [title for metric in _METRICS.values() for title in (metric, f"{metric} SD")]
    tables = {}
    for name, unit in units.items():
        notes = [
            f"Means and standard deviations (SD) over {counted(folds, 'fold')}; "
            f"VOC at IoU {iou:g}.",
            "F1 and FNR are at thresholds chosen on each model's validation fold.",
            f"95% BCa intervals from {resamples:,} resamples; the unit is the {unit}. They cover "
            "the choice of images, not that of training data or seed."
            if resamples
            else "No intervals were computed.",
        ]
        rows = [
            [arm.name, "mean" if label is None else label, *_cells(arm.scores[name], label)]
            for label in arms[0].scores[name].means
            for arm in arms
        ]
        tables[name] = Table(f"Scores on {_SETS[name]}", ["Arm", "Class", *header], rows, notes)
    return tables


def gate_experiment_tables(
    gates: Gates, units: Mapping[str, str], resamples: int
) -> dict[str, Table]:
    notes = [
        "An arm's threshold was calibrated on its validation fold, and its boxes are compared with "
        "true boxes widened as in its training. Intervals cover the choice of images, not that of "
        "training data or seed."
    ]
    return {
        f"{name}-{stem}": table
        for name, rows in gates.items()
        for stem, table in gate_tables(
            rows, units[name], resamples, f" on {_SETS[name]}", notes
        ).items()
        if table.rows
    }


def cost_table(arms: Sequence[ArmSummary]) -> Table:
    return Table(
        "Cost for one image",
        ["Arm", "Parameters", "GFLOPs", "Inference ms"],
        [[arm.name, arm.parameters, arm.gflops, arm.milliseconds] for arm in arms],
        ["Time runs from the decoded image to findings, on ONNX Runtime and this machine's CPU."],
    )


def write_experiment(tables: Mapping[str, Table], gates: Gates, name: str, out: Path) -> None:
    for stem, table in tables.items():
        write_table(table, out / stem)
    roc = None
    if gates:
        shown = "consensus" if "consensus" in gates else "test"
        figure = roc_plot(gates[shown])
        save_figure(figure, out / "roc.png")
        save_figure(figure, out / "roc.pdf")
        roc = {"on": _SETS[shown], "uri": data_uri((out / "roc.png").read_bytes())}
    write_page(out / "report.html", "experiment.html", name=name, tables=tables.values(), roc=roc)


def _cells(scores: FoldScores, label: str | None) -> list[Cell]:
    means, deviations = scores.means[label], scores.deviations[label]
    return [cell for metric in _METRICS for cell in (means[metric], deviations[metric].value)]
