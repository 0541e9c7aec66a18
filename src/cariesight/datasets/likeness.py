"""Whether two pictures are one exposure, judged from their pixels.

All panoramics look alike from afar, so a perceptual hash joins strangers. Here the coarse look
only draws up a shortlist, and fine detail decides.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet

from cariesight.core.image import Image

Thumbnail: TypeAlias = NDArray[np.uint8]
_Plane: TypeAlias = NDArray[np.float32]

SIDE = 96
_COARSE_SIDE = 12
_SHORTLIST_FROM = 0.85
_SAME_FROM = 0.85
_STRANGERS_TRIED = 3
_FLIPS = ((), (-1,), (-2,), (-2, -1))


def thumbnail(image: Image) -> Thumbnail | None:
    """The picture squeezed into a grey square of full contrast. None where it is blank."""
    picture = PIL.Image.fromarray(image.pixels).convert("F")
    small = np.asarray(picture.resize((SIDE, SIDE), PIL.Image.Resampling.BILINEAR))
    spread = np.ptp(small)
    return ((small - small.min()) * (255 / spread)).round().astype(np.uint8) if spread > 2 else None


def _unit(planes: _Plane) -> _Plane:
    rows = planes.reshape(*planes.shape[:-2], -1)
    rows = rows - rows.mean(axis=-1, keepdims=True)
    unit: _Plane = rows / (np.linalg.norm(rows, axis=-1, keepdims=True) + 1e-6)
    return unit


def _coarse(small: Thumbnail) -> _Plane:
    cell = SIDE // _COARSE_SIDE
    means: _Plane = small.reshape(_COARSE_SIDE, cell, -1, cell).mean(axis=(1, 3), dtype=np.float32)
    return means - ndimage.gaussian_filter(means, 1.5)  # type: ignore[no-any-return]


def _detail(small: Thumbnail) -> _Plane:
    plane = small.astype(np.float32)
    band = ndimage.gaussian_filter(plane, 0.7) - ndimage.gaussian_filter(plane, 1.6)
    energy = ndimage.uniform_filter(band**2, 9)
    levelled: _Plane = band / np.sqrt(energy + 0.1 * energy.mean() + 1e-6)
    return levelled


def alike(thumbnails: Sequence[Thumbnail]) -> Iterator[tuple[int, int]]:
    """Enough pairs of indices to connect all the copies of each picture."""
    if not thumbnails:
        return
    coarse = np.array([_coarse(small) for small in thumbnails])
    upright = _unit(coarse)
    groups = DisjointSet(range(len(thumbnails)))
    for first, small in enumerate(thumbnails):
        looks = _unit(np.array([np.flip(coarse[first], axes) for axes in _FLIPS])) @ upright.T
        flips, seconds = np.nonzero(looks >= _SHORTLIST_FROM)
        strangers = 0
        for rank in np.argsort(-looks[flips, seconds], kind="stable"):
            second = int(seconds[rank])
            if groups.connected(first, second):
                continue
            turned = np.flip(small, _FLIPS[flips[rank]])
            if _unit(_detail(turned)) @ _unit(_detail(thumbnails[second])) >= _SAME_FROM:
                groups.merge(first, second)
                yield first, second
            elif (strangers := strangers + 1) == _STRANGERS_TRIED:
                break
