"""`cariesight detect`."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import cariesight
from cariesight.cli.console import note, say, say_results
from cariesight.cli.options import AsJson, ToothNotation
from cariesight.core.card import DentalKind
from cariesight.core.result import Result
from cariesight.core.teeth import Notation
from cariesight.reports import wording
from cariesight.reports.result_text import result_text

Paths = Annotated[
    list[Path], typer.Argument(help="Images, DICOM files or folders.", readable=False)
]
Out = Annotated[Path | None, typer.Option(help="Write overlays, reports and tables here.")]
Threshold = Annotated[float | None, typer.Option(help="Score cut-off, in place of the model's.")]
Models = Annotated[list[str] | None, typer.Option(help="A model's folder or name. Repeatable.")]
Assume = Annotated[DentalKind | None, typer.Option(help="Take every image to be of this kind.")]
Mirrored = Annotated[
    bool, typer.Option("--mirrored", help="The patient's right is on the image's right.")
]
Explain = Annotated[
    bool, typer.Option("--explain", help="With --out: add a heat map for each lesion.")
]
Dicom = Annotated[
    bool, typer.Option("--dicom", help="With --out: add DICOM objects for each DICOM file.")
]


def command(
    paths: Paths,
    as_json: AsJson = False,
    out: Out = None,
    threshold: Threshold = None,
    model: Models = None,
    assume: Assume = None,
    mirrored: Mirrored = False,
    notation: ToothNotation = "fdi",
    explain: Explain = False,
    dicom: Dicom = False,
) -> None:
    """Find caries in radiographs and mouth photos."""
    models = model or []
    results = cariesight.detect_all(
        paths,
        out=out,
        models=models,
        threshold=threshold,
        assume=assume,
        mirrored=mirrored,
        notation=notation,
        explain=explain,
        dicom=dicom,
    )
    show(results, as_json=as_json, out=out, notation=notation, models=models, threshold=threshold)


def show(
    results: Iterable[Result],
    *,
    as_json: bool,
    out: Path | None,
    notation: Notation,
    models: Iterable[str] = (),
    threshold: float | None = None,
) -> None:
    """Print results as they come, and exit with status 1 if an image was unreadable."""
    analysed: dict[str | None, Result] = {}

    def noted() -> Iterator[Result]:
        for result in results:
            if result.status == "analysed":
                analysed[result.kind] = result
            yield result

    unreadable = say_results(
        noted(),
        as_json=as_json,
        describe=partial(result_text, notation=notation),
        outcome=lambda result: "unreadable" if result.status == "error" else result.status,
        outcomes=("analysed", "rejected"),
    )
    if not as_json:
        _say_accuracy(analysed.values(), models, threshold)
    if out:
        note(f"Report: {out / 'report.html'}")
    if unreadable:
        raise typer.Exit(1)


def _say_accuracy(
    results: Iterable[Result], models: Iterable[str], threshold: float | None
) -> None:
    cards = [bundle.card for bundle in cariesight.models(models)]
    for result in results:
        if card := wording.detector_of(result, cards):
            cautions = wording.cautions(card, threshold=threshold, assumed=result.assumed)
            say("\n  ".join([f"\nModel {card.id}:", *wording.accuracy(card), *cautions]))
