"""The ids of a COCO file, without which a results list means nothing."""

from collections.abc import Mapping
from dataclasses import dataclass

from cariesight.core.case import LabelSet


@dataclass(frozen=True, slots=True, eq=False, kw_only=True)
class NumberedLabelSet(LabelSet):
    """Both fields describe the file as read, whatever a class map has since merged or dropped."""

    category_names: Mapping[int | str, str]
    image_ids: frozenset[int | str]
