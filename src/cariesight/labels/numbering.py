"""How a file numbered its classes and images. Predictions often speak only in those numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

from cariesight.core.case import LabelSet
from cariesight.core.warp import Warp


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class NumberedLabelSet(LabelSet):
    """These fields describe the file as read, whatever a class map has since merged or dropped."""

    listed_classes: tuple[str, ...]
    category_names: Mapping[int | str, str]
    """By COCO id. Empty for other formats, as is `image_warps`."""
    image_warps: Mapping[int | str, Warp | None]
    """For each COCO id, how the image's boxes were turned or scaled to fit its file."""
