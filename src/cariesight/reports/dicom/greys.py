"""A presentation state's grey pipeline, which takes the place of the image's own in a viewer.

It is measured from the stored values and what the reader made of them, so it follows every
choice of the reader: a passed-over window, a decimal comma, an image with no window at all.
"""

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import format_number_as_ds

from cariesight.core.boxes import Floats
from cariesight.core.image import Pixels
from cariesight.imaging.samples import Samples
from cariesight.reports.dicom.envelope import item

_PROBES = 250_000
_UNSEEN_DIFFERENCE = 1.5 / 255
_LONGEST_TABLE = 1 << 16


def grey_pipeline(stored: Samples, shown: Pixels) -> Dataset:
    """From two arrays of one shape: a window if that is true to them, and otherwise a table."""
    step = stored.size // _PROBES + 1
    values, brightness = _curve(stored.ravel()[::step], shown.ravel()[::step])
    is_inverse = bool(np.dot(values - values.mean(), brightness) < 0)
    if is_inverse:
        brightness = 1 - brightness
    start, width = _ramp(values, brightness)
    error = np.abs(np.clip((values - start) / width, 0, 1) - brightness).max()
    if error < _UNSEEN_DIFFERENCE or stored.itemsize > 2:
        voi = item(
            WindowCenter=format_number_as_ds(round(start + (width + 1) / 2, 3)),
            WindowWidth=format_number_as_ds(round(width + 1, 3)),
        )
    else:
        voi = item(VOILUTSequence=[_table(values, brightness)])
    return item(
        RescaleSlope=1,
        RescaleIntercept=0,
        RescaleType="US",
        SoftcopyVOILUTSequence=[voi],
        PresentationLUTShape="INVERSE" if is_inverse else "IDENTITY",
    )


def _curve(stored: Samples, shown: Pixels) -> tuple[Floats, Floats]:
    """The values that occur, rising, and the brightness of each from 0 to 1."""
    values, places = np.unique(stored, return_inverse=True)
    levels = np.zeros(len(values))
    # The brightest, since a padding value is black only at the edges.
    np.maximum.at(levels, places, shown.astype(np.float64))
    white = 2 ** max(8, int(levels.max()).bit_length()) - 1
    return values.astype(np.float64), levels / white


def _ramp(values: Floats, brightness: Floats) -> tuple[float, float]:
    """Start and width of the line through the greys."""
    is_grey = (brightness > 0) & (brightness < 1)
    if len(np.unique(brightness[is_grey])) > 1:
        slope, offset = np.polyfit(values[is_grey], brightness[is_grey], 1)
        if slope > 0:
            return float(-offset / slope), float(1 / slope)
    return float(values[0]), float(np.ptp(values)) or 1


def _table(values: Floats, brightness: Floats) -> Dataset:
    first = int(values[0])
    entries = np.interp(np.arange(first, values[-1] + 1), values, brightness)
    table = Dataset()
    descriptor = [len(entries) % _LONGEST_TABLE, first, 16]
    table.add_new("LUTDescriptor", "SS" if first < 0 else "US", descriptor)
    table.add_new("LUTData", "OW", np.rint(entries * 65535).astype("<u2").tobytes())
    return table
