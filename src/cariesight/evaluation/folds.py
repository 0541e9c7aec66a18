"""Scores over the models of a cross-validation."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Self

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.evaluation.bootstrap import Replicates, Weights, replicate
from cariesight.evaluation.matching import MatchTable
from cariesight.evaluation.scores import ByMetric, Counts, Metrics, estimates, margins, with_mean


@dataclass(frozen=True, slots=True)
class Fold:
    """One model's matches, its thresholds, and the patient or name of each image."""

    table: MatchTable
    thresholds: Mapping[str, float]
    units: Sequence[str]


@dataclass(frozen=True, slots=True)
class FoldScores:
    """By class name, and under None for the mean over classes."""

    means: dict[str | None, ByMetric]
    """Means over the folds. Their intervals resample units, not models."""
    deviations: dict[str | None, ByMetric]
    """Sample standard deviations between the folds."""
    counts: dict[str, Counts]
    """Sums over the folds."""
    thresholds: dict[str, float]
    """Means over the folds whose model knows the class."""
    replicates: Replicates = field(repr=False)
    """Of `means`: a row for each class and the mean, and a column for each metric."""

    def minus(self, other: Self) -> dict[str | None, ByMetric]:
        """Paired differences from scores on the same images, with the same resamples and seed.

        They cover the classes of both, and the mean if those are all their classes.
        """
        rows, other_rows = [*self.counts, None], [*other.counts, None]
        alike = set(rows) == set(other_rows)
        return {
            label: {
                metric: (
                    self.replicates[rows.index(label), column]
                    - other.replicates[other_rows.index(label), column]
                ).estimate(-1)
                for column, metric in enumerate(figures)
                if metric != "fp_per_image"
            }
            for label, figures in self.means.items()
            if label in other.counts or alike
        }


def score_folds(folds: Sequence[Fold], resamples: int, seed: int) -> FoldScores:
    """Folds may share their images, as on a consensus set: a unit is resampled in all at once."""
    metrics = [Metrics(fold.table, fold.thresholds) for fold in folds]
    classes = folds[0].table.classes
    ends = np.cumsum([fold.table.images for fold in folds])

    def each_fold(weights: Weights) -> Floats:
        parts = np.split(weights, ends[:-1], axis=1)
        return np.stack([one(part) for one, part in zip(metrics, parts, strict=True)], axis=1)

    def named(replicates: Replicates) -> dict[str | None, ByMetric]:
        mean, by_class = estimates(replicates, classes, metrics[0].columns)
        return {None: mean, **by_class}  # type: ignore[dict-item]

    units = [unit for fold in folds for unit in fold.units]
    margin = margins(np.concatenate([one.bearing() for one in metrics], axis=2), units)
    means = replicate(lambda w: with_mean(each_fold(w))[:, -1], units, resamples, seed, margin)
    # NumPy warns where fewer than two folds define a figure, and rightly gives NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = replicate(lambda w: np.nanstd(each_fold(w), axis=1, ddof=1), units, 0, seed)
    counts = sum(one.tally(np.ones((1, one.table.images), np.int32))[:, 0] for one in metrics)
    cuts = {
        name: [fold.thresholds[name] for fold in folds if name in fold.thresholds]
        for name in classes
    }
    return FoldScores(
        named(means),
        named(spread),
        {name: Counts(*n) for name, n in zip(classes, np.transpose(counts).tolist(), strict=True)},
        {name: fmean(each) for name, each in cuts.items() if each},
        means,
    )
