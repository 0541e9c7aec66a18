"""IoU between outlines, drawn into pixels as COCO draws them."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from pycocotools import mask

from cariesight.core.boxes import Bools, Floats, Ints, Size
from cariesight.core.errors import InputError
from cariesight.core.findings import Findings


def mask_ious(
    truth: Sequence[Findings], predictions: Sequence[Findings], pairs: Ints, crowd: Bools
) -> Floats:
    """The IoU for each row of `pairs`: image, row in its predictions, row in its truth."""

    @cache
    def encoded(findings: Findings, row: int, image: int) -> Any:
        return _encode(findings, row, truth[image].size or predictions[image].size)

    return np.array(
        [
            mask.iou(
                [encoded(predictions[image], predicted, image)],
                [encoded(truth[image], true, image)],
                [is_crowd],
            )[0, 0]
            for (image, predicted, true), is_crowd in zip(
                pairs.tolist(), crowd.tolist(), strict=True
            )
        ]
    )


def _encode(findings: Findings, row: int, size: Size | None) -> Any:
    """An object's run lengths. One without an outline fills its box."""
    if size is None:
        raise InputError("Comparing masks needs each image's size. Give the folder with --images.")
    outline = findings.outlines[row] if findings.outlines else ()
    polygons = [polygon.ravel().tolist() for polygon in outline if len(polygon) >= 3]
    corners = findings.boxes[row, [0, 1, 0, 3, 2, 3, 2, 1]].tolist()
    return mask.merge(mask.frPyObjects(polygons or [corners], size[1], size[0]))
