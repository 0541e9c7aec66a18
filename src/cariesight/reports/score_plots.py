"""Precision-recall, FROC, ROC and interval plots."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from itertools import cycle, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cariesight.evaluation.curves import Curve
from cariesight.evaluation.gate import GateScores
from cariesight.evaluation.raters import COMPARED, Assessment
from cariesight.evaluation.reliability import Reliability
from cariesight.evaluation.results import curves
from cariesight.reports.figures import COLOURS, new_figure
from cariesight.reports.score_tables import HEADINGS, shown_name

_MOST_CLASSES = 8
_MOST_RELIABILITY_PANELS = 3
_MOST_FALSE_POSITIVES = 8
_READER_MARKERS = "os^DvP<X>"
_WHOLE_RANGE = (0, 1.02)
_ROC_CORNER = 0.1


def curve_plot(assessments: Sequence[Assessment]) -> Figure:
    """Precision-recall beside FROC, in a row for each of the commonest classes.

    Models are lines, with a dot at their threshold if they have one. Readers are points.
    """
    counts = assessments[0].scores.counts
    commonest = sorted(counts, key=lambda name: -counts[name].truths)[:_MOST_CLASSES]
    classes = [name for name in counts if name in commonest and counts[name].truths]
    figure = new_figure(2, max(len(classes), 1), panel=(4.8, 3.2))
    rows = {name: (figure.axes[2 * n], figure.axes[2 * n + 1]) for n, name in enumerate(classes)}
    key = {}
    for one, colour, marker in zip(assessments, cycle(COLOURS), cycle(_READER_MARKERS)):
        for name, curve in curves(one).items():
            if name in rows:
                _draw(*rows[name], one, name, curve, colour, marker)
                key[one] = rows[name][0].lines[-1]
    for name, (left, right) in rows.items():
        left.set(xlim=_WHOLE_RANGE, ylim=_WHOLE_RANGE, xlabel="Sensitivity", ylabel="Precision")
        right.set(ylim=_WHOLE_RANGE, xlabel="False positives per image", ylabel="Sensitivity")
        rates = [
            one.scores.classes[name]["fp_per_image"].value or 0
            for one in assessments
            if one.rater.has_operating_point
        ]
        widest = max([_MOST_FALSE_POSITIVES, *(1.1 * rate for rate in rates)])
        right.set_xlim(0, min(max(right.get_xlim()[1], 0.1), widest))
        left.set_title(f"{_short(name)}: precision and recall", loc="left", fontsize=11)
        right.set_title(f"{_short(name)}: FROC", loc="left", fontsize=11)
    if len(key) > 1:
        names = [_short(shown_name(one)) for one in key]
        figure.legend(key.values(), names, loc="outside right upper", frameon=False, fontsize=9)
    return figure


def interval_plot(assessments: Sequence[Assessment]) -> Figure:
    """Each rater's mean AP, F1 and FNR with its interval, as in the bitewing paper."""
    figure = new_figure(len(COMPARED), panel=(3.4, 1 + 0.28 * len(assessments)))
    for axes, metric in zip(figure.axes, COMPARED, strict=True):
        for row, one in enumerate(assessments):
            estimate, colour = one.scores.mean[metric], COLOURS[one.rater.human]
            if estimate.low is not None and estimate.high is not None:
                axes.plot([estimate.low, estimate.high], [row, row], "|-", color=colour)
            if estimate.value is not None:
                axes.plot(estimate.value, row, "o" if one.rater.human else "s", color=colour)
        axes.set_xlabel(f"Mean {HEADINGS[metric]}" + " (lower is better)" * (metric == "fnr"))
        axes.set_yticks(range(len(assessments)), [_short(shown_name(one)) for one in assessments])
        axes.set_ylim(len(assessments) - 0.5, -0.5)
        axes.label_outer()
    return figure


def reliability_plot(by_class: Mapping[str, Reliability]) -> Figure:
    """A panel for each of the classes with the most findings. Calibrated is on the diagonal."""
    names = sorted(by_class, key=lambda name: -sum(x.findings for x in by_class[name].bands))
    names = names[:_MOST_RELIABILITY_PANELS]
    figure = new_figure(len(names), panel=(3.6, 3.5))
    for axes, name in zip(figure.axes, names, strict=True):
        one = by_class[name]
        scores = [band.mean_score for band in one.bands]
        share, low, high = np.array([astuple(band.share_right) for band in one.bands]).T
        axes.plot([0, 1], [0, 1], "--", color=COLOURS[-1], linewidth=1)
        axes.errorbar(scores, share, [share - low, high - share], fmt="o-", elinewidth=0.8)
        axes.set(xlim=(0, 1.02), ylim=(-0.02, 1.02), xlabel="Score", ylabel="Share right")
        error = "" if one.ece is None else f" (ECE {one.ece:.3f})"
        axes.set_title(_short(name, 22) + error, loc="left", fontsize=11)
    return figure


def roc_plot(gates: Mapping[str, GateScores]) -> Figure:
    """The whole curves beside their corner, where good gates differ. Dots mark the decisions."""
    figure = new_figure(2, panel=(4.8, 3.8 + 0.18 * len(gates)))
    key = {}
    styles = cycle(product(("-", "--", ":"), COLOURS))
    for (name, one), (dashes, colour) in zip(gates.items(), styles, strict=False):
        if one.roc:
            hits, misses, false_alarms, refusals = astuple(one.confusion)
            point = false_alarms / (false_alarms + refusals), hits / (hits + misses)
            for axes in figure.axes:
                axes.plot(*point, "o", color=colour, markersize=5)
                (line,) = axes.plot(*np.transpose(one.roc), dashes, color=colour)
            key[line] = f"{_short(name, 90)} (AUC {one.metrics['auc'].value:.4f})"
    for axes, reach, title in zip(
        figure.axes, (1, _ROC_CORNER), ("ROC", "Its corner"), strict=True
    ):
        axes.set(xlim=(-0.02 * reach, reach), ylim=(1 - reach, 1 + 0.02 * reach))
        axes.set(xlabel="Share of anomalies accepted", ylabel="Share of mouths accepted")
        axes.set_title(title, loc="left", fontsize=11)
    figure.legend(key, key.values(), loc="outside lower left", frameon=False, fontsize=9)
    return figure


def _draw(
    left: Axes, right: Axes, one: Assessment, name: str, curve: Curve, colour: str, marker: str
) -> None:
    figures = {metric: estimate.value for metric, estimate in one.scores.classes[name].items()}
    sensitivity, precision, rate = np.array(
        [figures["sensitivity"], figures["precision"], figures["fp_per_image"]], float
    )
    if one.rater.has_operating_point:
        point = marker if one.rater.human else "."
        size = 6 if one.rater.human else 11
        left.plot(sensitivity, precision, point, color=colour, markersize=size, clip_on=False)
        right.plot(rate, sensitivity, point, color=colour, markersize=size, clip_on=False)
    if not one.rater.human:
        reached = np.r_[0, curve.sensitivity]
        analysed = max(one.table.images - len(one.unread), 1)
        start = curve.precision[:1] if len(curve.hits) else [0]
        left.plot(reached, np.r_[start, curve.precision], color=colour, drawstyle="steps-pre")
        rates = np.r_[0, curve.false_alarms / analysed]
        right.plot(rates, reached, color=colour, drawstyle="steps-post")


def _short(name: str, most: int = 30) -> str:
    return name if len(name) <= most else f"{name[: most // 2 - 1]}…{name[-most // 2 :]}"
