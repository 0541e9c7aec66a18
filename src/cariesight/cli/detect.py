"""`cariesight detect`."""

import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import counting, note, say
from cariesight.cli.options import AsJson
from cariesight.core.card import DentalKind
from cariesight.core.result import Result
from cariesight.reports import wording

Paths = Annotated[
    list[Path], typer.Argument(help="Images, DICOM files or folders.", readable=False)
]
Out = Annotated[Path | None, typer.Option(help="Write overlays, reports and tables here.")]
Threshold = Annotated[float | None, typer.Option(help="Score cut-off, in place of the model's.")]
Models = Annotated[list[str] | None, typer.Option(help="A model's folder or name. Repeatable.")]
Assume = Annotated[DentalKind | None, typer.Option(help="Take every image to be of this kind.")]


def command(
    paths: Paths,
    as_json: AsJson = False,
    out: Out = None,
    threshold: Threshold = None,
    model: Models = None,
    assume: Assume = None,
) -> None:
    """Find caries in radiographs and mouth photos."""
    models = model or []
    results = cariesight.detect_all(
        paths, out=out, models=models, threshold=threshold, assume=assume
    )
    if show(results, as_json=as_json, out=out, models=models, threshold=threshold)["error"]:
        raise typer.Exit(1)


def show(
    results: Iterable[Result],
    *,
    as_json: bool,
    out: Path | None,
    models: Iterable[str] = (),
    threshold: float | None = None,
) -> Counter[str]:
    """Print results as they come; return how many had each status."""
    statuses: Counter[str] = Counter()
    analysed: dict[str | None, Result] = {}
    # On a terminal the results themselves show the progress.
    for result in results if sys.stdout.isatty() else counting(results, "Images"):
        statuses[result.status] += 1
        say(result.to_json() if as_json else _described(result))
        if result.status == "analysed":
            analysed[result.kind] = result
        elif result.status == "error" and (as_json or not sys.stdout.isatty()):
            note(f"{result.image}: {result.reason}")
    if not as_json:
        if statuses.total() > 1:
            say(
                f"\n{statuses.total()} images: {statuses['analysed']} analysed, "
                f"{statuses['rejected']} rejected, {statuses['error']} unreadable."
            )
        _say_accuracy(analysed.values(), models, threshold)
    if out:
        note(f"Report: {out / 'report.html'}")
    return statuses


def _described(result: Result) -> str:
    lines = [f"{result.image}: {result.summary}"]
    for number, finding in enumerate(wording.in_reading_order(result.findings or ()), 1):
        if not wording.is_context(finding.label):
            x0, y0, x1, y1 = finding.box
            x, y = (x0 + x1) / 2, (y0 + y1) / 2
            where = f"{wording.place(finding, result)}, at x {x:.0f}, y {y:.0f}"
            name = wording.class_name(finding.label, result.kind)
            lines.append(f"  {number}. {name}, score {finding.score:.2f}. {where}.")
    return "\n".join(lines)


def _say_accuracy(
    results: Iterable[Result], models: Iterable[str], threshold: float | None
) -> None:
    cards = [bundle.card for bundle in cariesight.models(models)]
    for result in results:
        if card := wording.detector_of(result, cards):
            cautions = wording.cautions(card, threshold=threshold, assumed=result.assumed)
            say("\n  ".join([f"\nModel {card.id}:", *wording.accuracy(card), *cautions]))
