"""The output of `cariesight detect --json`: one result on each line."""

from typing import Any

from cariesight.labels.builder import Builder


def read(builder: Builder, results: list[dict[str, Any]]) -> None:
    file = builder.at
    for number, result in enumerate(results, 1):
        builder.at = f"{file}, result {number}"
        known = len(builder.entries)
        entry = builder.image(result["image"], result.get("width"), result.get("height"))
        if entry.number < known and builder.reader in entry.readers:
            builder.note(f"left out a second result for {entry.name}")
        elif result["status"] != "analysed":
            entry.rejected_by.add(builder.reader)
        else:
            entry.rejected_by.discard(builder.reader)  # A later run got further.
            entry.readers.add(builder.reader)
            for found in result["findings"]:
                label = builder.label(found["label"])
                builder.mark(entry, label, found["box"], score=found["score"])
