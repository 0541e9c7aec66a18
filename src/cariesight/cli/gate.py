"""`cariesight gate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import cariesight
from cariesight.cli.console import say_results
from cariesight.cli.detect import Models
from cariesight.cli.options import AsJson
from cariesight.core.gate import DEFAULT_LIMITS, GateLimits, GateResult


def _limit(text: str) -> Any:
    return typer.Option(help=text, metavar="0..1", rich_help_panel="Limits")


Paths = Annotated[list[Path], typer.Argument(help="Photos or folders.", readable=False)]
Out = Annotated[Path | None, typer.Option(help="Write each accepted photo's crop here.")]
Margin = Annotated[float, typer.Option(help="Widen crops by this share of their longer side.")]
MinSize = Annotated[float, _limit("Too far: the teeth span less than this share of the picture.")]
MaxSize = Annotated[float, _limit("Too close: the teeth span more than this share.")]
MinBrightness = Annotated[float, _limit("Too dark: the teeth are below this share of white.")]
MinSharpness = Annotated[float, _limit("Too blurred: 0.25 is no edge at all, 0.4 a usual photo.")]


def command(
    paths: Paths,
    as_json: AsJson = False,
    out: Out = None,
    margin: Margin = 0,
    model: Models = None,
    min_size: MinSize = DEFAULT_LIMITS.min_size,
    max_size: MaxSize = DEFAULT_LIMITS.max_size,
    min_brightness: MinBrightness = DEFAULT_LIMITS.min_brightness,
    min_sharpness: MinSharpness = DEFAULT_LIMITS.min_sharpness,
) -> None:
    """Accept or refuse photos as usable pictures of teeth, and crop them."""
    limits = GateLimits(
        min_size=min_size,
        max_size=max_size,
        min_brightness=min_brightness,
        min_sharpness=min_sharpness,
    )
    results = cariesight.gate_all(paths, out=out, models=model or [], limits=limits, margin=margin)
    outcomes = "accepted", "refused"
    if say_results(
        results, as_json=as_json, describe=_described, outcome=_outcome, outcomes=outcomes
    ):
        raise typer.Exit(1)


def _outcome(result: GateResult) -> str:
    if result.problem == "unreadable":
        return "unreadable"
    return "accepted" if result.accepted else "refused"


def _described(result: GateResult) -> str:
    if result.box is None or not result.accepted:
        return f"{result.image}: Refused. {result.reason}"
    x0, y0, x1, y1 = map(round, result.box)
    saved = f" Crop: {result.crop_file}" if result.crop_file else ""
    return (
        f"{result.image}: Accepted, score {result.score:.2f}. "
        f"Teeth at x {x0} to {x1}, y {y0} to {y1}.{saved}"
    )
