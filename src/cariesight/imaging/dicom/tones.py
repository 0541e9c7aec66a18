"""DICOM's grey pipeline: modality LUT, VOI, then polarity."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
from pydicom import Dataset

from cariesight.core.boxes import Bools, Floats
from cariesight.core.image import Pixels
from cariesight.imaging.samples import Samples, check_samples, stretched

_Voi: TypeAlias = Callable[[Floats], Floats]
"""From modality values to brightness between 0 and 1."""

# A VOI that leaves less than this share between black and white was meant for other values.
_LEAST_VISIBLE_SHARE = 0.05


def grey_pixels(stored: Samples, dataset: Dataset) -> Pixels:
    """What a viewer first shows, in 8 bits for 8-bit data and otherwise in 16."""
    check_samples(stored)
    padding = _padding(stored, dataset)
    content = stored if padding is None or padding.all() else stored[~padding]
    voi = _choose_voi(content, dataset)
    is_inverted = (
        dataset.PhotometricInterpretation == "MONOCHROME1"
        or dataset.get("PresentationLUTShape") == "INVERSE"
    )

    def shown(values: Samples) -> Pixels:
        brightness = voi(_modality_values(values, dataset))
        top = 255 if stored.itemsize == 1 else 65535
        return stretched(1 - brightness if is_inverted else brightness, 0, 1, top)

    if stored.itemsize > 2:
        pixels = shown(stored)
    else:  # One look-up a pixel, in a table of every value that the type can hold.
        codes = np.arange(256**stored.itemsize).astype(stored.dtype)
        pixels = shown(codes)[stored]
    if padding is not None:
        pixels[padding] = 0
    return pixels


def _padding(stored: Samples, dataset: Dataset) -> Bools | None:
    """Padding values that reach the left or right edge. Within, saturated metal may equal them."""
    ends = [dataset.get(keyword) for keyword in ("PixelPaddingValue", "PixelPaddingRangeLimit")]
    # Writers confuse the signed and unsigned forms, and the cast undoes that.
    values = np.array([end for end in ends if isinstance(end, int)]).astype(stored.dtype)
    if not values.size:
        return None
    matches = (stored >= values.min()) & (stored <= values.max())
    from_left = np.logical_and.accumulate(matches, axis=1)
    from_right = np.logical_and.accumulate(matches[:, ::-1], axis=1)[:, ::-1]
    padding: Bools = from_left | from_right
    return padding


def _modality_values(stored: Samples, dataset: Dataset) -> Floats:
    values = stored.astype(np.float64)
    if tables := dataset.get("ModalityLUTSequence"):
        return _look_up(values, *_table(tables[0], dataset))
    slope, intercept = (_numbers(dataset, name) for name in ("RescaleSlope", "RescaleIntercept"))
    return values * (next(iter(slope), 0) or 1) + next(iter(intercept), 0)


def _choose_voi(content: Samples, dataset: Dataset) -> _Voi:
    probes = _modality_values(content.ravel()[:: content.size // 10_000 + 1], dataset)
    for voi in _declared_vois(dataset):
        brightness = voi(probes)
        if np.mean((brightness > 0.002) & (brightness < 0.998)) >= _LEAST_VISIBLE_SHARE:
            return voi
    low, high = (0, 255) if content.dtype == np.uint8 else (content.min(), content.max())
    # A modality LUT need not be monotonic, so every value between the ends counts.
    span = _modality_values(np.linspace(float(low), float(high), 1 << 16), dataset)
    return partial(_ramp, start=float(span.min()), width=float(np.ptp(span)) or 1)


def _declared_vois(dataset: Dataset) -> Iterator[_Voi]:
    """In order of precedence: the tables, then the windows."""
    for item in dataset.get("VOILUTSequence") or ():
        if item.get("LUTData") and item.get("LUTDescriptor"):
            first, entries = _table(item, dataset)
            # By the entries' own range, since the declared depth is often wrong.
            brightness = (entries - entries.min()) / (np.ptp(entries) or 1)
            yield partial(_look_up, first=first, entries=brightness)
    function = dataset.get("VOILUTFunction")
    centres, widths = (_numbers(dataset, name) for name in ("WindowCenter", "WindowWidth"))
    for centre, width in zip(centres, widths, strict=False):
        if function == "SIGMOID" and width > 0:
            yield partial(_sigmoid, centre=centre, width=width)
        elif (span := width if function == "LINEAR_EXACT" else width - 1) > 0:
            yield partial(_ramp, start=centre - width / 2, width=span)


def _ramp(values: Floats, start: float, width: float) -> Floats:
    return np.clip((values - start) / width, 0, 1)


def _sigmoid(values: Floats, centre: float, width: float) -> Floats:
    brightness: Floats = (1 + np.tanh(2 * (values - centre) / width)) / 2
    return brightness


def _look_up(values: Floats, first: int, entries: Floats) -> Floats:
    found: Floats = entries.take(np.rint(values - first).astype(np.intp), mode="clip")
    return found


def _table(item: Dataset, dataset: Dataset) -> tuple[int, Floats]:
    """The first value that a LUT maps, and its entries."""
    count, first, _ = item.LUTDescriptor
    entries = item.LUTData
    if isinstance(entries, bytes):
        word = ">u2" if dataset.original_encoding[1] is False else "<u2"
        is_packed = len(entries) < 2 * (count or 1 << 16)
        entries = np.frombuffer(entries, "u1" if is_packed else word)
    return first, np.asarray(entries, np.float64)


def _numbers(dataset: Dataset, keyword: str) -> list[float]:
    """A decimal element's values; none where it is absent, blank or not a number.

    Devices set to some languages write decimal commas.
    """
    if keyword not in dataset:
        return []
    element = dataset[keyword]
    texts = map(str, element.value if element.VM > 1 else [element.value])
    try:
        return [float(text.replace(",", ".")) for text in texts]
    except ValueError:
        return []
