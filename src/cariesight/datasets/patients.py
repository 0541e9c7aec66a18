"""Giving each image its patient, from a table, its file name or its DICOM header."""

import os
import re
from dataclasses import replace
from pathlib import Path

from cariesight.core.case import Case, LabelSet, Note
from cariesight.core.errors import InputError, UsageError
from cariesight.labels.names import candidates, some, without_suffix
from cariesight.labels.pseudonyms import pseudonym
from cariesight.labels.sheets import IMAGE_HEADINGS, PATIENT_HEADINGS, read_sheet

_PLACEHOLDER = "{patient}"


def with_patients(labels: LabelSet, source: str) -> LabelSet:
    """The set with pseudonyms from `source`: `dicom`, a CSV table or a file-name pattern.

    A pattern is like `{patient}_*`, or a regular expression whose first group is the id. Every
    image must get a patient, or have one already: one without could leak across a split.
    """
    if source.lower() == "dicom":
        ids, where = [_from_dicom(case) for case in labels.cases], "The DICOM headers give"
    elif source.lower().endswith((".csv", ".tsv", ".txt")) or os.path.isfile(source):
        ids, where = _from_table(labels, Path(source)), f"{source} gives"
    else:
        pattern = _compiled(source)
        ids, where = [_from_name(case, pattern) for case in labels.cases], "The pattern gives"
    cases = [
        replace(case, patient=pseudonym(patient or "") or case.patient)
        for case, patient in zip(labels.cases, ids, strict=True)
    ]
    lacking = [case.name for case in cases if not case.patient]
    if lacking or (cases and not any(ids)):
        raise InputError(
            f"{where} no patient for {some(lacking or [case.name for case in cases])}. Every image "
            "needs one, or a patient could land on both sides of a split."
        )
    notes = labels.notes
    if len(cases) > 20 and len({case.patient for case in cases}) == 1:
        notes += (Note("--patients", f"all {len(cases):,} images have the same patient", False),)
    return replace(labels, cases=tuple(cases), notes=notes)


def _from_dicom(case: Case) -> str | None:
    from cariesight.imaging.reading import read_patient_id

    if case.path is None:
        raise InputError(f"{case.name} was not found. Give the DICOM files' folder with --images.")
    try:
        return read_patient_id(case.path)
    except InputError as error:
        raise InputError(f"{case.path}: {error}.") from None


def _from_table(labels: LabelSet, path: Path) -> list[str | None]:
    headings = {"image": (*IMAGE_HEADINGS, "imageid", "name"), "patient": PATIENT_HEADINGS}
    patients: dict[str, str | None] = {}
    for line, row in read_sheet(path, headings, "the columns image and patient").rows:
        if len(row) == 2:
            if re.fullmatch(r"\d[.,]\d+E\+\d+", row["patient"]):
                raise InputError(
                    f"{path}, line {line}: a spreadsheet has rounded the patient id to scientific "
                    "notation. Format the column as text and enter the ids again."
                )
            name, patient = row["image"].replace("\\", "/"), pseudonym(row["patient"])
            if patients.setdefault(name, patient) != patient:
                raise InputError(f"{path}, line {line}: {name} already has another patient.")
    names, found = list(patients), []
    fitting = candidates([case.name for case in labels.cases], names)
    for case, fits in zip(labels.cases, fitting, strict=True):
        if len({patients[names[fit]] for fit in fits}) > 1:
            rivals = some([names[fit] for fit in fits])
            raise InputError(f"{path}: {case.name} is ambiguous, as the table has {rivals}.")
        found.append(patients[names[fits[0]]] if fits else None)
    return found


def _compiled(pattern: str) -> re.Pattern[str]:
    if pattern.count(_PLACEHOLDER) == 1:
        parts = re.split(r"(\{patient\}|\*+|\?)", pattern.replace("\\", "/"))
        meaning = {_PLACEHOLDER: "([^/]+?)", "*": "[^/]*?", "?": "[^/]"}
        body = "".join(meaning.get(re.sub(r"\*+", "*", p), re.escape(p)) for p in parts)
        return re.compile(f"^{body}$", re.IGNORECASE)
    try:
        expression = re.compile(pattern)
    except (re.error, OverflowError, RecursionError):
        expression = re.compile("")
    if not expression.groups:
        raise UsageError(
            f"--patients takes `dicom`, a CSV file, a pattern such as '{_PLACEHOLDER}_*', or a "
            f"regular expression with a group around the id. {pattern!r} is none of these."
        )
    return expression


def _from_name(case: Case, pattern: re.Pattern[str]) -> str | None:
    """Folders count only where the pattern has a slash, the nearest first."""
    parts = case.name.split("/")
    has_folders = "/" in pattern.pattern.replace("[^/]", "")
    if has_folders and len(parts) == 1 and case.path:
        parts = list(case.path.parts)
    for length in range(1, len(parts) + 1 if has_folders else 2):
        tail = "/".join(parts[-length:])
        if match := pattern.search(without_suffix(tail)) or pattern.search(tail):
            return match["patient" if "patient" in pattern.groupindex else 1]
    return None
