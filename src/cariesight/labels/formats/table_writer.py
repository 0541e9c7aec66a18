"""Writing CSV that a spreadsheet opens, and that reads back as it was."""

import csv
from collections.abc import Iterator
from pathlib import Path

from cariesight.core.case import Case, LabelSet
from cariesight.core.cells import as_text
from cariesight.core.files import replacing
from cariesight.core.findings import Findings
from cariesight.labels.locating import names_from

_ALWAYS = ("image", "reader", "status", "class", "x0", "y0", "x1", "y1")
_WHERE_USED = ("score", "votes", "ignored", "image_width", "image_height", "patient", "subset")


def write(labels: LabelSet, path: Path) -> list[str]:
    """Returns what the format could not hold."""
    names = names_from(path.parent, labels.cases)
    rows = [row for pair in zip(names, labels.cases, strict=True) for row in _rows(*pair)]
    used = set().union(*rows)
    header = [*_ALWAYS, *(column for column in (*_WHERE_USED, "outline") if column in used)]
    # Without the byte-order mark, Excel garbles accents.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows([row.get(column, "") for column in header] for row in rows)
    has_unused = len({row["class"] for row in rows if "class" in row}) < len(labels.classes)
    lost = {"classes without a box": has_unused, "credits": bool(labels.credits)}
    return [what for what, is_lost in lost.items() if is_lost]


def _rows(name: str, case: Case) -> Iterator[dict[str, str]]:
    texts = {"image": name, "patient": case.patient, "subset": case.subset}
    image = {column: _text(text) for column, text in texts.items() if text}
    if case.size:
        image |= {"image_width": str(case.size[0]), "image_height": str(case.size[1])}
    for reader, findings in case.readings.items():
        reading = {**image, "reader": _text(reader), "status": "read"}
        yield from [reading | cells for cells in _objects(findings)] or [reading]
    for reader in sorted(case.rejected_by):
        yield {**image, "reader": _text(reader), "status": "rejected"}
    if not case.readings and not case.rejected_by:
        yield {**image, "status": "unread"}


def _objects(findings: Findings) -> Iterator[dict[str, str]]:
    for row, (name, box) in enumerate(zip(findings.names, findings.boxes.tolist(), strict=True)):
        cells = {"class": _text(name), **dict(zip(_ALWAYS[4:], map(_number, box), strict=True))}
        if findings.scores is not None:
            cells["score"] = repr(float(findings.scores[row]))
        if findings.votes is not None:
            cells["votes"] = str(findings.votes[row])
        if findings.ignored is not None:
            cells["ignored"] = str(int(findings.ignored[row]))
        if findings.outlines and findings.outlines[row]:
            parts = (" ".join(map(_number, part.flat)) for part in findings.outlines[row])
            cells["outline"] = _text(" | ".join(parts))
        yield cells


def _text(cell: str) -> str:
    """Reading drops a leading apostrophe, so one that belongs to the text is doubled."""
    return f"'{cell}" if cell.startswith("'") else as_text(cell)


def _number(value: float) -> str:
    return f"{value:.6f}".rstrip("0").rstrip(".")
