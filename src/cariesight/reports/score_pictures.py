"""Pictures of mistakes, and of several raters' boxes side by side."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Box, Floats
from cariesight.core.case import Case
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.core.image import Image
from cariesight.evaluation.mistakes import Mistake
from cariesight.evaluation.raters import Rater
from cariesight.evaluation.regions import Proposal
from cariesight.evaluation.results import Evaluation, Study
from cariesight.imaging.reading import read_image
from cariesight.reports.overlay import draw_findings
from cariesight.reports.pages import data_uri
from cariesight.reports.wording import counted, is_context

TRUE_COLOUR, RATER_COLOUR = "#56b4e9", "#f0e442"
_CLOSE_UP_WIDTH, _PANEL_WIDTH = 280, 640


@dataclass(frozen=True, slots=True)
class Tile:
    title: str
    caption: str
    picture: str | None = None


def close_ups(evaluation: Evaluation, mistakes: Sequence[Mistake]) -> Iterator[Tile]:
    """Each mistake in the middle of its picture, among the other boxes of its class."""
    rater = evaluation.assessment.rater
    for mistake in mistakes:
        case = evaluation.truth.cases[mistake.image]
        caption = mistake.label
        if rater.findings[mistake.image] is None:
            caption += ", in an image that was not analysed"
        elif mistake.score is not None:
            caption += f", {'found only at' if mistake.kind == 'miss' else 'score'}"
            caption += f" {mistake.score:.2f}"
        image = _opened(case)
        if image is None:
            corners = ", ".join(f"{edge:.0f}" for edge in mistake.box)
            yield Tile(case.name, f"{caption}; box {corners} (no picture)")
            continue
        window = _window(np.array(mistake.box), image, zoom=3, square=True)
        shown, colours = _layered(rater, mistake.image, only=mistake.label)
        tags = [mistake.kind if box == [*mistake.box] else "" for box in shown.boxes.tolist()]
        picture = draw_findings(
            image, shown, width=_CLOSE_UP_WIDTH, window=window, colour=colours, tags=tags
        )
        yield Tile(case.name, caption, data_uri(picture))


def side_by_side(study: Study, index: int) -> Iterator[Tile]:
    """One image for each rater. Without its file, the boxes stand on a dark ground."""
    case = study.truth.cases[index]
    raters = [one.rater for one in study.raters.values()]
    layers = [_layered(rater, index) for rater in raters]
    marked = np.concatenate([shown.boxes for shown, _ in layers])
    side = int(marked.max(initial=1)) + 1
    image = _opened(case) or Image(np.full((8, 8), 48, np.uint8), case.size or (side, side))
    window = _window(np.array(boxes.hull(marked)), image, zoom=1.2) if len(marked) else None
    for rater, (shown, colours) in zip(raters, layers, strict=True):
        if rater.findings[index] is None:
            yield Tile(rater.name, "Not read" if rater.human else "Not analysed")
            continue
        own = [colour == RATER_COLOUR for colour in colours]
        tags = [
            name if mine and len(shown.classes) > 1 and not is_context(name) else ""
            for name, mine in zip(shown.names, own, strict=True)
        ]
        picture = draw_findings(
            image, shown, width=_PANEL_WIDTH, window=window, colour=colours, tags=tags
        )
        yield Tile(rater.name, counted(sum(own), "mark"), data_uri(picture))


def region_tiles(proposals: Sequence[Proposal]) -> Iterator[Tile]:
    for one in proposals:
        caption = f"IoU {one.iou:.3f}" if one.proposed else "No region"
        if (image := _opened(one.case)) is None:
            yield Tile(one.case.name, f"{caption} (no picture)")
            continue
        regions = np.array([*filter(None, (one.true, one.proposed))])
        shown = Findings(regions, np.zeros(len(regions), np.int64), ("region",))
        colours, tags = [TRUE_COLOUR, RATER_COLOUR][: len(shown)], [""] * len(shown)
        picture = draw_findings(image, shown, width=_PANEL_WIDTH, colour=colours, tags=tags)
        yield Tile(one.case.name, caption, data_uri(picture))


def _opened(case: Case) -> Image | None:
    """An image that cannot be read costs its picture, not the report."""
    try:
        return read_image(case.path) if case.path else None
    except InputError as error:
        logging.getLogger("cariesight").warning("No picture in the report: %s", error)
        return None


def _layered(rater: Rater, index: int, only: str | None = None) -> tuple[Findings, list[str]]:
    """The rater's boxes that reach their threshold, over those of the reference."""
    reference, own = rater.reference[index], rater.findings[index]
    if own is not None and own.scores is not None and rater.thresholds:
        least = [rater.thresholds.get(name, -np.inf) for name in own.names]
        own = own.select(own.scores >= least)
    layers = [(own, RATER_COLOUR), (reference, TRUE_COLOUR)]
    present = [(found, colour) for found, colour in layers if found is not None]
    if not present:
        return Findings.empty(()), []
    shown = Findings(
        np.concatenate([found.boxes for found, _ in present]),
        np.concatenate([found.labels for found, _ in present]),
        present[0][0].classes,
    )
    colours = np.array([colour for found, colour in present for _ in range(len(found))])
    wanted = np.array([only in (None, name) for name in shown.names], bool)
    return shown.select(wanted), colours[wanted].tolist()


def _window(box: Floats, image: Image, *, zoom: float, square: bool = False) -> Box:
    """The box with some of its surroundings, moved inside the image."""
    size = np.array(image.size, float)
    extent = np.maximum(boxes.sides(box) * zoom, size.max() / 8)
    shape = np.ones(2) if square else np.array([1, 0.5])
    extent = np.minimum(np.maximum(extent, extent.max() * shape), size.min() if square else size)
    return boxes.as_box(boxes.around_within(boxes.centres(box), extent, (0, 0, *image.size)))
