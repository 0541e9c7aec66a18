"""Training images, prepared once and kept on disk, so that memory does not grow with the data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import PIL.Image

from cariesight.core.boxes import Size
from cariesight.core.card import Preparation
from cariesight.core.findings import Findings
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import prepare, view_of
from cariesight.training.survey import Example, open_case

OVERSAMPLING = 1.25
"""Stored pixels per input pixel. Augmentation resamples again, and would otherwise blur."""


@dataclass(frozen=True, slots=True)
class StoredView:
    """What the network would see of one image, in 8 bits."""

    file: Path
    offset: int
    shape: tuple[int, ...]
    findings: Findings
    """In stored pixels."""
    histogram: np.typing.NDArray[np.float32]
    """The share of pixels at each level, from which a patch is standardised like its image."""

    @property
    def size(self) -> Size:
        return self.shape[1], self.shape[0]

    def picture(self) -> PIL.Image.Image:
        return PIL.Image.fromarray(np.memmap(self.file, np.uint8, "r", self.offset, self.shape))


def store_views(
    examples: Iterable[Example], preparation: Preparation, file: Path
) -> list[StoredView]:
    views = []
    with file.open("wb") as stream:
        for example in examples:
            image = open_case(example.case)
            view = view_of(image, example.scene, preparation)
            width, height = (round(side * OVERSAMPLING) for side in view.target)
            view = Warp.crop(image.size, view.window, (width, height))
            planes = prepare(image, view, preparation.channels)
            planes = (planes - planes.min()) * (255 / max(float(np.ptp(planes)), 1e-3))
            levels = np.rint(planes).astype(np.uint8).transpose(1, 2, 0).squeeze()
            histogram = (np.bincount(levels.ravel(), minlength=256) / levels.size).astype(
                np.float32
            )
            findings = view.findings(replace(example.case.findings, outlines=None))
            views.append(StoredView(file, stream.tell(), levels.shape, findings, histogram))
            stream.write(levels.tobytes())
    return views
