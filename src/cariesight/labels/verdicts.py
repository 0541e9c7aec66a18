"""The output of `cariesight gate --json`: one verdict on each line."""

import os
from pathlib import Path
from typing import Annotated, TypeAlias

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from cariesight.core.case import Case
from cariesight.core.errors import InputError, first_problem
from cariesight.evaluation.gate import Verdict
from cariesight.labels.documents import read_bytes, read_json
from cariesight.labels.mending import MAX_COORDINATE

_PADDING = b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n"
"""Byte-order marks and space, in UTF-8 or in the UTF-16 that PowerShell redirects to."""
_Edge: TypeAlias = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]


class _Line(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    image: str
    accepted: bool
    score: float | None = Field(ge=0, le=1)
    box: tuple[_Edge, _Edge, _Edge, _Edge] | None = None
    width: int | None = None
    height: int | None = None


def read_verdicts(path: Path) -> list[tuple[Case, Verdict]] | None:
    """None if the file is something else. An unread image has no verdict."""
    if not os.path.isfile(path) or not read_bytes(path, 64).lstrip(_PADDING).startswith(b"{"):
        return None
    document = read_json(path)
    entries = document if isinstance(document, list) else [document]
    if "accepted" not in entries[0]:
        return None
    verdicts: dict[str, tuple[Case, Verdict]] = {}
    for number, entry in enumerate(entries, 1):
        try:
            line = _Line.model_validate(entry)
        except ValidationError as error:
            raise InputError(f"{path}, result {number}: {first_problem(error)}.") from None
        if line.box and (line.box[0] > line.box[2] or line.box[1] > line.box[3]):
            raise InputError(f"{path}, result {number}: the box should be x0, y0, x1, y1.")
        if line.score is not None:
            verdict = Verdict(line.accepted, line.score, line.box)
            size = (line.width, line.height) if line.width and line.height else None
            case = Case(line.image.replace("\\", "/"), {}, Path(line.image), size)
            if verdicts.setdefault(case.name, (case, verdict))[1] != verdict:
                raise InputError(f"{path}, result {number}: {line.image} has another verdict too.")
    return list(verdicts.values())
