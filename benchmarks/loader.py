"""Whether the loader keeps the loop busy, and how set-up and memory grow with the data.

    python benchmarks/loader.py [--images 1400 14000] [--steps 30]

Each size trains the default recipe in a fresh process, on small pictures of smooth noise with five
outlined objects each. Masks are on, so that outlines are stored and rasterised. Set-up is all that
precedes the first step: labels, near copies, the locator and the prepared store. Not for Windows.
"""

import argparse
import json
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import cariesight

SIZE, OBJECTS, CORNERS, VALIDATION_IMAGES = (192, 128), 5, 24, 20
SETTINGS = {"kind": "intraoral", "span": 192, "patch": 128, "masks": True, "validations": 1}


def write_labels(file: Path, numbers: range) -> None:
    angles = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False)
    circle = 10 * np.c_[np.cos(angles), np.sin(angles)]
    images, annotations = [], []
    for number in numbers:
        random, name = np.random.default_rng(number), f"{number}.jpg"
        noise = Image.fromarray(random.integers(30, 230, (12, 18), np.uint8))
        noise.resize(SIZE, Image.Resampling.BICUBIC).save(file.with_name(name))
        images.append({"id": number, "file_name": name, "width": SIZE[0], "height": SIZE[1]})
        for centre in random.uniform(10, np.array(SIZE) - 10, (OBJECTS, 2)).round():
            annotations.append(
                {"id": len(annotations), "image_id": number, "category_id": 1}
                | {"bbox": [*(centre - 10).tolist(), 20, 20]}
                | {"segmentation": [(centre + circle).round(1).ravel().tolist()]}
            )
    classes = [{"id": 1, "name": "caries"}]
    coco = {"images": images, "annotations": annotations, "categories": classes}
    file.write_text(json.dumps(coco))


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(folder: Path, steps: int) -> str:
    from cariesight.training import loop

    asked, got, peaks, loader = [], [], [], loop.DataLoader

    def timed(*arguments, **options):
        batches = iter(loader(*arguments, **options))
        while True:
            asked.append(time.perf_counter())
            batch = next(batches)
            got.append(time.perf_counter())
            peaks.append(peak_megabytes())
            yield batch

    started, settings = time.perf_counter(), SETTINGS | {"steps": steps, "pretrained": False}
    with patch.object(loop, "DataLoader", timed):
        cariesight.train(
            "default",
            folder / "train.json",
            folder / "run",
            val=folder / "val.json",
            settings=settings,
        )
    # The first step warms up, and the last one validates.
    waits, whole = np.subtract(got, asked)[1:-1], np.diff(asked)[1:]
    return (
        f"set-up {asked[0] - started:.1f} s, step {1e3 * whole.mean():.0f} ms, "
        f"of which {waits.sum() / whole.sum():.1%} waits for data; "
        f"peak memory {peaks[0]:.0f} MB after set-up, {peaks[-1]:.0f} MB in the loop"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, nargs="+", default=[1400, 14000])
    parser.add_argument("--steps", type=int, default=30)
    options = parser.parse_args()
    spawn = multiprocessing.get_context("spawn")
    for count in options.images:
        with (
            tempfile.TemporaryDirectory() as name,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
        ):
            folder, validation = Path(name), range(count, count + VALIDATION_IMAGES)
            # A child's peak starts at its parent's, so the parent does nothing large.
            fresh.submit(write_labels, folder / "train.json", range(count)).result()
            write_labels(folder / "val.json", validation)
            print(f"{count:,} images: {fresh.submit(measure, folder, options.steps).result()}")


if __name__ == "__main__":
    main()
