"""Time of `gate` on a 12-megapixel JPEG, and of its network beside the paper's YOLOv3.

    python benchmarks/gate_speed.py MOUTH_PHOTO            beside Pillow's decoding of the file
    python benchmarks/gate_speed.py MOUTH_PHOTO --yolov3   the networks too; needs ".[train]"

The photo is enlarged to 4032 x 3024 and given a sensor's grain, without which it would compress
far better than a camera's file. `--as-it-is` times a camera's own file. YOLOv3 has untrained
weights, which cost the same as trained ones.
"""

import argparse
import io
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import PIL.ExifTags
import PIL.Image
import PIL.ImageOps

import cariesight
from cariesight.runtime.registry import find_bundle
from cariesight.runtime.session import open_session, usable_cores

CAMERA = (4032, 3024)
GRAIN = 2
ROUNDS = 15


def camera_file(photo: Path, *, portrait: bool) -> bytes:
    """As phones save it: a portrait lies on its side, with an EXIF tag that says so."""
    picture = PIL.ImageOps.exif_transpose(PIL.Image.open(photo)).convert("RGB")
    picture = PIL.ImageOps.fit(picture.rotate(90, expand=True) if portrait else picture, CAMERA)
    grain = np.random.default_rng(0).standard_normal((*CAMERA[::-1], 1), np.float32) * GRAIN
    pixels = (np.asarray(picture) + grain).clip(0, 255).astype(np.uint8)
    exif, file = PIL.Image.Exif(), io.BytesIO()
    exif[PIL.ExifTags.Base.Orientation] = 6 if portrait else 1
    PIL.Image.fromarray(pixels).save(file, "JPEG", quality=92, exif=exif)
    return file.getvalue()


def milliseconds(*contenders: Callable[[], object], clock: Callable[[], float]) -> list[float]:
    """Medians. The contenders take turns, so that a slow spell of the machine hits all alike."""
    times: list[list[float]] = [[] for _ in contenders]
    for _ in range(1 + ROUNDS):
        for run, own in zip(contenders, times, strict=True):
            started = clock()
            run()
            own.append(1e3 * (clock() - started))
    return [statistics.median(own[1:]) for own in times]


def time_file(title: str, file: bytes, clock: Callable[[], float]) -> None:
    result = cariesight.gate(file)
    gate, pillow = milliseconds(
        lambda: cariesight.gate(file), lambda: PIL.Image.open(io.BytesIO(file)).load(), clock=clock
    )
    print(
        f"{title}, {len(file) / 1e6:.1f} MB, {result.problem or 'accepted'}: gate {gate:.1f} ms, "
        f"Pillow's decoding {pillow:.1f} ms ({gate / pillow:.2f} of it)"
    )


def time_networks(clock: Callable[[], float]) -> None:
    from cariesight.training.export import export
    from cariesight.training.networks import build_network
    from cariesight.training.recipe import load_recipe

    locator = find_bundle("locator")
    span = locator.card.preparation.span
    yolov3 = export(build_network(load_recipe("mouth-yolov3"), 1, pretrained=False), 3)
    random = np.random.default_rng(0)
    for threads in sorted({1, usable_cores()}):
        runs = (
            partial(
                open_session(graph, threads), random.standard_normal((1, 3, side, side), np.float32)
            )
            for graph, side in ((locator.graph(), span), (yolov3, 448))
        )
        ours, theirs = milliseconds(*runs, clock=clock)
        print(
            f"Networks, {threads} thread(s): locator at {span} px {ours:.2f} ms, "
            f"YOLOv3 at 448 px {theirs:.0f} ms ({theirs / ours:.0f}x)"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", type=Path)
    parser.add_argument("--as-it-is", action="store_true", help="do not enlarge the photo")
    parser.add_argument("--yolov3", action="store_true", help="time the networks too")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    if options.as_it_is:
        time_file(options.photo.name, options.photo.read_bytes(), clock)
    else:
        time_file("Landscape", camera_file(options.photo, portrait=False), clock)
        time_file("Portrait", camera_file(options.photo, portrait=True), clock)
    if options.yolov3:
        time_networks(clock)


if __name__ == "__main__":
    main()
