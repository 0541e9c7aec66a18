"""Whole-process times of `study` and `evaluate`, beside hotcoco's bootstrap if that is installed.

    pip install hotcoco
    python -m benchmarks.study_speed [SCALE...]

Scale 1 is the bitewing paper's study (197 images, four models, six readers) and 2,000 images with
20,000 detections under COCO's protocol. Every run takes 1,000 resamples. hotcoco only resamples a
pair of models, so it is set beside `study` on the same two. It gives percentile intervals for the
differences in COCO's twelve figures; `study` gives BCa intervals for each model and class as well.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.simulated_raters import CLASSES, SIZE, random_findings, rate

CARIESIGHT = [sys.executable, "-m", "cariesight"]
HOTCOCO = """
import sys, hotcoco
truth = hotcoco.COCO(sys.argv[1])
pair = [hotcoco.COCOeval(truth, truth.load_res(path), "bbox") for path in sys.argv[2:]]
for evaluation in pair:
    evaluation.evaluate()
print(hotcoco.compare(*pair, n_bootstrap=1000)["ci"])
"""


def write(path, images):
    """A results list if there are scores, else a COCO data set."""
    entries = [
        {"image_id": number, "category_id": int(findings.labels[row]) + 1}
        | {"bbox": [round(value, 2) for value in (x0, y0, x1 - x0, y1 - y0)]}
        | ({} if findings.scores is None else {"score": findings.scores[row]})
        for number, findings in enumerate(images, 1)
        for row, (x0, y0, x1, y1) in enumerate(findings.boxes.tolist())
    ]
    if images[0].scores is None:
        entries = {
            "images": [
                {"id": number, "file_name": f"{number}.png", "width": SIZE[0], "height": SIZE[1]}
                for number in range(1, len(images) + 1)
            ],
            "categories": [{"id": number, "name": name} for number, name in enumerate(CLASSES, 1)],
            "annotations": [
                entry | {"id": number, "iscrowd": 0, "area": entry["bbox"][2] * entry["bbox"][3]}
                for number, entry in enumerate(entries, 1)
            ],
        }
    path.write_text(json.dumps(entries), encoding="utf-8")
    return path


def simulate(folder, images, models, readers):
    """The truth's file, then the raters'. A model makes ten detections an image."""
    random = np.random.default_rng(0)
    truth = [random_findings(random, random.poisson(3)) for _ in range(images)]
    files = [write(folder / "truth.json", truth)]
    for number, scored in enumerate([True] * models + [False] * readers):
        habits = {"sensitivity": 0.85, "false_alarms": 7.45 if scored else 1, "scored": scored}
        marks = [rate(random, findings, **habits) for findings in truth]
        files.append(write(folder / f"rater-{number}.json", marks))
    return files


def timed(title, command, repeats):
    """The quickest run. Windows does not count a child's processor time."""
    runs = []
    for _ in range(repeats):
        start, before = time.perf_counter(), os.times()
        subprocess.run(command, check=True, capture_output=True)
        runs.append((time.perf_counter() - start, sum(os.times()[2:4]) - sum(before[2:4])))
    print(f"{title:<58}{min(runs)[0]:6.2f} s {min(runs)[1]:6.2f} s of CPU", flush=True)


def main(scales):
    for scale in scales:
        repeats = 3 if scale == 1 else 1
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            study = [*CARIESIGHT, "study", *simulate(folder, 197 * scale, models=4, readers=6)]
            timed(f"study, {197 * scale:,} images, ten raters", study, repeats)
            timed("  with --out", [*study, "--out", folder / "report"], repeats)

            files = simulate(folder, 2000 * scale, models=2, readers=0)
            coco = ["--protocol", "coco", "--json"]
            title = f"evaluate, COCO, {2000 * scale:,} images, {20_000 * scale:,} detections"
            timed(title, [*CARIESIGHT, "evaluate", *files[:2], *coco], repeats)
            timed("  study of two such models", [*CARIESIGHT, "study", *files, *coco], repeats)
            if find_spec("hotcoco"):
                timed("  hotcoco on the same two", [sys.executable, "-c", HOTCOCO, *files], repeats)


if __name__ == "__main__":
    main([int(scale) for scale in sys.argv[1:]] or [1, 10])
