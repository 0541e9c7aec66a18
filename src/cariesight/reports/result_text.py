"""A result as text for the terminal."""

from cariesight.core.result import Finding, Result
from cariesight.core.teeth import NOTATION_NAMES, ROUND, Notation, written
from cariesight.reports import tooth_chart, wording


def result_text(result: Result, notation: Notation) -> str:
    """The summary, each tooth with a lesion, the lesions on no tooth, and the teeth not seen."""
    loose = [[mark] for mark in wording.numbered(result) if mark[1].tooth is None]
    lines = [f"{result.image}: {result.summary}"]
    for marks in [*wording.by_tooth(result).values(), *loose]:
        first = marks[0][1]  # Lesions come first.
        if not wording.is_context(first.label):
            listed = "; ".join(
                f"{wording.class_name(each.label, result.kind)} "
                f"(mark {number}, score {each.score:.2f})"
                for number, each in marks
            )
            lines.append(f"{_where(first, result, notation)}: {listed}.")
    if result.teeth:
        lines.append(" ".join([*_seen(result, notation), *tooth_chart.omissions(result)]))
    return "\n  ".join(lines)


def _where(finding: Finding, result: Result, notation: Notation) -> str:
    place, (x0, y0, x1, y1) = wording.place(finding, result, notation), finding.box
    return place if finding.tooth else f"{place}, at x {(x0 + x1) / 2:.0f}, y {(y0 + y1) / 2:.0f}"


def _seen(result: Result, notation: Notation) -> list[str]:
    signs = {n: each for arch in tooth_chart.chart(result) for n, each in arch.items()}
    if not signs:
        return []
    seen = sum(tooth.number is not None for tooth in result.teeth or ())
    unseen = [written(number, notation) for number in ROUND if "unseen" in signs[number]]
    others = f"; not seen: {', '.join(unseen)}" if unseen else ""
    return [f"{seen} of {len(ROUND)} teeth numbered ({NOTATION_NAMES[notation]}){others}."]
