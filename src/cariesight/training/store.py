"""Training images, prepared once and kept on disk, so that memory does not grow with the data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from cariesight.core.boxes import Size
from cariesight.core.card import Preparation
from cariesight.core.findings import Findings, Outline
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import prepare, view_of
from cariesight.training.anatomy import painted
from cariesight.training.survey import Example, open_case

OVERSAMPLING = 1.25
"""Stored pixels per input pixel. Augmentation resamples again, and would otherwise blur."""

_CORNER = np.dtype([("owner", np.int32), ("polygon", np.int32), ("point", np.float32, 2)])


@dataclass(frozen=True, slots=True)
class StoredView:
    """What the network would see of one image, in 8 bits."""

    file: Path
    offset: int
    shape: tuple[int, ...]
    findings: Findings
    """In stored pixels, without their outlines."""
    histogram: NDArray[np.float32]
    """The share of pixels at each level, from which a patch is standardised like its image."""
    corners: int | None
    """Of the outlines, which follow the pixels in the file. None if outlines are not kept."""
    anatomy_offset: int | None
    """Of the teeth, painted at the same size. None if they are not known."""

    @property
    def size(self) -> Size:
        return self.shape[1], self.shape[0]

    @property
    def channels(self) -> int:
        return 1 if len(self.shape) == 2 else 3

    def picture(self) -> PIL.Image.Image:
        return PIL.Image.fromarray(np.memmap(self.file, np.uint8, "r", self.offset, self.shape))

    def anatomy(self) -> PIL.Image.Image | None:
        if self.anatomy_offset is None:
            return None
        teeth = np.memmap(self.file, np.uint8, "r", self.anatomy_offset, self.shape[:2])
        return PIL.Image.fromarray(teeth)

    def outlined(self) -> Findings:
        if self.corners is None:
            return self.findings
        offset = self.offset + int(np.prod(self.shape))
        corners = np.fromfile(self.file, _CORNER, self.corners, offset=offset)
        outlines: list[Outline] = [()] * len(self.findings)
        starts = np.unique(corners["polygon"], return_index=True)[1]
        for polygon in np.split(corners, starts)[1:]:
            outlines[polygon["owner"][0]] += (polygon["point"].astype(np.float64),)
        return replace(self.findings, outlines=tuple(outlines))


def store_views(
    examples: Iterable[Example], preparation: Preparation, file: Path, *, outlines: bool = False
) -> list[StoredView]:
    views = []
    with file.open("wb") as stream:
        for example in examples:
            image = open_case(example.case)
            view = view_of(image, example.scene, preparation)
            width, height = (round(side * OVERSAMPLING) for side in view.target)
            view = Warp.crop(image.size, view.window, (width, height))
            planes = prepare(image, view, preparation.channels, preparation.clahe)
            planes = (planes - planes.min()) * (255 / max(float(np.ptp(planes)), 1e-3))
            levels = np.rint(planes).astype(np.uint8).transpose(1, 2, 0).squeeze()
            histogram = (np.bincount(levels.ravel(), minlength=256) / levels.size).astype(
                np.float32
            )
            truth = example.case.findings
            findings = view.findings(replace(truth, outlines=None))
            corners = _corners(truth.outlines or () if outlines else (), view)
            count = len(corners) if outlines else None
            offset = stream.tell()
            stream.write(levels.tobytes() + corners.tobytes())
            teeth = stream.tell() if example.anatomy else None
            if example.anatomy:
                stream.write(painted(example.anatomy, view).tobytes())
            views.append(StoredView(file, offset, levels.shape, findings, histogram, count, teeth))
    return views


def _corners(outlines: Iterable[Outline], view: Warp) -> NDArray[np.void]:
    polygons = [(owner, points) for owner, outline in enumerate(outlines) for points in outline]
    lengths = [len(points) for _, points in polygons]
    corners = np.empty(sum(lengths), _CORNER)
    if polygons:
        corners["owner"] = np.repeat([owner for owner, _ in polygons], lengths)
        corners["polygon"] = np.repeat(range(len(polygons)), lengths)
        corners["point"] = view.points(np.concatenate([points for _, points in polygons]))
    return corners
