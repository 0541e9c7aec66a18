"""What `evaluate --out` and `study --out` write. Every file's name starts with the report's."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cariesight.core.errors import UsageError
from cariesight.core.files import write_atomically
from cariesight.evaluation.gate import GateEvaluation
from cariesight.evaluation.mistakes import Mistake, false_alarms, misses
from cariesight.evaluation.regions import RegionEvaluation
from cariesight.evaluation.results import Evaluation, Study
from cariesight.reports import score_pictures
from cariesight.reports.figures import save_figure
from cariesight.reports.pages import data_uri, write_page
from cariesight.reports.score_plots import curve_plot, interval_plot, reliability_plot, roc_plot
from cariesight.reports.score_pooled import AnyEvaluation, report_name, tables_of
from cariesight.reports.score_tables import study_tables
from cariesight.reports.spreadsheet import write_csv
from cariesight.reports.tables import Table, write_table
from cariesight.reports.wording import lesions_first

_GALLERY_LENGTH = 12
_DISPUTED_IMAGES = 3
_REGIONS_SHOWN = 4


def write_evaluation(evaluation: AnyEvaluation, folder: Path, inputs: Sequence[Path]) -> None:
    stem, tables = folder / report_name(evaluation), tables_of(evaluation)
    _spare(inputs, stem, [*tables, "mistakes"])
    if isinstance(evaluation, Evaluation):
        _write_rater(evaluation, stem, tables)
    elif isinstance(evaluation, GateEvaluation):
        _write(evaluation, stem, tables, {"roc": roc_plot({evaluation.name: evaluation.scores})})
    elif isinstance(evaluation, RegionEvaluation):
        ranked = sorted(evaluation.proposals, key=lambda one: one.iou)
        ends = {"best": ranked[::-1][:_REGIONS_SHOWN], "worst": ranked[:_REGIONS_SHOWN]}
        galleries = {title: score_pictures.region_tiles(end) for title, end in ends.items()}
        _write(evaluation, stem, tables, {}, galleries=galleries)
    else:
        _write(evaluation, stem, tables, {})


def _write_rater(evaluation: Evaluation, stem: Path, tables: Mapping[str, Table]) -> None:
    assessment = evaluation.assessment
    missed, raised = misses(assessment), false_alarms(assessment)
    write_csv(
        _file(stem, "mistakes.csv"),
        ["image", "mistake", "class", "score", "x0", "y0", "x1", "y1"],
        (
            [evaluation.truth.cases[one.image].name, one.kind, one.label, one.score, *one.box]
            for one in (*missed, *raised)
        ),
    )
    galleries = [
        (title, len(listed), list(score_pictures.close_ups(evaluation, _worst(listed))))
        for title, listed in (("misses", missed), ("false alarms", raised))
    ]
    plots = {"curves": curve_plot([assessment])}
    if by_class := evaluation.reliability:
        plots["reliability"] = reliability_plot(by_class)
    _write(evaluation, stem, tables, plots, galleries=galleries)


def write_study(study: Study, folder: Path, inputs: Sequence[Path], images: Sequence[int]) -> None:
    """`images` are shown side by side; by default, those with the most mistakes."""
    raters, tables = list(study.raters.values()), study_tables(study)
    _spare(inputs, folder / "study", tables)
    panels = [
        (study.truth.cases[image], score_pictures.side_by_side(study, image))
        for image in images or _most_disputed(study)
    ]
    plots = {"intervals": interval_plot(raters), "curves": curve_plot(raters)}
    _write(study, folder / "study", tables, plots, panels=panels, chosen=bool(images))


def _spare(inputs: Sequence[Path], stem: Path, tables: Iterable[str]) -> None:
    for ending in ("results.json", *(f"{name}.csv" for name in tables)):
        file = _file(stem, ending)
        if file.exists() and any(map(file.samefile, inputs)):
            raise UsageError(f"The report would overwrite its input {file}. Choose another --out.")


def _file(stem: Path, ending: str) -> Path:
    return stem.with_name(f"{stem.name}-{ending}")


def _worst(mistakes: Sequence[Mistake]) -> list[Mistake]:
    """Classes take turns, or large restorations would crowd out the lesions."""
    queues = [
        [one for one in mistakes if one.label == label]
        for label in lesions_first(one.label for one in mistakes)
    ]
    in_turn = filter(None, chain.from_iterable(zip_longest(*queues)))
    return list(islice(in_turn, _GALLERY_LENGTH))


def _most_disputed(study: Study) -> list[int]:
    images = [
        mistake.image
        for one in study.raters.values()
        # Without a threshold, a model's faintest marks would decide.
        for mistake in misses(one) + false_alarms(one) * one.rater.has_operating_point
    ]
    mistakes = np.bincount(images, minlength=len(study.truth.cases))
    return [int(image) for image in np.argsort(-mistakes, kind="stable")[:_DISPUTED_IMAGES]]


def _write(
    outcome: Study | AnyEvaluation,
    stem: Path,
    tables: Mapping[str, Table],
    plots: Mapping[str, Figure],
    **context: object,
) -> None:
    file = partial(_file, stem)
    write_atomically(file("results.json"), outcome.to_json() + "\n")
    for name, table in tables.items():
        write_table(table, file(name))
    for name, figure in plots.items():
        save_figure(figure, file(f"{name}.png"))
        save_figure(figure, file(f"{name}.pdf"))
    write_page(
        stem.with_suffix(".html"),
        f"{stem.name}.html",
        outcome=outcome,
        tables=tables,
        plots={name: data_uri(file(f"{name}.png").read_bytes()) for name in plots},
        colours={"true": score_pictures.TRUE_COLOUR, "rater": score_pictures.RATER_COLOUR},
        **context,
    )
