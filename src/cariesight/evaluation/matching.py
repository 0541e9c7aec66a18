"""The one matcher: which prediction found which true object, over all images at once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from cariesight.core.boxes import Bools, Floats, Ints
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings
from cariesight.evaluation.protocols import Protocol as Protocol
from cariesight.evaluation.teeth import by_tooth

_PAIRS_AT_ONCE = 1 << 20
_MAX_TRUTHS = 2000
"""For one image and class. Every prediction is tried against each."""


@dataclass(frozen=True, slots=True, eq=False)
class Objects:
    """The objects of many images, in columns."""

    image: Ints
    row: Ints
    """Its place in that image's `Findings`."""
    label: Ints
    box: Floats
    score: Floats
    """1 where none was given."""
    ignored: Bools

    @classmethod
    def of(cls, images: Sequence[Findings]) -> Self:
        counts = np.array([len(findings) for findings in images], np.int64)
        filled = [findings for findings in images if len(findings)] or [Findings.empty(())]
        return cls(
            np.repeat(np.arange(len(images)), counts),
            _count_up(counts),
            np.concatenate([f.labels for f in filled]),
            np.concatenate([f.boxes for f in filled], dtype=np.float64),
            np.concatenate([np.ones(len(f)) if f.scores is None else f.scores for f in filled]),
            np.concatenate(
                [np.zeros(len(f), bool) if f.ignored is None else f.ignored for f in filled]
            ),
        )

    def __len__(self) -> int:
        return len(self.image)

    def __getitem__(self, rows: Ints | Bools) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))


@dataclass(frozen=True, slots=True, eq=False)
class MatchTable:
    """The fate of every prediction and true object. All scores are worked out from this."""

    protocol: Protocol
    classes: tuple[str, ...]
    images: int
    predictions: Objects
    """Best score first."""
    hit: Bools
    """(levels, predictions): it found a true object."""
    false_alarm: Bools
    """(levels, predictions). A prediction on an ignored object is neither this nor a hit."""
    truths: Objects
    """Those not ignored. `score` is that of the prediction that found it, or minus infinity."""

    def on(self, chosen: Bools) -> Self:
        """The table of the chosen images alone, which are numbered afresh."""
        number = np.cumsum(chosen) - 1
        kept = chosen[self.predictions.image]
        predictions, truths = self.predictions[kept], self.truths[chosen[self.truths.image]]
        return replace(
            self,
            images=int(chosen.sum()),
            predictions=replace(predictions, image=number[predictions.image]),
            hit=self.hit[:, kept],
            false_alarm=self.false_alarm[:, kept],
            truths=replace(truths, image=number[truths.image]),
        )


def match(
    truth: Sequence[Findings], predictions: Sequence[Findings], protocol: Protocol
) -> MatchTable:
    """Match the same images, in the same order and with the same classes.

    Within an image and class the best score chooses first, and among equal scores the best fit,
    so the order in which predictions are listed changes nothing.
    """
    class_lists = {findings.classes for findings in (*truth, *predictions)}
    if len(truth) != len(predictions) or len(class_lists) > 1:
        raise ValueError("truth and predictions need the same images and the same classes")
    classes = next(iter(class_lists), ())
    if protocol.name == "tooth":
        truth, predictions = by_tooth(truth, truth), by_tooth(predictions, truth)

    true, predicted = Objects.of(truth), Objects.of(predictions)
    true = true[np.argsort(true.image * len(classes) + true.label, kind="stable")]
    predicted = predicted[
        np.lexsort((*predicted.box.T, -predicted.score, predicted.label, predicted.image))
    ]
    group = predicted.image * len(classes) + predicted.label
    if protocol.max_detections is not None:
        counted = _place_in_run(group) < protocol.max_detections
        predicted, group = predicted[counted], group[counted]

    candidates = []
    for chooser, chosen in _pairs(group, true.image * len(classes) + true.label):
        if protocol.masks:
            from cariesight.evaluation.masks import mask_ious

            rows = np.c_[predicted.image[chooser], predicted.row[chooser], true.row[chosen]]
            crowd = true.ignored[chosen] & (protocol.name == "coco")
            fit = mask_ious(truth, predictions, rows, crowd)
        else:
            fit = protocol.affinity(predicted.box[chooser], true.box[chosen], true.ignored[chosen])
        near = fit >= protocol.levels[0]
        candidates.append((chooser[near], chosen[near], fit[near]))
    chooser, chosen, fit = map(np.concatenate, zip(*candidates, strict=True))

    order = _preferences(chooser, chosen, fit, true.ignored, protocol)
    chooser, chosen, fit = chooser[order], chosen[order], fit[order]
    turn = _turns(group, predicted.score, chooser, fit)
    taken = _take(turn, chooser, chosen, fit >= protocol.levels[:, None], true.ignored)

    hit = np.append(~true.ignored, False)[taken]
    found_at = np.full(len(true), -np.inf)
    found_at[taken[0, hit[0]]] = predicted.score[hit[0]]
    ranked = np.argsort(-predicted.score, kind="stable")
    truths = replace(true, score=found_at)[~true.ignored]
    return MatchTable(
        protocol,
        classes,
        len(truth),
        predicted[ranked],
        hit[:, ranked],
        taken[:, ranked] < 0,
        truths,
    )


def _count_up(lengths: Ints) -> Ints:
    """0 to length - 1, for each length in turn."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _place_in_run(ascending: Ints) -> Ints:
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending)


def _pairs(groups: Ints, true_groups: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Each prediction with each true object of its image and class, in batches."""
    first = np.searchsorted(true_groups, groups)
    count = np.searchsorted(true_groups, groups, side="right") - first
    if count.max(initial=0) > _MAX_TRUTHS:
        raise InputError(
            f"An image has {count.max():,} true objects of one class; the limit is {_MAX_TRUTHS:,}."
        )
    for rows in np.array_split(np.arange(len(groups)), count.sum() // _PAIRS_AT_ONCE + 1):
        each = count[rows]
        yield np.repeat(rows, each), np.repeat(first[rows], each) + _count_up(each)


def _preferences(
    chooser: Ints, chosen: Ints, fit: Floats, ignored: Bools, protocol: Protocol
) -> Ints:
    """The pairs that each prediction will try, in order. Equal fits go as in the reference tool."""
    if protocol.name == "voc":
        order = np.lexsort((chosen, -fit, chooser))
        no_second_choice: Ints = order[_place_in_run(chooser[order]) == 0]
        return no_second_choice
    return np.lexsort((-chosen, -fit, ignored[chosen], chooser))


def _turns(group: Ints, score: Floats, chooser: Ints, fit: Floats) -> Ints:
    """When each prediction chooses within its group; -1 if it has nothing to choose from."""
    choosers, favourite = np.unique(chooser, return_index=True)
    queue = choosers[np.lexsort((-fit[favourite], -score[choosers], group[choosers]))]
    turn = np.full(len(group), -1)
    turn[queue] = _place_in_run(group[queue])
    return turn


def _take(turn: Ints, chooser: Ints, chosen: Ints, close: Bools, ignored: Bools) -> Ints:
    """(levels, predictions): the true object that each takes, or -1.

    Groups share no objects, so all groups play each turn together.
    """
    taken = np.full((len(close), len(turn)), -1)
    free = np.ones((len(close), len(ignored)), bool)
    by_turn = np.argsort(turn[chooser], kind="stable")
    for pairs in np.split(by_turn, np.cumsum(np.bincount(turn[chooser]))[:-1]):
        level, column = np.nonzero(close[:, pairs] & free[:, chosen[pairs]])
        pair = pairs[column]
        first_open = _place_in_run(level * len(turn) + chooser[pair]) == 0
        level, pair = level[first_open], pair[first_open]
        taken[level, chooser[pair]] = chosen[pair]
        free[level, chosen[pair]] = ignored[chosen[pair]]
    return taken
