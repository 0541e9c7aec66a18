"""How soon the default recipe reaches the caries AP that YOLO26n reaches in half an hour.

    pip install ".[train]" --group peers
    python benchmarks/training_time.py DATA/panoramic-caries RUNS [--sides peer ours]

Both sides get the same training and validation images, and are scored by `evaluate` on the test
split. The peer keeps Ultralytics' defaults. Give it `--weights yolo26n.pt` to start from COCO.
Finished runs in RUNS are not repeated.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

import cariesight
from cariesight.core.case import LabelSet
from cariesight.core.findings import Findings
from cariesight.datasets.splits import hold_out
from cariesight.labels.writing import write_labels
from cariesight.workflows.loading import load_labels

SHARES_OF_THE_PEERS_TIME = (1 / 16, 1 / 4)


def divided(data: Path) -> LabelSet:
    labels = load_labels(data / "train.json")
    parts = zip(("train", "val"), hold_out(labels, 0.15, seed=0), strict=True)
    return labels.with_cases(replace(c, subset=name) for name, part in parts for c in part.cases)


def train_peer(labels: LabelSet, test: LabelSet, out: Path, options: argparse.Namespace) -> None:
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="0", YOLO_CONFIG_DIR=str(out.parent))
    from ultralytics import YOLO

    write_labels(labels, out / "data")
    model = YOLO(options.weights)
    hours = options.minutes / 60
    model.train(data=out / "data" / "data.yaml", time=hours, project=out, plots=False)

    def found(path: Path | None) -> Findings:
        marks = model.predict(path, conf=0.001, verbose=False)[0].boxes.cpu().numpy()
        columns = marks.xyxy.astype(float), marks.cls.astype(np.int64)
        return Findings(*columns, labels.classes, scores=marks.conf.astype(float))

    cases = (replace(case, readings={"YOLO26n": found(case.path)}) for case in test.cases)
    write_labels(test.with_cases(cases), out / "predictions.json")


def train_ours(labels: LabelSet, test: LabelSet, out: Path, minutes: float) -> None:
    cariesight.train("default", labels, out, minutes=minutes)
    results = cariesight.detect_all([c.path for c in test.cases], models=out, threshold=0.05)
    (out / "predictions.json").write_text("".join(f"{one.to_json()}\n" for one in results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", type=lambda text: Path(text).resolve())
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--weights", default="yolo26n.yaml")
    parser.add_argument("--sides", nargs="+", choices=("peer", "ours"), default=("peer", "ours"))
    options = parser.parse_args()
    labels, test = divided(options.data), load_labels(options.data / "test.json")
    budgets = {"peer": [1], "ours": SHARES_OF_THE_PEERS_TIME}
    for side in options.sides:
        for minutes in (share * options.minutes for share in budgets[side]):
            out = options.runs / f"{side}-{minutes:g}"
            if not (out / "seconds.txt").exists():
                out.mkdir(parents=True, exist_ok=True)
                started = time.monotonic()
                if side == "peer":
                    train_peer(labels, test, out, options)
                else:
                    train_ours(labels, test, out, minutes)
                (out / "seconds.txt").write_text(f"{time.monotonic() - started:.0f}")
            print(f"{side}, {minutes:g} min ({(out / 'seconds.txt').read_text()} s in all):")
            for iou in (0.3, 0.5):
                scores = cariesight.evaluate(test, out / "predictions.json", iou=iou).to_dict()
                print(f"  caries AP at IoU {iou}: {scores['classes']['caries']['ap']}")


if __name__ == "__main__":
    main()
