"""The files that list every image of a results folder."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from cariesight.core.card import ModelCard
from cariesight.core.files import replacing
from cariesight.core.result import Result
from cariesight.core.teeth import Notation
from cariesight.reports import wording
from cariesight.reports.pages import write_page
from cariesight.reports.spreadsheet import write_csv


@dataclass(frozen=True, slots=True)
class _Row:
    stem: str
    """The image's own files, relative to the folder and without their suffix."""
    result: Result
    earlier: bool
    counts: list[int | None]
    """By class. None where the image was not searched for that class, or not analysed at all."""

    @property
    def link(self) -> str:
        return quote(self.stem)

    @property
    def run(self) -> str:
        return "earlier" if self.earlier else "latest"


class Listing:
    """Results in order, kept in a scratch database so that memory does not grow with them."""

    def __init__(self, scratch: Path, cards: Sequence[ModelCard], notation: Notation) -> None:
        self._cards = cards
        self._notation = notation
        self._used_cards: dict[str, ModelCard] = {}
        self._classes: set[str] = set()
        self._totals: Counter[str] = Counter()
        self._database = sqlite3.connect(scratch, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
            "CREATE TABLE results (stem TEXT, line TEXT, sought TEXT, earlier INTEGER);"
            "CREATE INDEX stems ON results (stem);"
        )

    def __contains__(self, stem: str) -> bool:
        found = self._database.execute("SELECT 1 FROM results WHERE stem = ?", (stem,))
        return found.fetchone() is not None

    def add(self, stem: str, result: Result, sought: Sequence[str], *, earlier: bool) -> None:
        """`sought` names the classes that the image was searched for."""
        row = stem, result.to_json(), json.dumps(sought), earlier
        self._database.execute("INSERT INTO results VALUES (?, ?, ?, ?)", row)
        self._classes.update(sought, (finding.label for finding in result.findings or ()))
        self._totals.update(["earlier"] if earlier else ["images", result.status])
        if result.findings is not None and not earlier:
            self._totals["assumed"] += result.assumed
            self._totals["marked"] += not all(wording.is_context(f.label) for f in result.findings)
            if card := wording.detector_of(result, self._cards):
                self._used_cards[card.id] = card

    def only_stem(self) -> str | None:
        """The image of a run that had just one."""
        query = "SELECT DISTINCT stem FROM results WHERE NOT earlier LIMIT 2"
        stems: list[str] = [stem for (stem,) in self._database.execute(query)]
        return stems[0] if len(stems) == 1 else None

    def write_lines(self, path: Path) -> None:
        with replacing(path) as draft, draft.open("w", encoding="ascii", newline="") as file:
            for earlier in (False, True):
                file.writelines(f"{line}\n" for _, line, _ in self._stored(earlier))

    def write_summary(self, path: Path) -> None:
        counts = [f"{label}_marks" for label in self._columns()]
        about = "reason", "assumed", "models", "run", "report"
        header = ["image", "status", "kind", *counts, *about]
        write_csv(path, header, map(_summary_cells, self._all_rows()))

    def write_findings(self, path: Path) -> None:
        header = ["image", "number", "label", "score", "tooth", "place", "x0", "y0", "x1", "y1"]
        cells = (cells for row in self._all_rows() for cells in _finding_cells(row, self._notation))
        write_csv(path, [*header, "run"], cells)

    def write_index(self, path: Path, threshold: float | None) -> None:
        write_page(
            path,
            "listing.html",
            totals=self._totals,
            classes=self._columns(),
            latest=self._rows(earlier=False),
            earlier=self._rows(earlier=True),
            cards=self._used_cards.values(),
            threshold=threshold,
            wording=wording,
        )

    def close(self) -> None:
        self._database.close()

    def _columns(self) -> list[str]:
        sought = (name for card in self._cards if card.role == "detector" for name in card.classes)
        labels = wording.lesions_first([*sought, *self._classes])
        return [label for label in labels if not wording.is_bare_tooth(label)]

    def _stored(self, earlier: bool) -> Iterator[tuple[str, str, str]]:
        """This run's results as they were added, or those of earlier runs by name."""
        order = "stem" if earlier else "rowid"
        query = f"SELECT stem, line, sought FROM results WHERE earlier = ? ORDER BY {order}"
        return self._database.execute(query, (earlier,))

    def _rows(self, earlier: bool) -> Iterator[_Row]:
        columns = self._columns()
        for stem, line, sought in self._stored(earlier):
            result = Result.from_dict(json.loads(line))
            counts = Counter(dict.fromkeys(json.loads(sought), 0))
            counts.update(finding.label for finding in result.findings or ())
            yield _Row(stem, result, earlier, [counts.get(label) for label in columns])

    def _all_rows(self) -> Iterator[_Row]:
        return chain(self._rows(earlier=False), self._rows(earlier=True))


def _summary_cells(row: _Row) -> list[object]:
    result = row.result
    about = result.reason, "yes" if result.assumed else "no", " ".join(result.models)
    page = f"{row.stem}.html"
    return [result.image, result.status, result.kind, *row.counts, *about, row.run, page]


def _finding_cells(row: _Row, notation: Notation) -> Iterator[list[object]]:
    result = row.result
    for number, each in enumerate(wording.in_reading_order(result.findings or ()), 1):
        tooth = each.tooth and wording.written(each.tooth, notation)
        about = each.label, each.score, tooth, wording.place(each, result, notation)
        yield [result.image, number, *about, *each.box, row.run]
