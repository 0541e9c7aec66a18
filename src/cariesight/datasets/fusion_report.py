"""The page that `fuse --report` writes, to take to a consensus meeting."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cariesight.core import boxes
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.census import all_boxes
from cariesight.datasets.fused import Fused, FusionSummary
from cariesight.datasets.pictures import backdrop, drawn
from cariesight.reports.figures import figure_uri, new_figure
from cariesight.reports.overlay import class_pens
from cariesight.reports.pages import write_page
from cariesight.reports.score_pictures import Tile
from cariesight.reports.spreadsheet import write_csv
from cariesight.reports.tables import write_table
from cariesight.reports.wording import counted

_MOST_READERS_NAMED = 12


def write_fusion_report(fused: Fused, unfused: LabelSet, folder: Path, shown: int) -> None:
    summary, tables = fused.summary, fused.summary.tables()
    before, after = ({case.name: case for case in each.cases} for each in (unfused, fused.labels))
    write_table(tables["agreement"], folder / "agreement")
    write_csv(folder / "disputed.csv", ("image", "dissent"), map(astuple, summary.disputed))
    write_page(
        folder / "fusion.html",
        "fusion.html",
        summary=summary,
        tables=tables,
        plots=figure_uri(_plots(summary)),
        pens=class_pens(unfused.classes),
        disputes=(
            (dispute, _side_by_side(before[dispute.image], after[dispute.image].findings))
            for dispute in summary.disputed[:shown]
        ),
    )


def _side_by_side(case: Case, fused: Findings) -> list[Tile]:
    """The fused boxes, then each reader's, on the part of the image where anybody drew."""
    image, is_real = backdrop(case)
    hull = np.array(boxes.hull(all_boxes([case])[0].box))
    extent = np.minimum(np.maximum(boxes.sides(hull) * 1.2, max(image.size) / 2.5), image.size)
    window = boxes.as_box(boxes.around_within(boxes.centres(hull), extent, (0, 0, *image.size)))
    assert fused.votes is not None
    votes = [f"{count}/{len(case.readings)}" for count in fused.votes]
    caption = counted(len(fused), "finding") + ("" if is_real else "; no picture, boxes only")
    return [
        Tile("Fused", caption, drawn(image, fused, window, votes)),
        *(
            Tile(reader, counted(len(own), "mark"), drawn(image, own, window))
            for reader, own in sorted(case.readings.items())
        ),
    ]


def _plots(summary: FusionSummary) -> Figure:
    figure = new_figure(2, panel=(4.8, 3.8))
    matrix, votes = figure.axes
    place = {reader: number for number, reader in enumerate(summary.readers)}
    f1 = np.full((len(place), len(place)), np.nan)
    for pair in summary.agreement:
        first, second = place[pair.first], place[pair.second]
        f1[first, second] = f1[second, first] = pair.f1
    matrix.imshow(f1, cmap="Blues", vmin=0, vmax=1)
    matrix.grid(visible=False)
    matrix.set(title="Agreement (F1)", xticks=[], yticks=[])
    if len(place) <= _MOST_READERS_NAMED:
        names = [reader[:16] for reader in place]
        matrix.set_xticks(range(len(names)), names, rotation=45, ha="right")
        matrix.set_yticks(range(len(names)), names)
        for row, column in np.argwhere(~np.isnan(f1)):
            value = f1[row, column]
            ink = "white" if value > 0.6 else "black"
            matrix.text(column, row, f"{value:.2f}", color=ink, size=7, ha="center", va="center")

    votes.bar(list(summary.boxes_by_votes), list(summary.boxes_by_votes.values()))
    votes.set(xlabel="Votes", ylabel="Findings", title="Votes for the findings that were kept")
    votes.set_xlim(0.4, len(place) + 0.6)
    votes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return figure
