"""The page that `audit --out` writes: tables, plots, copies and a contact sheet."""

from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter, ScalarFormatter

from cariesight.core.boxes import sides
from cariesight.core.case import Case, LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.audit import Audit
from cariesight.datasets.census import all_boxes
from cariesight.datasets.copies import Copies
from cariesight.datasets.pictures import backdrop, drawn
from cariesight.reports.figures import COLOURS, figure_uri, new_figure
from cariesight.reports.overlay import class_pens
from cariesight.reports.pages import write_page
from cariesight.reports.score_pictures import Tile
from cariesight.reports.spreadsheet import write_csv

_SHEET_TILES, _COPY_GROUPS, _TILES_PER_GROUP, _POINTS = 48, 20, 4, 3000


def write_audit_report(audit: Audit, labels: LabelSet, copies: Copies, folder: Path) -> None:
    cases = labels.cases
    groups = [[cases[index] for index in group] for group in copies.groups]
    groups.sort(key=lambda group: -len({case.subset for case in group}))
    write_csv(folder / "problems.csv", ("where", "problem", "mended"), map(astuple, audit.problems))
    write_csv(
        folder / "copies.csv",
        ("group", "image", "subset"),
        ((n, case.name, case.subset) for n, group in enumerate(groups, 1) for case in group),
    )
    write_page(
        folder / "audit.html",
        "audit.html",
        audit=audit,
        tables=audit.tables(),
        plots=figure_uri(_plots(audit, labels)),
        pens=class_pens(labels.classes),
        copies=[
            [_tile(case, labels.classes) for case in group[:_TILES_PER_GROUP]]
            for group in groups[:_COPY_GROUPS]
            if any(case.path for case in group)
        ],
        sheet=[_tile(case, labels.classes) for case in _sample(cases)],
    )


def _sample(cases: Sequence[Case]) -> list[Case]:
    """Evenly spaced in order of name, so that each folder and subset has its share."""
    shown = sorted([case for case in cases if case.path] or cases, key=lambda case: case.name)
    places = np.linspace(0, len(shown) - 1, min(len(shown), _SHEET_TILES))
    return [shown[round(place)] for place in places]


def _tile(case: Case, classes: tuple[str, ...]) -> Tile:
    image, is_real = backdrop(case)
    objects, _ = all_boxes([case])
    remarks = [
        case.subset,
        f"boxes: {len(objects)}" if case.readings else "no reading",
        f"readers: {len(case.readings)}" if len(case.readings) > 1 else None,
        "rejected" if case.rejected_by else None,
        None if is_real else "no picture",
    ]
    picture = drawn(image, Findings(objects.box, objects.label, classes))
    return Tile(case.name, "; ".join(filter(None, remarks)), picture)


def _plots(audit: Audit, labels: LabelSet) -> Figure:
    figure = new_figure(2, 2, panel=(4.8, 3.2))
    by_class, sizes, by_image, by_readers = figure.axes
    objects, owners = all_boxes(labels.cases)

    counts = np.array([each.boxes for each in audit.classes.values()])
    commonest = np.argsort(-counts, kind="stable")[: len(COLOURS)]
    names = [labels.classes[label][:24] for label in commonest]
    by_class.barh(range(len(names)), counts[commonest], color=COLOURS, tick_label=names)
    by_class.invert_yaxis()
    by_class.set(xlabel="Boxes", title="The commonest classes")

    for label in commonest:
        own = objects.box[objects.label == label]
        spread = sides(own[:: len(own) // _POINTS + 1]).clip(1)
        sizes.plot(*spread.T, ".", markersize=3, alpha=0.4)
    sizes.set(xlabel="Width (pixels)", ylabel="Height (pixels)", title="Box sizes")
    if len(objects):
        sizes.set_xscale("log", base=2)
        sizes.set_yscale("log", base=2)
        for axis in (sizes.xaxis, sizes.yaxis):
            axis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())

    by_image.bar(*np.unique(np.bincount(objects.image, minlength=len(owners)), return_counts=True))
    by_image.set(xlabel="Boxes", ylabel="Readings", title="Boxes in one reading")
    by_readers.bar(list(audit.images_by_readers), list(audit.images_by_readers.values()))
    by_readers.set(xlabel="Readers", ylabel="Images", title="Readers of one image")
    by_readers.set_xlim(-0.6, max(audit.images_by_readers, default=0) + 1)
    for axis in (by_class.xaxis, by_image.xaxis, by_readers.xaxis):
        axis.set_major_locator(MaxNLocator("auto", integer=True))
    return figure
