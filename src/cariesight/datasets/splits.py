"""Seeded, stratified splits that keep each patient and each picture's copies on one side."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError, UsageError
from cariesight.datasets.copies import Copies, connected, find_copies, sharing
from cariesight.datasets.leaks import find_leaks
from cariesight.labels.joining import counterparts

_LEAKS_NAMED = 10


@dataclass(frozen=True, slots=True)
class Split:
    train: LabelSet
    val: LabelSet
    test: LabelSet

    @property
    def parts(self) -> dict[str, LabelSet]:
        return {"train": self.train, "val": self.val, "test": self.test}


@dataclass(frozen=True, slots=True)
class Pool:
    """The images to be split, in units that must stay whole."""

    labels: LabelSet
    units: list[list[Case]]
    kept_out: list[Case]
    """Consensus images, and those tied to one by a patient or a copy."""
    copies: Copies
    """Indices run over the labels' cases, then those of the consensus set."""

    @staticmethod
    def of(labels: LabelSet, consensus: LabelSet | None = None) -> "Pool":
        """An image without a reading is in no unit, but still ties its patient to its copies."""
        own, guarded = labels.cases, consensus.cases if consensus else ()
        cases = own + guarded
        copies = find_copies(cases)
        ties = [*copies.groups, *sharing(case.patient for case in cases)]
        twins = enumerate(counterparts(guarded, own), len(own))
        ties += [[index, twin] for index, twin in twins if twin is not None]
        units, kept_out = [], []
        for group in connected(len(cases), ties):
            members = [own[index] for index in group if index < len(own) and own[index].readings]
            if group[-1] >= len(own):
                kept_out += members
            elif members:
                units.append(sorted(members, key=_name))
        return Pool(labels, units, sorted(kept_out, key=_name), copies)

    def three_ways(self, val: float, test: float, seed: int) -> Split:
        """One split, with these shares of the images for validation and for the test."""
        if not (val >= 0 and test >= 0 and val + test < 1):
            raise UsageError(
                f"Validation and test shares of {val:g} and {test:g} make no split: "
                "each is a fraction, such as 0.15, and together they stay below 1."
            )
        return self._split(*self.deal([1 - val - test, val, test], seed))

    def folds(self, count: int, seed: int) -> list[Split]:
        """Fold k tests on part k, validates on the next and trains on the others."""
        if count < 3:
            raise UsageError("At least 3 folds are needed: to train, to validate and to test.")
        self._need(count)
        parts = self.deal([1 / count] * count, seed)
        turns = (parts[turn:] + parts[:turn] for turn in range(count))
        return [
            self._split([case for part in train for case in part], val, test)
            for test, val, *train in turns
        ]

    def deal(self, shares: Sequence[float], seed: int) -> list[list[Case]]:
        """Parts that each hold their share of the images, of each class and of its boxes.

        Each unit goes where it adds least to the sum of load squared over share, which is
        smallest when loads are in proportion to shares. No part with a share stays empty.
        """
        wanted = np.flatnonzero(shares)
        self._need(len(wanted))
        contents = self._contents()
        weighted = contents / np.maximum((contents**2).sum(axis=0), 1)
        rarity = np.where(contents > 0, (contents > 0).sum(axis=0), np.inf).min(axis=1)
        lots = [_lot(seed, unit[0].name) for unit in self.units]
        # Large units and rare classes go first, while the others can still even them out.
        order = np.lexsort((np.array(lots), rarity, -contents[:, 0]))

        parts: list[list[Case]] = [[] for _ in shares]
        loads, room = np.zeros((len(wanted), contents.shape[1])), np.array(shares)[wanted]
        for dealt, unit in enumerate(order):
            cost = (2 * loads + contents[unit]) @ weighted[unit] / room
            filled = loads[:, 0] > 0
            if len(order) - dealt == len(wanted) - filled.sum():
                cost[filled] = np.inf
            cheapest = np.flatnonzero(cost <= cost.min() * (1 + 1e-9))
            choice = cheapest[lots[unit] % len(cheapest)]
            loads[choice] += contents[unit]
            parts[wanted[choice]] += self.units[unit]
        return parts

    def _contents(self) -> Floats:
        """For each unit: images, images without a box, and images with and boxes of each class."""
        classes = len(self.labels.classes)
        contents = np.zeros((len(self.units), 2 + 2 * classes))
        for row, unit in zip(contents, self.units, strict=True):
            for case in unit:
                boxes = np.zeros(classes)
                for findings in case.readings.values():
                    boxes = np.maximum(boxes, np.bincount(findings.labels, minlength=classes))
                row += np.concatenate([[1, not boxes.any()], boxes > 0, boxes])
        return contents

    def _need(self, parts: int) -> None:
        if len(self.units) < parts:
            raise InputError(
                f"{sum(map(len, self.units))} images cannot fill {parts} parts: with each patient "
                f"and each picture's copies kept together, they form {len(self.units)} group(s)."
            )

    def _split(self, train: list[Case], val: list[Case], test: list[Case]) -> Split:
        def part(cases: list[Case], subset: str) -> LabelSet:
            return _sorted(self.labels, (replace(case, subset=subset) for case in cases))

        return Split(part(train, "train"), part(val, "val"), part(test, "test"))


def _name(case: Case) -> str:
    return case.name


def _sorted(labels: LabelSet, cases: Iterable[Case]) -> LabelSet:
    return labels.with_cases(sorted(cases, key=_name))


def _lot(seed: int, name: str) -> int:
    """A random number that neither the order of the cases nor NumPy's version can change."""
    digest = hashlib.sha256(f"{seed} {name}".encode(errors="backslashreplace")).digest()
    return int.from_bytes(digest[:7])


def hold_out(labels: LabelSet, share: float, seed: int) -> tuple[LabelSet, LabelSet]:
    """The rest, and about `share` of the images held out."""
    if not 0 <= share < 1:
        raise UsageError(f"The share to hold out is a fraction below 1, not {share:g}.")
    rest, held = Pool.of(labels).deal([1 - share, share], seed)
    return _sorted(labels, rest), _sorted(labels, held)


def folds(
    labels: LabelSet, count: int = 5, seed: int = 0, *, consensus: LabelSet | None = None
) -> list[Split]:
    """Cross-validation folds; five give the paper's three parts to train, one and one."""
    return Pool.of(labels, consensus).folds(count, seed)


def refuse_leaks(parts: Mapping[str, LabelSet]) -> None:
    """Raise InputError if one patient or one picture is in two of the named parts."""
    cases = [replace(case, subset=name) for name, part in parts.items() for case in part.cases]
    if leaks := find_leaks(cases, find_copies(cases)):
        lines = [f"  {leak}" for leak in leaks[:_LEAKS_NAMED]]
        if len(leaks) > _LEAKS_NAMED:
            lines.append(f"  and {len(leaks) - _LEAKS_NAMED} more")
        raise InputError(
            "The parts overlap, so their scores would flatter. "
            "`cariesight split` makes parts that do not.\n" + "\n".join(lines)
        )
