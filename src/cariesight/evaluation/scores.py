"""AP, F1 and their companions, by class and as means, with intervals."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cariesight.core.boxes import Bools, Floats, Ints
from cariesight.core.estimate import Estimate
from cariesight.evaluation.bootstrap import Replicates, Units, Weights, replicate, unseen_share
from cariesight.evaluation.curves import Ranking
from cariesight.evaluation.matching import MatchTable

ByMetric: TypeAlias = dict[str, Estimate]

_AT_THRESHOLD = ("f1", "fnr", "sensitivity", "precision", "fp_per_image")
_NAMED_LEVELS = {"ap50": 0, "ap75": 5}
_MOST = {"fp_per_image": np.inf}


@dataclass(frozen=True, slots=True)
class Counts:
    """At the threshold, and at the protocol's first level."""

    truths: int
    hits: int
    false_alarms: int


@dataclass(frozen=True, slots=True)
class Scores:
    """Metrics by name. What is undefined is None and stays out of the mean."""

    mean: ByMetric
    classes: dict[str, ByMetric]
    counts: dict[str, Counts]


def score(
    table: MatchTable,
    *,
    thresholds: Mapping[str, float] | None = None,
    units: Sequence[str] | None = None,
    resamples: int = 0,
    seed: int = 0,
) -> Scores:
    """Score a match table.

    AP uses every prediction. The other metrics use those at or above their class's threshold,
    or all where it has none. `units` names each image's patient, so that intervals resample
    whole patients.
    """
    metrics = Metrics(table, thresholds)
    sampled = range(table.images) if units is None else units
    margin = margins(metrics.bearing(), sampled)
    return metrics.scores(replicate(metrics, sampled, resamples, seed, margin))


def ratio(part: Ints | Floats, whole: Ints | Floats) -> Floats:
    """NaN where the whole is zero."""
    return part / np.where(whole > 0, whole, np.nan)


def with_mean(by_class: Floats) -> Floats:
    """Extend (samples, classes, metrics) by a last row: the mean of the defined values."""
    mean = ratio(np.nansum(by_class, axis=1), (~np.isnan(by_class)).sum(axis=1))
    return np.concatenate([by_class, mean[:, None]], axis=1)


def margins(bearing: Bools, units: Units) -> Floats:
    """(classes and mean, metrics), from the images that each class's metrics rest on."""
    by_row: Floats = with_mean(unseen_share(bearing, units)[None])[0]
    return by_row


def estimates(
    replicates: Replicates,
    classes: Sequence[str],
    metrics: Mapping[str, int],
    differences: Collection[str] = (),
) -> tuple[ByMetric, dict[str, ByMetric]]:
    """The mean row and each class's row, in the columns that `metrics` names."""
    *by_class, mean = (
        {
            name: replicates[row, column].estimate(-(name in differences), _MOST.get(name, 1))
            for name, column in metrics.items()
        }
        for row in range(len(classes) + 1)
    )
    return mean, dict(zip(classes, by_class, strict=True))


class Metrics:
    """The statistic that is resampled: from weights to (samples, classes and mean, metrics)."""

    def __init__(
        self,
        table: MatchTable,
        thresholds: Mapping[str, float] | None = None,
        analysed: Bools | None = None,
    ) -> None:
        """An image that was not analysed has misses, but is no proof against false positives."""
        self.table = table
        self.analysed = np.ones(table.images, bool) if analysed is None else analysed
        self.rankings = [Ranking.of(table, label) for label in range(len(table.classes))]
        self._named_levels = _NAMED_LEVELS if len(table.hit) > 1 else {}
        names = ("ap", *self._named_levels, *_AT_THRESHOLD)
        self.columns = {name: column for column, name in enumerate(names)}
        self._tallies = np.zeros((3, len(table.classes), table.images), np.int32)
        for label, (name, ranking) in enumerate(zip(table.classes, self.rankings, strict=True)):
            kept = ranking.score >= (thresholds or {}).get(name, -np.inf)
            hits, false_alarms = kept & ranking.hit[0], kept & ranking.false_alarm[0]
            images = ranking.true_image, ranking.image[hits], ranking.image[false_alarms]
            self._tallies[:, label] = [np.bincount(i, minlength=table.images) for i in images]

    def tally(self, weights: Weights) -> Ints:
        """Truths, hits and false alarms at the thresholds, each (samples, classes)."""
        tallies: Ints = np.einsum("si,kci->ksc", weights, self._tallies).astype(np.int64)
        return tallies

    def bearing(self) -> Bools:
        """(classes, metrics, images): whether the metric rests on the image."""
        true, found, raised = self._tallies > 0
        others = {"precision": found | raised, "fp_per_image": np.full_like(true, self.analysed)}
        return np.stack([others.get(name, true) for name in self.columns], axis=1)

    def __call__(self, weights: Weights) -> Floats:
        truths, hits, false_alarms = self.tally(weights)
        sampled = self.table.protocol.name == "coco"
        areas = np.full((*truths.shape, len(self.table.hit)), np.nan)
        for label, ranking in enumerate(self.rankings):
            areas[:, label] = ranking.average_precisions(weights, truths[:, label], sampled=sampled)
        areas[truths == 0] = np.nan
        by_class = [
            areas.mean(axis=2),
            *(areas[..., level] for level in self._named_levels.values()),
            ratio(2 * hits, (truths + hits + false_alarms) * (truths > 0)),
            ratio(truths - hits, truths),
            ratio(hits, truths),
            ratio(hits, hits + false_alarms),
            ratio(false_alarms, weights[:, self.analysed].sum(axis=1, keepdims=True)),
        ]
        values = with_mean(np.stack(by_class, axis=2))
        # A class that is merely listed must not thin out the mean of false positives.
        used = [len(ranking.image) + len(ranking.true_image) > 0 for ranking in self.rankings]
        if any(used):
            values[:, -1, -1] = by_class[-1][:, used].mean(axis=1)
        return values

    def scores(self, replicates: Replicates) -> Scores:
        classes = self.table.classes
        counts = self._tallies.sum(axis=2).T.tolist()
        return Scores(
            *estimates(replicates, classes, self.columns),
            {name: Counts(*count) for name, count in zip(classes, counts, strict=True)},
        )
