"""Whether two pictures are one exposure, judged from their pixels.

All panoramics look alike from afar, so a perceptual hash joins strangers. Here the coarse look
only draws up a shortlist. Each candidate is then laid over the picture, and fine detail decides.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Literal, TypeAlias

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from cariesight.core.image import Image

Thumbnail: TypeAlias = NDArray[np.uint8]
_Values: TypeAlias = NDArray[np.float32]
_Span: TypeAlias = tuple[float, float]
"""Where a view starts and ends on one axis, as shares of the picture. Backwards, it is a flip."""
_View: TypeAlias = tuple[_Span, _Span]
_Verdict: TypeAlias = Literal["same", "retouched", "other"]
"""A retouched copy differs in places: burnt-in text, a border, clipped highlights."""

SIDE = 96
_COARSE_SIDE = 8
_CUTS = ((0, 1), (0, 0.9), (0.1, 1), (0, 0.8), (0.1, 0.9), (0.2, 1))
_FLIPS = (((0, 1), (1, 0)), ((1, 0), (0, 1)), ((1, 0), (1, 0)))
_VIEWS: list[_View] = [*product(_CUTS, _CUTS), *_FLIPS]
"""Rows, then columns. The first is the whole picture."""
_SHORTLIST_FROM = 0.7
_BLOCK = 96
"""Pictures in one product: too few for BLAS to start threads, which stall on a busy machine."""
_MISSES_ALLOWED = 3
_CORRELATED_FROM = 0.8
_MOST_RETOUCHINGS = 8


def thumbnail(image: Image) -> Thumbnail | None:
    """The picture squeezed into a grey square of full contrast. None where it is blank."""
    picture = PIL.Image.fromarray(image.pixels).convert("F")
    small = np.asarray(picture.resize((SIDE, SIDE), PIL.Image.Resampling.BILINEAR))
    spread = np.ptp(small)
    return ((small - small.min()) * (255 / spread)).round().astype(np.uint8) if spread > 2 else None


def _sampler(span: _Span, side: int) -> _Values:
    """(side, SIDE): the weights that resample one axis of a thumbnail, without aliasing."""
    start, step = span[0] * SIDE, (span[1] - span[0]) * SIDE / side
    at = np.clip(start + step * (np.arange(side) + 0.5) - 0.5, 0, SIDE - 1).astype(np.float32)
    distance = np.abs(np.arange(SIDE, dtype=np.float32) - at[:, None]) / max(abs(float(step)), 1)
    weights: _Values = np.maximum(1 - distance, 0)
    weights /= weights.sum(axis=1, keepdims=True)
    return weights


def _unit(rows: _Values) -> _Values:
    unit: _Values = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6)
    return unit


def _shortlists(thumbnails: Sequence[Thumbnail]) -> Iterator[Iterator[tuple[int, _View]]]:
    """For each picture, the others that resemble some view of it, likeliest first."""
    down, across = (
        np.array([_sampler(view[axis], _COARSE_SIDE) for view in _VIEWS]) for axis in (0, 1)
    )

    def coarse(small: Thumbnail, views: slice) -> _Values:
        cells = down[views] @ small.astype(np.float32) @ across[views].mT
        return _unit(
            (cells - ndimage.gaussian_filter(cells, (0, 1.5, 1.5))).reshape(len(cells), -1)
        )

    whole = np.concatenate([coarse(small, slice(1)) for small in thumbnails])
    # Whitening plays down what all the pictures have in common, such as the shape of a jaw.
    spread, axes = np.linalg.eigh(whole.T @ whole)
    whitening = axes / np.sqrt(spread + 1 + len(whole) / 200)
    whole = np.pad(_unit(whole @ whitening), ((0, -len(whole) % _BLOCK), (0, 0)))
    blocks = np.ascontiguousarray(whole.reshape(-1, _BLOCK, _COARSE_SIDE**2).mT)
    for small in thumbnails:
        looks = _unit(coarse(small, slice(None)) @ whitening) @ blocks
        best = looks.max(axis=1).ravel()
        others = np.flatnonzero(best >= _SHORTLIST_FROM)
        others = others[np.argsort(-best[others], kind="stable")]
        yield ((int(n), _VIEWS[looks[n // _BLOCK, :, n % _BLOCK].argmax()]) for n in others)


def _detail(small: Thumbnail, view: _View, side: int) -> _Values:
    """Edges and texture at this resolution, levelled so that exposure and contrast drop out."""
    plane = _sampler(view[0], side) @ small.astype(np.float32) @ _sampler(view[1], side).T
    band = ndimage.gaussian_filter(plane, 0.7) - ndimage.gaussian_filter(plane, 1.6)
    energy = ndimage.uniform_filter(band**2, 9)
    levelled: _Values = band / np.sqrt(energy + 0.1 * energy.mean() + 1e-6)
    return levelled


def _nudged(view: _View, seen: _Values, wanted: _Values) -> _View:
    """One Lucas-Kanade step: the view's four edges, moved so that `seen` nears `wanted`."""
    side = len(seen)
    down, across = np.gradient((seen + wanted) * (side / 2))
    far = (np.arange(side) + 0.5) / side
    effects = [down * (1 - far[:, None]), down * far[:, None], across * (1 - far), across * far]
    rows = np.reshape(effects, (4, -1))
    moves = np.linalg.solve(rows @ rows.T + np.eye(4), rows @ (wanted - seen).ravel())
    (top, bottom), (left, right) = np.add(view, moves.reshape(2, 2) * np.diff(view)).tolist()
    return (top, bottom), (left, right)


def _toned_like(small: Thumbnail, view: _View, other: Thumbnail) -> Thumbnail:
    """`small` with the histogram of `other` within the view, so that both clip the same areas."""
    rows, columns = (slice(int(min(span) * SIDE), int(max(span) * SIDE)) for span in view)
    counts = np.bincount(small[rows, columns].ravel(), minlength=256)
    ranks = (counts.cumsum() - counts / 2) / counts.sum() * (other.size - 1)
    tones: Thumbnail = np.sort(other, axis=None, kind="stable")[ranks.astype(int)]
    return tones[small]


def _compare(first: Thumbnail, view: _View, second: Thumbnail) -> _Verdict:
    """Lay `second` over the part of `first` near `view`, coarse to fine."""
    first = _toned_like(first, view, second)
    for side, steps in ((SIDE // 4, 2), (SIDE // 2, 2), (SIDE, 1)):
        wanted, seen = _detail(second, _VIEWS[0], side), _detail(first, view, side)
        for _ in range(steps):
            view = _nudged(view, seen, wanted)
            seen = _detail(first, view, side)
        if _unit(seen.ravel()) @ _unit(wanted.ravel()) < _CORRELATED_FROM:
            return "other"
    # In each small patch: how much detail the two hold, and how much of it they do not share.
    both, gap = ndimage.uniform_filter([seen**2 + wanted**2, (seen - wanted) ** 2], (0, 5, 5))
    shared_texture = (gap < 0.3 * (both - 0.02)).mean()
    # One mark on a plain ground can be slid onto any other, so a crop needs more evidence.
    is_crop = np.abs(view - np.round(view)).max() > 0.01
    if gap.max() < 0.8 and (shared_texture > 0.5 or not is_crop):
        return "same"
    return "retouched" if shared_texture > 0.8 else "other"


def alike(thumbnails: Sequence[Thumbnail]) -> list[int]:
    """For each picture, an index that it shares with its copies and with no other."""
    same, related = DisjointSet(range(len(thumbnails))), DisjointSet(range(len(thumbnails)))
    for first, shortlist in enumerate(_shortlists(thumbnails) if thumbnails else ()):
        misses = 0
        for second, view in shortlist:
            if same.connected(first, second):
                continue
            verdict = _compare(thumbnails[first], view, thumbnails[second])
            if verdict != "other":
                related.merge(first, second)
            if verdict == "same":
                same.merge(first, second)
            elif (misses := misses + 1) == _MISSES_ALLOWED:
                break
    # Many pictures that each differ somewhere come from one template, not from one patient.
    versions = Counter(related[index] for index in same if same[index] == index)
    return [
        related[index] if versions[related[index]] <= _MOST_RETOUCHINGS else same[index]
        for index in same
    ]
