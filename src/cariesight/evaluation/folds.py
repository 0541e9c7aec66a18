"""Scores over the models of a cross-validation."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cariesight.core.boxes import Floats
from cariesight.evaluation.bootstrap import Replicates, Weights, replicate
from cariesight.evaluation.matching import MatchTable
from cariesight.evaluation.scores import ByMetric, Metrics, estimates, margins, with_mean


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


def score_folds(folds: Sequence[Fold], resamples: int, seed: int) -> FoldScores:
    """Folds may share their images, as on a consensus set: a unit is resampled in all at once."""
    metrics = [Metrics(fold.table, fold.thresholds) for fold in folds]
    ends = np.cumsum([fold.table.images for fold in folds])

    def each_fold(weights: Weights) -> Floats:
        parts = np.split(weights, ends[:-1], axis=1)
        return np.stack([one(part) for one, part in zip(metrics, parts, strict=True)], axis=1)

    def named(replicates: Replicates) -> dict[str | None, ByMetric]:
        mean, by_class = estimates(replicates, folds[0].table.classes, metrics[0].columns)
        return {None: mean, **by_class}  # type: ignore[dict-item]

    units = [unit for fold in folds for unit in fold.units]
    margin = margins(np.concatenate([one.bearing() for one in metrics], axis=2), units)
    means = replicate(lambda w: with_mean(each_fold(w))[:, -1], units, resamples, seed, margin)
    # NumPy warns where fewer than two folds define a figure, and rightly gives NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = replicate(lambda w: np.nanstd(each_fold(w), axis=1, ddof=1), units, 0, seed)
    return FoldScores(named(means), named(spread))
