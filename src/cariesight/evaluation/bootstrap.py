"""Bias-corrected and accelerated (BCa) bootstrap intervals for statistics of weighted images."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from statistics import NormalDist
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cariesight.core.boxes import Bools, Floats
from cariesight.core.estimate import Estimate

Weights: TypeAlias = NDArray[np.int32]
"""(samples, images): how often each sample holds each image."""
Statistic: TypeAlias = Callable[[Weights], Floats]
"""Gives (samples, ...), with NaN for what is undefined."""
Units: TypeAlias = Sequence[str] | Sequence[int]
"""Each image's patient, or the image itself."""

_NORMAL = NormalDist()
_TAIL = 0.025
_TAILS = np.array([_NORMAL.inv_cdf(_TAIL), _NORMAL.inv_cdf(1 - _TAIL)])
_JACKKNIFE_GROUPS = 200
_SAMPLES_AT_ONCE = 50
_MAX_THREADS = 4
# Two routes to one fraction may differ in the last digits, and must still count as a tie.
_TIE = 1e-12


@dataclass(frozen=True, slots=True, eq=False)
class Replicates:
    """A statistic on the data, on its resamples, and with each unit left out in turn."""

    value: Floats
    resampled: Floats
    jackknifed: Floats
    margin: Floats
    """How far off the value may be although its resamples agree: see `unseen_share`."""

    def __getitem__(self, index: tuple[int, int]) -> Self:
        return type(self)(*(getattr(self, field.name)[..., *index] for field in fields(self)))

    def __sub__(self, other: Self) -> Self:
        """The paired difference, where both come from the same units and seed."""
        return type(self)(
            self.value - other.value,
            self.resampled - other.resampled,
            self.jackknifed - other.jackknifed,
            np.maximum(self.margin, other.margin),
        )

    def estimate(self, least: float = 0, most: float = 1) -> Estimate:
        """One number with its 95% interval. Samples in which it is undefined are passed over.

        Resamples that agree, as when all lesions were found, do not show certainty. The interval
        is then the margin, kept within `least` and `most`; without a margin there is none.
        """
        value = float(self.value)
        if np.isnan(value):
            return Estimate(None)
        resampled = self.resampled[~np.isnan(self.resampled)]
        count = len(resampled)
        if count < 2:
            return Estimate(value)
        below = ((resampled < value - _TIE).sum() + (resampled <= value + _TIE).sum()) / 2
        bias = _NORMAL.inv_cdf(np.clip(below, 0.5, count - 0.5) / count)
        shifted = bias + _TAILS
        tails = bias + shifted / (1 - self._acceleration() * shifted)
        low, high = np.quantile(resampled, [_NORMAL.cdf(tail) for tail in tails]).tolist()
        if high - low > _TIE:
            return Estimate(value, low, high)
        if np.isnan(margin := float(self.margin)):
            return Estimate(value)
        return Estimate(value, max(value - margin, float(least)), min(value + margin, float(most)))

    def _acceleration(self) -> float:
        values = self.jackknifed[~np.isnan(self.jackknifed)]
        if len(values) < 2 or np.ptp(values) < _TIE:
            return 0
        influence = values.mean() - values
        return float((influence**3).sum() / (6 * (influence**2).sum() ** 1.5))


def unseen_share(bearing: Bools, units: Units) -> Floats:
    """The largest share of units that may differ from all those seen, by Clopper and Pearson.

    `bearing` is (..., images), and marks the images that a figure rests on.
    """
    _, unit = np.unique(np.asarray(units), return_inverse=True)
    seen = np.zeros(bearing.shape[:-1])
    for figure in np.ndindex(seen.shape):
        seen[figure] = np.count_nonzero(np.bincount(unit[bearing[figure]])) or np.nan
    share: Floats = 1 - _TAIL ** (1 / seen)
    return share


def replicate(
    statistic: Statistic, units: Units, resamples: int, seed: int, margin: ArrayLike = np.nan
) -> Replicates:
    """Resample whole units. The samples depend only on the units' names and the seed."""
    names, unit = np.unique(np.asarray(units), return_inverse=True)
    count = len(names)
    value = statistic(np.ones((1, len(unit)), np.int32))
    margins = np.full(value[0].shape, margin)
    if resamples == 0 or count < 2:
        return Replicates(value[0], value[:0], value[:0], margins)

    random = np.random.default_rng(seed)
    groups = min(count, _JACKKNIFE_GROUPS)
    weights = np.empty((resamples + groups, count), np.uint8)
    for sample in weights[:resamples]:
        sample[:] = np.bincount(random.integers(count, size=count), minlength=count)
    # Leaving out groups keeps the jackknife linear, and estimates the same acceleration.
    weights[resamples:] = random.permutation(count) % groups != np.arange(groups)[:, None]

    batches = np.split(weights, range(_SAMPLES_AT_ONCE, len(weights), _SAMPLES_AT_ONCE))
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_THREADS)) as pool:
        parts = pool.map(lambda batch: statistic(batch.take(unit, 1).astype(np.int32)), batches)
        values = np.concatenate(list(parts))
    return Replicates(value[0], values[:resamples], values[resamples:], margins)
