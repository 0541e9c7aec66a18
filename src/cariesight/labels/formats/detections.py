"""The output of `cariesight detect --json`: one result on each line."""

from typing import Any

from cariesight.core.teeth import UNNUMBERED
from cariesight.labels.builder import Builder, Part, polygon


def read(builder: Builder, results: list[dict[str, Any]]) -> None:
    file = builder.at
    for number, result in enumerate(results, 1):
        builder.at = f"{file}, result {number}"
        known = len(builder.entries)
        entry = builder.image(result["image"], result.get("width"), result.get("height"))
        if entry.number < known and builder.reader in entry.readers:
            builder.note(f"left out a second result for {entry.name}")
        elif (objects := _objects(result, builder.part)) is None:
            entry.rejected_by.add(builder.reader)
        else:
            entry.rejected_by.discard(builder.reader)  # A later run got further.
            entry.readers.add(builder.reader)
            for found in objects:
                outline = tuple(x for part in found.get("outline") or () for x in polygon(part))
                label = builder.label(found["label"])
                builder.mark(entry, label, found["box"], score=found["score"], outline=outline)


def _objects(result: dict[str, Any], part: Part) -> list[dict[str, Any]] | None:
    """None for an image that was not analysed. It may have been given a region all the same."""
    if part == "region":
        region = result.get("region")
        return [{"label": "region", "box": region, "score": None}] if region else None
    if result["status"] != "analysed":
        return None
    if part == "teeth":
        return [{**one, "label": one["number"] or UNNUMBERED} for one in result.get("teeth") or ()]
    return list(result["findings"])
