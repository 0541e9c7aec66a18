"""CSV: a row for each box, and one without a box for an image with no findings."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeAlias

from cariesight.core.boxes import Box
from cariesight.labels.builder import Builder, Entry, polygon
from cariesight.labels.names import class_key, id_key, means_rejected, subset_in, without_suffix
from cariesight.labels.sheets import (
    IMAGE_HEADINGS,
    PATIENT_HEADINGS,
    Rows,
    number_parser,
    read_header,
    read_sheet,
)

_Numbers: TypeAlias = dict[str, float]

_NUMBERS = {
    "x0": ("x0", "xmin", "minx", "left", "xtl"),
    "y0": ("y0", "ymin", "miny", "top", "ytl"),
    "x1": ("x1", "xmax", "maxx", "right", "xbr"),
    "y1": ("y1", "ymax", "maxy", "bottom", "ybr"),
    "x2": ("x2",),
    "y2": ("y2",),
    "x": ("x", "bboxx"),
    "y": ("y", "bboxy"),
    "cx": ("cx", "xcenter", "xcentre", "centerx", "centrex"),
    "cy": ("cy", "ycenter", "ycentre", "centery", "centrey"),
    "w": ("w", "boxwidth", "bboxwidth", "bboxw"),
    "h": ("h", "boxheight", "bboxheight", "bboxh"),
    "width": ("width",),
    "height": ("height",),
    "image_width": ("imagewidth", "imgwidth"),
    "image_height": ("imageheight", "imgheight"),
    "score": ("score", "confidence", "conf", "confidencescore", "probability", "prob"),
    "votes": ("votes",),
}
_CLASS_HEADINGS = ("class", "label", "classname", "labelname", "category", "categoryname")
_READER_HEADINGS = ("reader", "annotator", "rater", "observer", "examiner", "dentist")
HEADINGS = {
    "image": (*IMAGE_HEADINGS, "imageid"),
    "class": (*_CLASS_HEADINGS, "grade", "diagnosis", "finding"),
    "reader": (
        *_READER_HEADINGS,
        *(f"{who}{end}" for end in ("id", "name") for who in _READER_HEADINGS),
    ),
    "patient": PATIENT_HEADINGS,
    "status": ("status",),
    "rejected": ("rejected",),
    "subset": ("subset", "split"),
    "ignored": ("ignored", "iscrowd", "difficult"),
    "outline": ("outline",),
    **_NUMBERS,
}
_NEEDS = "the columns image, class, x0, y0, x1 and y1 (or xmin to ymax, or x, y, width and height)"
_CORNERS = (("x0", "y0", "x1", "y1"), ("x1", "y1", "x2", "y2"))
_STARTS = (("x", "y"), ("x0", "y0"), ("x1", "y1"), ("cx", "cy"))
_NO_VALUE = ("na", "n/a", "nan", "null", "none", "-", "#n/a")
_NOTHING_FOUND = ("healthy", "normal", "negative", "no finding", "no findings", "no caries")
_READ = ("", "read", "analysed", "done", "ok", "complete", "completed", "reviewed", *_NOTHING_FOUND)
_UNREAD = ("unread", "not read", "skipped", "pending")
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x"), ("", "0", "0.0", "false", "no", "n")


def holds_boxes(path: Path) -> bool:
    """False for the other tables in a data set's folder, such as those of patients."""
    try:
        return bool(_box_columns(read_header(path, HEADINGS)))
    except ValueError:
        return False


def read(builder: Builder, path: Path) -> None:
    sheet = read_sheet(path, HEADINGS, _NEEDS)
    columns = _box_columns(sheet.columns)
    numeric = [column for column in _NUMBERS if column in sheet.columns]
    parse = number_parser(path, sheet, numeric)
    if "class" not in sheet.columns:
        builder.note("there is no class column, so every box is caries", mended=True)

    rows = _without_remarks(builder, path, sheet.rows)
    spellings = dict.fromkeys(row["reader"] for _, row in rows if "reader" in row)
    first = {id_key(name): name for name in reversed(spellings)}
    readers = {name: first[id_key(name)] for name in spellings}

    entries, reach = [], 0.0
    for line, row in rows:
        builder.at = f"{path}, line {line}"
        numbers = _numbers(row, numeric, parse)
        box = _box(numbers, columns)
        entry = builder.image(
            row.get("image", ""),
            *_image_size(numbers, columns, box),
            patient=row.get("patient"),
            subset=subset_in(row["subset"]) or row["subset"] if "subset" in row else None,
        )
        entries.append(entry)
        reach = max(reach, *box) if box else reach
        row.setdefault("class", "caries" if box and "class" not in sheet.columns else "")
        if class_key(row.get("status", "")) in _UNREAD and not box:
            continue
        if "reader" not in row and len(first) > 1:
            raise ValueError("the row has no reader. A healthy image needs a row for each reader")
        reader = readers[row["reader"]] if "reader" in row else min(readers, default=builder.reader)
        _read_row(builder, entry, reader, row, numbers, box)
    for entry in entries:
        entry.relative = 0 < reach <= 1.5  # No lesion ends within a pixel of the corner.


def _without_remarks(builder: Builder, path: Path, rows: Rows) -> Rows:
    """A footnote or a row of totals must not become an image, least of all a healthy one."""
    names = {row.get("image", "") for _, row in rows if len(row) > 1}
    are_files = any(without_suffix(name) != name for name in names)
    boxed = {row.get("image", "") for _, row in rows if not row.keys().isdisjoint(_NUMBERS)}
    have_spaces = any(" " in name for name in boxed)
    kept = []
    for line, row in rows:
        name = row.get("image", "")
        is_prose = " " in name and (are_files or (boxed and not have_spaces))
        is_text = name and name not in boxed and without_suffix(name) == name
        is_remark = is_text and (is_prose or (are_files and len(row) == 1))
        is_total = name.lower().rstrip(":") in ("total", "totals", "sum")
        if (is_remark or is_total) and row.get("status") not in ("read", "rejected", "unread"):
            builder.at = f"{path}, line {line}"
            builder.note("left out a row that is not about an image")
        else:
            kept.append((line, row))
    return kept


def _read_row(
    builder: Builder,
    entry: Entry,
    reader: str,
    row: dict[str, str],
    numbers: _Numbers,
    box: Box | None,
) -> None:
    status = class_key(row.get("status", ""))
    parts = row["outline"].split("|") if "outline" in row else []
    outline = tuple(points for part in parts for points in polygon(part.split()))
    if status in ("rejected", "error", "not analysed") or _is_yes(row, "rejected"):
        entry.rejected_by.add(reader)
    elif box or outline:
        builder.mark(
            entry,
            builder.label(row["class"]),
            box,
            reader=reader,
            outline=outline,
            score=numbers.get("score"),
            votes=numbers.get("votes"),
            ignored=_is_yes(row, "ignored"),
        )
    elif means_rejected(row["class"]):
        entry.rejected_by.add(reader)
    elif status not in _READ:
        raise ValueError(
            f"with the status {row['status']!r} and no box, the image may be healthy or unread. "
            "Write read, unread or rejected"
        )
    else:
        entry.readers.add(reader)
        if class_key(row["class"]) not in ("", *_NOTHING_FOUND, *_NO_VALUE):
            builder.note(f"left out a row of the class {row['class']} that has no box")


def _box_columns(present: Collection[str]) -> tuple[str, ...]:
    sized = [(*start, *size) for size in (("w", "h"), ("width", "height")) for start in _STARTS]
    for columns in (*_CORNERS, *sized):
        if all(column in present for column in columns):
            return columns
    raise ValueError(f"the header lacks a box; it needs {_NEEDS}")


def _numbers(row: dict[str, str], columns: list[str], parse: Callable[[str], float]) -> _Numbers:
    return {c: parse(row[c]) for c in columns if c in row and row[c].lower() not in _NO_VALUE}


def _box(numbers: _Numbers, columns: tuple[str, ...]) -> Box | None:
    values = [numbers[column] for column in columns if column in numbers]
    if not any(values):  # Scripts write four zeros for no box.
        return None
    if len(values) < 4:
        raise ValueError(f"the box has {len(values)} of its four numbers")
    x, y, across, down = values
    if columns in _CORNERS:
        return x, y, across, down
    if columns[0] == "cx":
        x, y = x - across / 2, y - down / 2
    return x, y, x + across, y + down


def _image_size(numbers: _Numbers, columns: tuple[str, ...], box: Box | None) -> list[float]:
    if "image_width" in numbers or "width" in columns:
        return [numbers.get("image_width", 0), numbers.get("image_height", 0)]
    width, height = numbers.get("width", 0), numbers.get("height", 0)
    # Beside corners, these are the image's in TensorFlow's layout, but the box's in others.
    is_own = box and abs(box[2] - box[0] - width) <= 1 and abs(box[3] - box[1] - height) <= 1
    return [] if is_own else [width, height]


def _is_yes(row: dict[str, str], column: str) -> bool:
    cell = row.get(column, "").lower()
    if cell not in (*_YES, *_NO, *_NO_VALUE):
        raise ValueError(f"{column} should be 1 or 0, not {cell!r}")
    return cell in _YES
