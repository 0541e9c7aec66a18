"""How a file numbered its classes and images. Predictions often speak only in those numbers."""

from collections.abc import Mapping
from dataclasses import dataclass

from cariesight.core.case import LabelSet


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class NumberedLabelSet(LabelSet):
    """These fields describe the file as read, whatever a class map has since merged or dropped."""

    listed_classes: tuple[str, ...]
    category_names: Mapping[int | str, str]
    """By COCO id. Empty for other formats, as is `image_ids`."""
    image_ids: frozenset[int | str]
