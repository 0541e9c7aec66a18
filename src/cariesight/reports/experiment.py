"""The tables of a cross-validated experiment."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import TypeAlias

from cariesight.evaluation.folds import FoldScores
from cariesight.evaluation.gate import GateScores
from cariesight.evaluation.protocols import Protocol
from cariesight.evaluation.scores import ByMetric
from cariesight.reports.figures import save_figure
from cariesight.reports.pages import data_uri, write_page
from cariesight.reports.score_gates import gate_tables
from cariesight.reports.score_plots import roc_plot
from cariesight.reports.score_tables import excludes_zero
from cariesight.reports.tables import Cell, Table, write_table
from cariesight.reports.wording import counted

Gates: TypeAlias = dict[str, dict[str, GateScores]]
"""By set, and then by the name of the row."""

SETS = {
    "train": "each model's own training images",
    "test": "each model's own test fold",
    "consensus": "the consensus set",
}
ONLY_IMAGES = "Intervals cover the choice of images, not that of training data or seed."
_METRICS = {"ap": "AP", "f1": "F1", "fnr": "FNR"}


@dataclass(frozen=True, slots=True)
class ArmSummary:
    name: str
    scores: dict[str, FoldScores]
    """On "test" folds and, if there is one, on the "consensus" set. Empty for a locator."""
    parameters: int
    gflops: float
    milliseconds: float
    steps: int | None
    minutes: float | None
    """Of training, as are the steps. Runs of version 0.1 did not record them."""


def scores_table(
    arms: Sequence[ArmSummary], on: str, protocol: Protocol, folds: int, notes: Sequence[str]
) -> Table:
    """The bitewing paper's columns under VOC, and the panoramic paper's under COCO."""
    scored = [
        (arm, label)
        for label in dict.fromkeys(label for arm in arms for label in arm.scores[on].means)
        for arm in arms
        if label in arm.scores[on].means
    ]
    if protocol.name == "voc":
        header = [title for metric in _METRICS.values() for title in (metric, f"{metric} SD")]
        cells = [_voc_cells(arm.scores[on], label) for arm, label in scored]
        method = "F1 and FNR are at thresholds chosen on each model's validation fold."
    else:
        scored = [(arm, label) for arm, label in scored if label or len(arm.scores[on].counts) > 1]
        columns = [_coco_cells(arm, arm.scores[on], label, folds) for arm, label in scored]
        header, cells = [*columns[0]], [[*row.values()] for row in columns]
        method = (
            "The confidence is the threshold chosen on each model's validation fold; the figures "
            f"after it are at IoU {protocol.levels[0]:g}, and counts are sums over the folds."
        )
    rows = [[arm.name, label or "mean", *x] for (arm, label), x in zip(scored, cells, strict=True)]
    spread = f"Means and standard deviations (SD) over {counted(folds, 'fold')}; {protocol}."
    return Table(f"Scores on {SETS[on]}", ["Arm", "Class", *header], rows, [spread, method, *notes])


def differences_table(
    differences: Mapping[tuple[str, str], ByMetric],
    headings: Mapping[str, str],
    baseline: str,
    on: str,
    notes: Sequence[str],
) -> Table:
    """`differences` are by arm and class. Only the metrics that `headings` names are shown."""
    shown = [metric for metric in headings if any(metric in row for row in differences.values())]
    rows: list[list[Cell]] = []
    bold, doubts = set(), []
    for (arm, label), row in differences.items():
        unclear = []
        for column, metric in enumerate(shown, 2):
            if excludes_zero(row[metric]):
                bold.add((len(rows), column))
            elif row[metric].low is not None:
                unclear.append(headings[metric])
        rows.append([arm, label, *(row[metric] for metric in shown)])
        if unclear:
            doubts.append(f"{arm} ({label}: {', '.join(unclear)})")
    if doubts:
        verdict = (
            f"The interval holds zero for {'; '.join(doubts)}. There these images show neither "
            f"that the arm differs from {baseline}, nor that it is the same."
        )
        notes = [verdict, *notes]
    method = (
        f"Each is the arm's figure minus that of {baseline}, paired by resample, and not corrected "
        "for the number of comparisons."
    )
    return Table(
        f"Differences from {baseline} on {SETS[on]}",
        ["Arm", "Class", *(headings[metric] for metric in shown)],
        rows,
        [method, *notes],
        frozenset(bold),
        "Bold marks a difference whose interval excludes zero.",
    )


def gate_experiment_tables(
    gates: Gates, units: Mapping[str, str], resamples: int
) -> dict[str, Table]:
    notes = [
        "An arm's threshold was calibrated on its validation fold, and its boxes are compared with "
        "true boxes widened as in its training.",
        ONLY_IMAGES,
    ]
    return {
        f"{name}-{stem}": table
        for name, rows in gates.items()
        for stem, table in gate_tables(
            rows, units[name], resamples, f" on {SETS[name]}", notes
        ).items()
        if table.rows
    }


def cost_table(arms: Sequence[ArmSummary]) -> Table:
    return Table(
        "Cost",
        ["Arm", "Parameters", "GFLOPs", "Inference ms", "Steps", "Training minutes"],
        [[x.name, x.parameters, x.gflops, x.milliseconds, x.steps, x.minutes] for x in arms],
        [
            "Means over the folds. GFLOPs and inference are for one image, from its decoded pixels "
            "to findings, on ONNX Runtime and the CPU of the machine that trained the arm. Steps "
            "and minutes cover both phases where there are two."
        ],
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
        roc = {"on": SETS[shown], "uri": data_uri((out / "roc.png").read_bytes())}
    write_page(out / "report.html", "experiment.html", name=name, tables=tables.values(), roc=roc)


def _voc_cells(scores: FoldScores, label: str | None) -> list[Cell]:
    means, deviations = scores.means[label], scores.deviations[label]
    return [cell for metric in _METRICS for cell in (means[metric], deviations[metric].value)]


def _coco_cells(
    arm: ArmSummary, scores: FoldScores, label: str | None, folds: int
) -> dict[str, Cell]:
    means = scores.means[label]
    cells: dict[str, Cell] = {"AP": means["ap"]}
    if folds > 1:
        cells["AP SD"] = scores.deviations[label]["ap"].value
    cells |= {metric.upper(): means[metric] for metric in ("ap50", "ap75") if metric in means}
    at_threshold: list[Cell] = [""] * 4
    if label:
        truths, hits, false_alarms = astuple(scores.counts[label])
        at_threshold = [scores.thresholds.get(label), hits, false_alarms, truths - hits]
    cells.update(zip(("Confidence", "TP", "FP", "FN"), at_threshold, strict=True))
    cells |= {"Precision": means["precision"], "Recall": means["sensitivity"], "F1": means["f1"]}
    return cells | {"Parameters": arm.parameters, "GFLOPs": arm.gflops}
