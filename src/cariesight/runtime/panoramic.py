"""Whether a located panoramic is whole. Teeth that cannot be seen would pass for sound ones."""

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Size
from cariesight.core.image import Image
from cariesight.core.warp import Warp
from cariesight.imaging.prepare import Scene, prepare
from cariesight.imaging.quality import sharpness
from cariesight.imaging.resampling import Levels

# The teeth are judged at one size, in square tiles, with their grey levels standardised.
_COLUMNS = 256
_TILE = 8
_PLAIN_RANGE = 0.03
_NEAR_END = 0.5
# Strong contrast leaves air plain black and metal plain white, but nothing plain grey.
_MOST_PLAIN_TILES = 0.2
_MOST_PLAIN_GREY_TILES = 0.03
_LEAST_SHARPNESS = 0.265

_CUT_OFF = "The teeth are cut off at one side of this panoramic radiograph."
_PARTLY_BLANK = "Some of the teeth in this panoramic radiograph are blank, covered or washed out."
_BLURRED = "This panoramic radiograph is too blurred to show a lesion."


def panoramic_fault(image: Image, scene: Scene) -> str | None:
    """What is wrong with the picture, if anything is."""
    width, height = boxes.sides(np.array(scene.region))
    rows = _TILE * int(np.clip(round(_COLUMNS * height / width / _TILE), 2, _COLUMNS // _TILE))
    view = Warp.crop(image.size, scene.region, (_COLUMNS, rows))
    teeth = prepare(image, view, channels=1)[0]
    faults = {
        _CUT_OFF: _is_cut_off(scene, image.size),
        _PARTLY_BLANK: _is_partly_blank(teeth),
        _BLURRED: sharpness(teeth) < _LEAST_SHARPNESS,
    }
    return next((fault for fault, found in faults.items() if found), None)


def _is_cut_off(scene: Scene, size: Size) -> bool:
    """Whether the teeth run into an edge that is neither an even border nor an even crop."""
    frame, region = np.array(scene.frame), np.array(scene.region)
    # Each is (left, top, right, bottom), so rolling by two gives the opposite sides.
    room = np.abs(frame - region) / np.tile(boxes.sides(region), 2)
    border = np.abs(frame - (0, 0, *size)) / np.tile(size, 2)
    is_blank_beyond = border - np.roll(border, 2) > 0.1
    # People crop away the chin or the sinuses, but only half a mouth lies far to one side.
    is_off_centre = (np.roll(room, 2) > 0.3) & (True, False, True, False)
    return bool(((room < 0.05) & (is_blank_beyond | is_off_centre)).any())


def _is_partly_blank(teeth: Levels) -> bool:
    tiles = teeth.reshape(-1, _TILE, _COLUMNS // _TILE, _TILE)
    low, high = tiles.min(axis=1).min(axis=2), tiles.max(axis=1).max(axis=2)
    is_plain = high - low < _PLAIN_RANGE
    is_grey = (low > teeth.min() + _NEAR_END) & (high < teeth.max() - _NEAR_END)
    return bool(
        is_plain.mean() > _MOST_PLAIN_TILES
        or (is_plain & is_grey).mean() > _MOST_PLAIN_GREY_TILES
        or min(np.ptp(teeth, axis).min() for axis in (0, 1)) < _PLAIN_RANGE
    )
