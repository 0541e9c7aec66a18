"""The tables of an evaluation and of a study, each with the notes that make it stand alone."""

from collections.abc import Iterable, Mapping
from dataclasses import astuple

from cariesight.core.estimate import Estimate
from cariesight.evaluation.raters import COMPARED, Assessment, Rater
from cariesight.evaluation.reliability import MATTERS_FROM
from cariesight.evaluation.results import Evaluation, Outcome, Study
from cariesight.evaluation.scores import ByMetric, Counts
from cariesight.evaluation.teeth import is_tooth
from cariesight.reports.tables import Cell, Table

HEADINGS = {
    "ap": "AP",
    "ap50": "AP50",
    "ap75": "AP75",
    "f1": "F1",
    "fnr": "FNR",
    "precision": "Precision",
    "fp_per_image": "FP per image",
}
_BY_TOOTH = {"ap": "AP", "f1": "F1", "sensitivity": "Sensitivity", "precision": "Precision"}
_COUNT_HEADINGS = ("Truths", "TP", "FP")
_CUT_SHORT = 0.15
_FEW_UNITS = 30
_ONE_POINT = (
    "A reader gives no scores, so their AP is one point, not a curve: compare readers with models "
    "on F1 and FNR, and at the reader's false-positive rate."
)


def evaluation_tables(evaluation: Evaluation) -> dict[str, Table]:
    """By the name of their files. A table that does not apply has no rows."""
    assessment, scores = evaluation.assessment, evaluation.assessment.scores
    by_tooth = evaluation.method.protocol.name == "tooth"
    shown = _BY_TOOTH if by_tooth else HEADINGS
    rows = [
        [name, *astuple(scores.counts[name]), *_cells(figures, shown)]
        for name, figures in scores.classes.items()
        if not (by_tooth and is_tooth(name))
    ]
    if len(rows) > 1:
        rows.append(["mean", "", "", "", *_cells(scores.mean, shown)])
    peaks = [[name, *astuple(best)] for name, best in evaluation.best_f1.items() if best]
    return {
        "scores": Table(
            f"Scores of {shown_name(assessment)}",
            ["Class", *_COUNT_HEADINGS, *_headings(scores.mean, shown)],
            rows,
            [_method(evaluation), *_rater_notes([assessment])],
        ),
        "best-f1": Table(
            "Best F1, chosen on the test data",
            ["Class", "Threshold", "TP", "FP", "FN", "Precision", "Recall", "F1"],
            peaks,
            [
                "These thresholds were chosen on the data that they are scored on, so the figures "
                "flatter. Choose a threshold for use on validation data.",
                _method(evaluation, intervals=False),
            ],
        ),
        "reliability": _reliability(evaluation),
    }


def study_tables(study: Study) -> dict[str, Table]:
    """By the name of their files. A table that does not apply has no rows."""
    return {
        "raters": _raters(study),
        "classes": _classes(study),
        "differences": _differences(study),
        "reader-rate": _at_reader_rate(study),
    }


def shown_name(assessment: Assessment) -> str:
    """With the bitewing paper's asterisk for a reader who did not read every image."""
    return assessment.rater.name + "*" * bool(assessment.rater.human and assessment.unread)


def excludes_zero(difference: Estimate) -> bool:
    return (difference.low or 0) > 0 or (difference.high or 0) < 0


def _reliability(evaluation: Evaluation) -> Table:
    by_class = evaluation.reliability
    rows: list[list[Cell]] = [
        [name, f"{x.low:.1f} to {x.high:.1f}", x.findings, x.right, x.mean_score, x.share_right]
        for name, one in by_class.items()
        for x in one.bands
    ]
    errors = [f"{name} {one.ece:.3f}" for name, one in by_class.items() if one.ece is not None]
    notes = [
        f"Expected calibration error, over scores from {MATTERS_FROM:g}: "
        f"{', '.join(errors) or 'none reaches that'}. Few findings in a band overstate it.",
        "Intervals are exact (95%), and take findings as independent.",
        _method(evaluation, intervals=False),
    ]
    header = ["Class", "Score", "Findings", "Right", "Mean score", "Share right"]
    return Table("Reliability of the scores", header, rows, notes)


def _raters(study: Study) -> Table:
    raters = list(study.raters.values())
    rows = [
        [shown_name(one), _kind(one.rater), one.table.images, *_cells(one.scores.mean)]
        for one in raters
    ]
    header = ["Rater", "Kind", "Images", *_headings(raters[0].scores.mean)]
    bold = set()
    for human in (False, True):
        for metric, best_of in (("ap", max), ("f1", max), ("fnr", min)):
            values = {
                row: value
                for row, one in enumerate(raters)
                if one.rater.human == human and (value := one.scores.mean[metric].value) is not None
            }
            best = best_of(values.values()) if len(values) > 1 else None
            column = header.index(HEADINGS[metric])
            bold |= {(row, column) for row, value in values.items() if value == best}
    notes = [_method(study), _reference(study), *_rater_notes(raters)]
    legend = "Bold marks the best model and the best reader."
    return Table("Raters, as means over the classes", header, rows, notes, frozenset(bold), legend)


def _classes(study: Study) -> Table:
    raters = list(study.raters.values())
    rows = [
        [
            name,
            shown_name(one),
            *astuple(one.scores.counts[name]),
            *_cells(one.scores.classes[name]),
        ]
        for name in study.truth.classes
        for one in raters
        if one.scores.counts[name] != Counts(0, 0, 0)
    ]
    header = ["Class", "Rater", *_COUNT_HEADINGS, *_headings(raters[0].scores.mean)]
    return Table("Raters, by class", header, rows, [_method(study), *_rater_notes(raters)])


def _differences(study: Study) -> Table:
    verdicts = {True: "yes", False: "no", None: None}
    rows: list[list[Cell]] = []
    bold = set()
    for pair in study.differences:
        row: list[Cell] = [pair.first, pair.second, pair.images]
        for metric, overlap in study.overlaps(pair).items():
            difference = pair.mean[metric]
            if excludes_zero(difference):
                bold.add((len(rows), len(row)))
            row += [difference, verdicts[overlap]]
        rows.append(row)
    columns = (
        f"{HEADINGS[name]} {kind}" for name in COMPARED for kind in ("difference", "overlap")
    )
    notes = [
        "A difference is the first rater's mean minus the second's, paired by resample on the "
        "images that both were scored on. Overlap says whether their own intervals overlap, which "
        "is the more cautious test. Neither is corrected for the number of comparisons.",
        _method(study),
    ]
    header = ["First", "Second", "Images", *columns]
    legend = "Bold marks a difference whose interval excludes zero."
    return Table("Paired differences", header, rows, notes, frozenset(bold), legend)


def _at_reader_rate(study: Study) -> Table:
    rows: list[list[Cell]] = []
    for pair in study.at_reader_rate:
        found = {
            name: row for name, row in pair.classes.items() if row["difference"] != Estimate(None)
        }
        for name, figures in [*found.items(), *[("mean", pair.mean)] * (len(found) > 1)]:
            rows.append([pair.first, pair.second, name, *figures.values()])
    figures_header = ["FP per image", "Reader's sensitivity", "Model's sensitivity", "Difference"]
    notes = [
        "For each class, the model is taken at the lowest threshold at which it makes no more "
        "false positives than the reader.",
        _method(study),
    ]
    title = "Models at each reader's false-positive rate"
    return Table(title, ["Model", "Reader", "Class", *figures_header], rows, notes)


def _headings(figures: ByMetric, shown: Mapping[str, str] = HEADINGS) -> list[str]:
    return [heading for metric, heading in shown.items() if metric in figures]


def _cells(figures: ByMetric, shown: Mapping[str, str] = HEADINGS) -> list[Cell]:
    return [figures[metric] for metric in shown if metric in figures]


def _kind(rater: Rater) -> str:
    return "reader" if rater.human else "model"


def _method(outcome: Outcome, *, intervals: bool = True) -> str:
    method, protocol = outcome.method, outcome.method.protocol
    rule = f"Matched by {protocol}"
    if len(protocol.levels) > 1:
        rule += " (all but AP and AP75 at IoU 0.5)"
    if protocol.name == "tooth":
        rule += (
            ": counts are of teeth that hold a lesion's centre, and other lesions are not scored"
        )
    units = len(set(outcome.truth.units))
    unit = f"patient (n = {units:,})" if outcome.truth.unit == "patient" else "image"
    text = f"{rule}. Images: {len(outcome.truth.cases):,}. The unit is the {unit}."
    if intervals and method.resamples and units > 1:
        text += f" Intervals are 95% BCa, from {method.resamples:,} resamples."
        text += " With so few units they tend to be too narrow." * (units < _FEW_UNITS)
    return text


def _reference(study: Study) -> str:
    if study.fusion is None:
        return "Each rater is scored against the consensus."
    text = f"Each reader is scored against the fusion of the other readers ({study.fusion})."
    if not all(one.rater.human for one in study.raters.values()):
        text += (
            " A model is scored against the fusion of all readers, and, where it is compared with "
            "a reader, against that reader's reference."
        )
    return text


def _rater_notes(assessments: Iterable[Assessment]) -> list[str]:
    notes = []
    for one in assessments:
        name, unread, thresholds = one.rater.name, len(one.unread), one.rater.thresholds
        if one.rater.human:
            notes.append(_ONE_POINT)
            if unread:
                notes.append("* Skipped or rejected some images, and is scored on the rest only.")
            continue
        used = "all the predictions given, as no threshold was set"
        if thresholds:
            cuts = {label: f"{thresholds.get(label, 'none'):.4}" for label in one.table.classes}
            same = set(cuts.values())
            listed = same.pop() if len(same) == 1 else ", ".join(map(" ".join, cuts.items()))
            used = f"scores at or above the threshold ({listed})"
        notes.append(f"For {name}, every figure but AP uses {used}.")
        if len(scores := one.table.predictions.score) and _CUT_SHORT < scores[-1] < scores[0]:
            notes.append(
                f"The lowest score of {name} is {scores[-1]:.2f}: if lower ones were cut off, its "
                "curves end early and its AP is understated."
            )
        if unread:
            notes.append(f"Images that {name} did not analyse, whose lesions are misses: {unread}.")
    return list(dict.fromkeys(notes))
