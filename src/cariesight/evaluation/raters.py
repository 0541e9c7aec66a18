"""Models and human readers, scored on the same images and compared in pairs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import TypeAlias

import numpy as np

from cariesight.core.boxes import Bools, Floats
from cariesight.core.case import LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.findings import Findings
from cariesight.evaluation.bootstrap import Replicates, Statistic, Weights, replicate
from cariesight.evaluation.matching import MatchTable, Protocol, match
from cariesight.evaluation.scores import (
    ByMetric,
    Metrics,
    Scores,
    estimates,
    margins,
    ratio,
    with_mean,
)

Readings: TypeAlias = tuple[Findings | None, ...]
"""One for each image of the truth, in its order. None where the image was not read."""

COMPARED = ("ap", "f1", "fnr")
_MATCHED = {
    "fp_per_image": "fp_per_image",
    "reader_sensitivity": "sensitivity",
    "model_sensitivity": "sensitivity",
    "difference": "sensitivity",
}
"""The figures at a reader's rate, and the metric that each is of."""
_RESAMPLES = range(20, 100_001)


@dataclass(frozen=True, slots=True)
class Method:
    protocol: Protocol
    resamples: int
    seed: int

    def __post_init__(self) -> None:
        if self.resamples and self.resamples not in _RESAMPLES:
            raise UsageError(
                f"The bootstrap takes {_RESAMPLES[0]} to {_RESAMPLES[-1]:,} resamples, or 0 for no "
                f"intervals, not {self.resamples}."
            )
        if self.seed < 0:
            raise UsageError("The seed cannot be negative.")


@dataclass(frozen=True, slots=True, eq=False)
class Rater:
    """A human is scored on the images they read. A model misses what it did not analyse."""

    name: str
    human: bool
    findings: Readings
    reference: Readings
    thresholds: Mapping[str, float] | None = None

    @property
    def has_operating_point(self) -> bool:
        return self.human or bool(self.thresholds)

    @property
    def scored_on(self) -> Bools:
        return _present(self.reference) & (_present(self.findings) | (not self.human))


@dataclass(frozen=True, slots=True, eq=False)
class Assessment:
    rater: Rater
    table: MatchTable
    """Of the images in `rater.scored_on`."""
    scores: Scores
    unread: tuple[str, ...]
    """Images of the reference that a reader skipped or rejected, or a model did not analyse."""


@dataclass(frozen=True, slots=True)
class Comparison:
    """Figures for two raters, on the images that both were scored on."""

    first: str
    second: str
    images: int
    mean: ByMetric
    classes: dict[str, ByMetric]


class Examiner:
    """Scores raters on one set of images. The same images always get the same resamples."""

    def __init__(self, truth: LabelSet, method: Method) -> None:
        self._truth, self._method = truth, method
        self._units = np.array(truth.units)
        self._table = cache(self._match)
        self._scored = cache(self._score)

    def assess(self, rater: Rater) -> Assessment:
        metrics, replicates = self._scored(rater, rater.reference, rater.scored_on.tobytes())
        unread = np.flatnonzero(_present(rater.reference) & ~_present(rater.findings))
        names = tuple(self._truth.cases[image].name for image in unread)
        return Assessment(rater, metrics.table, metrics.scores(replicates), names)

    def difference(self, first: Rater, second: Rater) -> Comparison:
        """First minus second, within each resample."""
        images, (metrics, ours), (_, theirs) = self._paired(first, second)
        columns = {name: metrics.columns[name] for name in COMPARED}
        return self._comparison(first, second, images, ours - theirs, columns)

    def at_reader_rate(self, model: Rater, reader: Rater) -> Comparison:
        """The model's sensitivity with no more false positives than the reader made.

        The operating point is found afresh for each class in each resample, so the interval
        includes the doubt about the reader's rate.
        """
        images, (ours, _), (theirs, _) = self._paired(model, reader)
        bearing = theirs.bearing()[:, [theirs.columns[name] for name in _MATCHED.values()]]
        replicates = self._replicate(partial(_at_same_rate, ours, theirs), bearing, images)
        columns = {name: column for column, name in enumerate(_MATCHED)}
        return self._comparison(model, reader, images, replicates, columns)

    def _paired(
        self, first: Rater, second: Rater
    ) -> tuple[Bools, tuple[Metrics, Replicates], tuple[Metrics, Replicates]]:
        """Beside a reader, a model faces the reader's reference, which may leave the reader out."""
        reference = second.reference if second.human and not first.human else first.reference
        images = replace(first, reference=reference).scored_on & second.scored_on
        return (
            images,
            self._scored(first, reference, images.tobytes()),
            self._scored(second, second.reference, images.tobytes()),
        )

    def _comparison(
        self, first: Rater, second: Rater, images: Bools, of: Replicates, columns: Mapping[str, int]
    ) -> Comparison:
        figures = estimates(of, self._truth.classes, columns, differences=(*COMPARED, "difference"))
        return Comparison(first.name, second.name, int(images.sum()), *figures)

    def _match(self, rater: Rater, reference: Readings) -> MatchTable:
        nothing = Findings.empty(self._truth.classes)
        truth, predictions = (
            [nothing if findings is None else findings for findings in readings]
            for readings in (reference, rater.findings)
        )
        return match(truth, predictions, self._method.protocol)

    def _score(self, rater: Rater, reference: Readings, mask: bytes) -> tuple[Metrics, Replicates]:
        images = np.frombuffer(mask, bool)
        table = self._table(rater, reference).on(images)
        metrics = Metrics(table, rater.thresholds, _present(rater.findings)[images])
        return metrics, self._replicate(metrics, metrics.bearing(), images)

    def _replicate(self, statistic: Statistic, bearing: Bools, images: Bools) -> Replicates:
        units: Sequence[str] = self._units[images].tolist()
        method = self._method
        return replicate(statistic, units, method.resamples, method.seed, margins(bearing, units))


def _present(readings: Readings) -> Bools:
    return np.array([findings is not None for findings in readings], bool)


def _at_same_rate(model: Metrics, reader: Metrics, weights: Weights) -> Floats:
    truths, hits, false_alarms = reader.tally(weights)
    model_hits = np.zeros_like(hits)
    for label, ranking in enumerate(model.rankings):
        model_hits[:, label] = ranking.hits_within(weights, false_alarms[:, label])
    rate = ratio(false_alarms, weights.sum(axis=1, keepdims=True) * (truths > 0))
    shares = (ratio(found, truths) for found in (hits, model_hits, model_hits - hits))
    return with_mean(np.stack([rate, *shares], axis=2))
