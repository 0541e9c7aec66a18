"""Draw a study's raw material: bitewings, several readers' labels and a consensus."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.files import replacing
from cariesight.datasets.drawn.bitewing import CLASSES, draw_bitewing
from cariesight.datasets.drawn.readers import Reader
from cariesight.labels.writing import write_labels

_CREDITS = ("Synthetic: bitewings drawn and readers simulated by cariesight. No patient is shown.",)
_CONSENSUS_EVERY = 5
_MOST_IMAGES, _MOST_READERS = 100_000, 100


@dataclass(frozen=True, slots=True)
class Simulation:
    """What `simulate` wrote."""

    images: Path
    """The folder of images."""
    readers: dict[Path, Reader]
    """Each label file, and the habits of the reader behind it."""
    consensus: Path
    consensus_images: int


def simulate(
    out: str | os.PathLike[str],
    *,
    images: int = 200,
    readers: int = 6,
    seed: int = 0,
    progress: Callable[[Iterable[int]], Iterable[int]] = iter,
) -> Simulation:
    """Write `images/`, a COCO file per reader in `readers/`, and `consensus.json` into `out`.

    Each patient has two images, such as `p012-left.jpg` and `p012-right.jpg`. The consensus is the
    drawn truth for every fifth patient. Nothing is overwritten. `progress` may wrap the images'
    numbers, as tqdm does.
    """
    if not (1 <= images <= _MOST_IMAGES and 1 <= readers <= _MOST_READERS and seed >= 0):
        raise UsageError(
            f"Simulate 1 to {_MOST_IMAGES:,} images and 1 to {_MOST_READERS} readers, "
            "with a seed of 0 or more."
        )
    targets = [Path(out, name) for name in ("images", "readers", "consensus.json")]
    for target in targets:
        if target.exists():
            raise UsageError(f"{target} already exists. Choose another folder, or remove it.")
    image_folder, reader_folder, consensus_file = targets

    # With a stream each, asking for more images or readers leaves the earlier ones as they were.
    drawing, *streams = np.random.default_rng(seed).spawn(1 + readers)
    panel = [Reader.at_random(f"reader-{n}", stream) for n, stream in enumerate(streams, start=1)]
    readings: dict[Reader, list[Case]] = {reader: [] for reader in panel}
    consensus = []
    for number in progress(range(images)):
        patient, is_right = divmod(number, 2)
        bitewing = draw_bitewing(int(drawing.integers(2**63)), left=not is_right)
        path = image_folder / f"p{patient + 1:03}-{'right' if is_right else 'left'}.jpg"
        with replacing(path) as draft:
            PIL.Image.fromarray(bitewing.image.pixels).save(draft, quality=90)
        case = Case(path.name, {"consensus": bitewing.findings}, path, bitewing.image.size)
        if patient % _CONSENSUS_EVERY == 0:
            consensus.append(case)
        for reader, stream in zip(panel, streams, strict=True):
            readings[reader].append(reader.read(case, bitewing, stream))

    files = {reader_folder / f"{reader.name}.json": reader for reader in panel}
    for path, cases in zip([*files, consensus_file], [*readings.values(), consensus], strict=True):
        write_labels(LabelSet(CLASSES, tuple(cases), credits=_CREDITS), path)
    return Simulation(image_folder, files, consensus_file, len(consensus))
