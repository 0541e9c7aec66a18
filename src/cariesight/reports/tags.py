"""Finding room for the tags of boxes."""

import numpy as np

from cariesight.core import boxes
from cariesight.core.boxes import Floats, Size

# Where a tag's centre may lie from its box's centre, best first: 1 puts it just outside the box.
_DIRECTIONS = np.array([(0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1)])
_RINGS = np.arange(8)[:, None, None]


def place_tags(marked: Floats, extents: Floats, frame: Size, keep_clear: Floats) -> Floats:
    """A box of each extent (N, 2) inside the frame, near its marked box (N, 4).

    Tags cover no marked box, no other tag and nothing in `keep_clear` (M, 4); where that cannot
    be, they cover as little as they can. Earlier boxes choose first.
    """
    taken = np.concatenate([keep_clear, marked])
    for box, extent in zip(marked, extents, strict=True):
        reach = (boxes.sides(box) + extent) / 2 + _RINGS * extent[1] * 0.8
        centres = (boxes.centres(box) + _DIRECTIONS * reach).reshape(-1, 2)
        places = boxes.around(np.clip(centres, extent / 2, frame - extent / 2), extent)
        covered = boxes.intersections(places[:, None], taken).sum(axis=1)
        # A tag that nearly touches a second box would seem to belong to it.
        roomy = boxes.around(boxes.centres(places), extent + extent[1] * 0.6)
        neighbours = taken[(taken != box).any(axis=1)]
        crowded = boxes.intersections(roomy[:, None], neighbours).any(axis=1)
        best = np.lexsort((crowded, covered.round()))[0]
        taken = np.concatenate([taken, places[best, None]])
    return taken[len(keep_clear) + len(marked) :]
