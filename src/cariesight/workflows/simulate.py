"""Draw a study's raw material: bitewings, several readers' labels and a consensus."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from cariesight.core.case import Case, LabelSet
from cariesight.core.errors import UsageError
from cariesight.core.files import filling
from cariesight.datasets.drawn.bitewing import CLASSES, draw_bitewing
from cariesight.datasets.drawn.readers import Reader
from cariesight.labels.writing import write_labels

_CREDITS = ("Synthetic: bitewings drawn and readers simulated by cariesight. No patient is shown.",)
_IMAGES, _READERS, _CONSENSUS = "images", "readers", "consensus.json"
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
    folder = Path(out)
    for target in (folder / name for name in (_IMAGES, _READERS, _CONSENSUS)):
        if target.exists():
            raise UsageError(f"{target} already exists. Choose another folder, or remove it.")
    with filling(folder) as draft:
        panel, in_consensus = _draw_into(draft, progress(range(images)), readers, seed)
    files = {_file_of(reader, folder): reader for reader in panel}
    return Simulation(folder / _IMAGES, files, folder / _CONSENSUS, in_consensus)


def _draw_into(
    folder: Path, numbers: Iterable[int], readers: int, seed: int
) -> tuple[list[Reader], int]:
    """Returns the readers, and how many images the consensus holds."""
    # With a stream each, asking for more images or readers leaves the earlier ones as they were.
    drawing, *streams = np.random.default_rng(seed).spawn(1 + readers)
    panel = [Reader.at_random(f"reader-{n}", stream) for n, stream in enumerate(streams, start=1)]
    readings: dict[Reader, list[Case]] = {reader: [] for reader in panel}
    consensus = []
    (folder / _IMAGES).mkdir()
    for number in numbers:
        patient, is_right = divmod(number, 2)
        bitewing = draw_bitewing(int(drawing.integers(2**63)), left=not is_right)
        path = folder / _IMAGES / f"p{patient + 1:03}-{'right' if is_right else 'left'}.jpg"
        PIL.Image.fromarray(bitewing.image.pixels).save(path, quality=90)
        case = Case(path.name, {"consensus": bitewing.findings}, path, bitewing.image.size)
        if patient % _CONSENSUS_EVERY == 0:
            consensus.append(case)
        for reader, stream in zip(panel, streams, strict=True):
            readings[reader].append(reader.read(case, bitewing, stream))

    files = {_file_of(reader, folder): cases for reader, cases in readings.items()}
    for path, cases in (files | {folder / _CONSENSUS: consensus}).items():
        write_labels(LabelSet(CLASSES, tuple(cases), credits=_CREDITS), path)
    return panel, len(consensus)


def _file_of(reader: Reader, folder: Path) -> Path:
    return folder / _READERS / f"{reader.name}.json"
