"""Bias-corrected and accelerated (BCa) bootstrap intervals for statistics of weighted images."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from statistics import NormalDist
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cariesight.core.boxes import Floats
from cariesight.core.estimate import Estimate

Weights: TypeAlias = NDArray[np.int32]
"""(samples, images): how often each sample holds each image."""
Statistic: TypeAlias = Callable[[Weights], Floats]
"""Gives (samples, ...), with NaN for what is undefined."""

_NORMAL = NormalDist()
_TAILS = np.array([_NORMAL.inv_cdf(0.025), _NORMAL.inv_cdf(0.975)])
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

    def __getitem__(self, index: tuple[int, int]) -> Self:
        row, column = index
        return type(self)(
            self.value[row, column], self.resampled[:, row, column], self.jackknifed[:, row, column]
        )

    def __sub__(self, other: Self) -> Self:
        """The paired difference, where both come from the same units and seed."""
        return type(self)(
            self.value - other.value,
            self.resampled - other.resampled,
            self.jackknifed - other.jackknifed,
        )

    def estimate(self) -> Estimate:
        """One number with its 95% interval. Samples in which it is undefined are passed over."""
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
        return Estimate(value, low, high)

    def _acceleration(self) -> float:
        values = self.jackknifed[~np.isnan(self.jackknifed)]
        if len(values) < 2 or np.ptp(values) < _TIE:
            return 0
        influence = values.mean() - values
        return float((influence**3).sum() / (6 * (influence**2).sum() ** 1.5))


def replicate(
    statistic: Statistic, units: Sequence[str] | Sequence[int], resamples: int, seed: int
) -> Replicates:
    """Resample whole units. `units` names each image's patient, or the image itself.

    The samples depend only on the units' names and the seed.
    """
    names, unit = np.unique(np.asarray(units), return_inverse=True)
    count = len(names)
    value = statistic(np.ones((1, len(unit)), np.int32))
    if resamples == 0 or count < 2:
        return Replicates(value[0], value[:0], value[:0])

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
    return Replicates(value[0], values[:resamples], values[resamples:])
