"""A reader's review as a COCO label file, which also holds all that is needed to continue it."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self, TypeAlias

import numpy as np
from pydantic import (
    BaseModel,
    Field,
    FiniteFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    model_validator,
)

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import InputError, first_problem
from cariesight.core.findings import Findings
from cariesight.labels.formats import coco_writer
from cariesight.labels.names import class_key, folded

Name: TypeAlias = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class Mark(BaseModel):
    label: Name
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]
    dismissed: bool = False


class ImageReview(BaseModel):
    name: Name
    sha256: str = Field(pattern="^[0-9a-f]{64}$")
    width: PositiveInt | None = None
    height: PositiveInt | None = None
    status: Literal["done", "unreadable"] | None = None
    """None until the reader has finished the image."""
    mirrored: bool = False
    changed: int | None = None
    """Milliseconds since 1970, by the reader's clock."""
    seen: tuple[str, ...] = ()
    """The models whose suggestions the reader has been shown."""
    marks: dict[str, Mark] = {}
    """What the reader drew or decided on. An undecided suggestion is not among them."""

    @property
    def kept(self) -> list[Mark]:
        marks = self.marks.values() if self.status == "done" else ()
        return [mark for mark in marks if not mark.dismissed]


class Review(BaseModel):
    format: Literal[1] = 1
    reader: Name
    blind: bool = False
    images: tuple[ImageReview, ...]

    @model_validator(mode="after")
    def _has_each_image_once(self) -> Self:
        if len({image.sha256 for image in self.images}) < len(self.images):
            raise ValueError("an image is listed twice")
        return self


class _LabelFile(BaseModel):
    review: Review | None = None


def label_file(review: Review) -> dict[str, Any]:
    """Unfinished images are only under `review`: other tools take any listed image as read."""
    names = zip(_distinct_names(review.images), review.images, strict=True)
    finished = {name: image for name, image in names if image.status}
    labels = {class_key(mark.label): mark.label for each in review.images for mark in each.kept}
    labels = dict(sorted(labels.items())) or {"caries": "caries"}
    cases = tuple(_case(name, image, review.reader, labels) for name, image in finished.items())
    document = coco_writer.document(LabelSet(tuple(labels.values()), cases), list(finished))
    for entry, image in zip(document["images"], finished.values(), strict=True):
        entry["sha256"] = image.sha256
        entry["saw_suggestions"], entry["suggested_by"] = bool(image.seen), sorted(image.seen)
    return document | {"review": review.model_dump(mode="json")}


def review_in(file: bytes) -> Review:
    try:
        review = _LabelFile.model_validate_json(file.removeprefix(b"\xef\xbb\xbf")).review
    except ValidationError as error:
        raise InputError(f"This label file cannot be opened: {first_problem(error)}.") from None
    if review is None:
        raise InputError("This file holds no review. Open a label file that this page saved.")
    return review


def _distinct_names(images: Sequence[ImageReview]) -> list[str]:
    """Namesakes go in folders named by their content, so that neither is taken for the other."""
    uses = Counter(folded(image.name) for image in images)
    return [
        image.name if uses[folded(image.name)] == 1 else _in_own_folder(image) for image in images
    ]


def _in_own_folder(image: ImageReview) -> str:
    return f"{image.sha256[:8]}/{image.name.rpartition('/')[2]}"


def _case(name: str, image: ImageReview, reader: str, labels: dict[str, str]) -> Case:
    size = (image.width, image.height) if image.width and image.height else None
    if image.status == "unreadable":
        return Case(name, {}, size=size, rejected_by=frozenset([reader]))
    keys = list(labels)
    boxes = np.array([mark.box for mark in image.kept]).reshape(-1, 4)
    indices = np.array([keys.index(class_key(mark.label)) for mark in image.kept], np.int64)
    return Case(name, {reader: Findings(boxes, indices, tuple(labels.values()), size)}, size=size)
