"""What the three objects tell: a result, in words and in the source's stored pixels."""

import hashlib
import uuid
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from pydicom import Dataset

import cariesight
from cariesight.core.boxes import Box, Floats
from cariesight.core.card import ModelCard
from cariesight.core.errors import InputError
from cariesight.core.image import Image
from cariesight.core.result import Polygon, Result
from cariesight.core.teeth import Notation
from cariesight.core.warp import Warp
from cariesight.imaging.dicom.files import orientation_of

NOT_A_DEVICE = "Research software, not a medical device."
_REFERENCES = ("StudyInstanceUID", "SeriesInstanceUID", "SOPClassUID", "SOPInstanceUID")


def identity_of(source: Dataset) -> str:
    """A digest of the image's patient and place in the archive, if results can refer to it."""
    if not source.get("Rows") or not source.get("Columns"):
        raise InputError("it holds no image")
    if missing := [keyword for keyword in _REFERENCES if not source.get(keyword)]:
        raise InputError(f"it has no {missing[0]}, which a result must refer to; export it again")
    values = [str(source.get(keyword, "")) for keyword in ("PatientID", *_REFERENCES)]
    return hashlib.sha256(repr(values).encode()).hexdigest()


def derived_uid(name: str) -> str:
    """The same UID for the same name, under the root that DICOM sets aside for UUIDs."""
    return f"2.25.{uuid.uuid5(uuid.NAMESPACE_OID, f'cariesight {name}').int}"


@dataclass(frozen=True, eq=False)
class Analysis:
    source: Dataset
    """With its pixels, if it was analysed."""
    result: Result
    image: Image | None
    card: ModelCard | None
    """The detector's."""
    threshold: float | None = None
    notation: Notation = "fdi"

    @cached_property
    def to_stored(self) -> Warp:
        """From the upright image, by undoing the reader's steps."""
        steps = orientation_of(self.source)
        stored = int(self.source.Columns), int(self.source.Rows)
        upright = steps.upright_size(stored)
        matrix = np.eye(3)
        for axis in np.flatnonzero([steps.flip_across, steps.flip_down]):
            matrix[axis, axis], matrix[axis, 2] = -1, upright[axis]
        return Warp(matrix[[1, 0, 2]] if steps.transpose else matrix, upright, stored)

    def frame(self, box: Box) -> Floats:
        """A closed line of five points, each (column, row), clockwise from the top left."""
        corners = self.to_stored.boxes(np.array(box, float)).reshape(2, 2)
        (x0, y0), (x1, y1) = corners.clip(0, self.to_stored.target)
        return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1), (x0, y0)])

    def line(self, polygon: Polygon) -> Floats:
        """The closed line around a polygon."""
        closed = np.array([*polygon, polygon[0]], float)
        return self.to_stored.points(closed).clip(0, self.to_stored.target)

    def reference(self) -> Dataset:
        """To the source. Without a frame number it covers a multi-frame image's one frame too."""
        item = Dataset()
        item.ReferencedSOPClassUID = self.source.SOPClassUID
        item.ReferencedSOPInstanceUID = self.source.SOPInstanceUID
        return item

    def uid(self, part: str) -> str:
        """The same result for the same image has the same UIDs, so an archive keeps it once."""
        return derived_uid(f"{self._digest} {part}")

    @cached_property
    def _digest(self) -> str:
        told = replace(self.result, image=""), self.card, self.threshold, self.notation
        text = f"{identity_of(self.source)} {cariesight.__version__} {told}"
        digest = hashlib.sha256(text.encode())
        if self.image is not None:
            digest.update(self.image.pixels.tobytes())
        return digest.hexdigest()
