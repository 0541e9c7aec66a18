"""Contrast-limited adaptive histogram equalisation (Zuiderveld, 1994)."""

import numpy as np
from numpy.typing import NDArray

_TILES = 8
_LEVELS = 256


def equalised(planes: NDArray[np.float32], clip_limit: float) -> NDArray[np.float32]:
    """Planes of any range, in [0, 1]. Colours share their curves, which keeps the hue."""
    spread = max(float(np.ptp(planes)), 1e-6)
    levels = np.rint((planes - planes.min()) * ((_LEVELS - 1) / spread)).astype(np.intp)
    down, across = ((np.arange(side) + 0.5) * _TILES / side for side in planes.shape[1:])
    tiles = down.astype(np.intp)[:, None] * _TILES + across.astype(np.intp)

    counts = np.bincount((tiles * _LEVELS + levels).ravel(), minlength=_TILES**2 * _LEVELS)
    counts = counts.reshape(_TILES, _TILES, _LEVELS)
    shares = np.minimum(counts / np.maximum(counts.sum(2, keepdims=True), 1), clip_limit / _LEVELS)
    shares += (1 - shares.sum(2, keepdims=True)) / _LEVELS
    curves = shares.cumsum(2).astype(np.float32)

    # Each pixel blends the curves of the four tiles whose middles surround it.
    blended = np.zeros_like(planes)
    for rows, row_weights in _neighbours(down):
        for columns, column_weights in _neighbours(across):
            blended += (
                row_weights[:, None] * column_weights * curves[rows[:, None], columns, levels]
            )
    return blended


def _neighbours(places: NDArray[np.float64]) -> list[tuple[NDArray[np.intp], NDArray[np.float64]]]:
    beyond, first = np.modf(np.clip(places - 0.5, 0, _TILES - 1))
    tiles = first.astype(np.intp)
    return [(tiles, 1 - beyond), (np.minimum(tiles + 1, _TILES - 1), beyond)]
