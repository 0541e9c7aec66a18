"""File-to-result time of `detect`, beside Ultralytics YOLO26n on ONNX Runtime at 640 x 1280.

    pip install ".[train]" --group peers
    python benchmarks/detect_speed.py FOLDER_OF_PANORAMICS

The peer is built from its architecture file with two classes and untrained weights. They find
nothing, which spares it the cost of suppression. It is timed through Ultralytics' own
`predict`, and bare: OpenCV and ONNX Runtime with nothing around them. Linux and macOS only.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

PEER_SIZE = (640, 1280)
ROUNDS = 3
COLD_STARTS = 5
EXPORT = f"""
from ultralytics import YOLO
from ultralytics.nn.tasks import DetectionModel
model = YOLO("yolo26n.yaml")
untrained = DetectionModel("yolo26n.yaml", nc=2, verbose=False)
untrained.args, untrained.task = model.model.args, "detect"
model.model = untrained
model.export(format="onnx", imgsz={PEER_SIZE})
"""
PREDICT = f"""
import sys
from ultralytics import YOLO
YOLO(sys.argv[1], task="detect").predict(sys.argv[2], imgsz={PEER_SIZE}, verbose=False)
"""


def process(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes of a Python process."""
    started = time.perf_counter()
    child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def contenders(peer: Path) -> dict[str, Callable[[Path], object]]:
    import cv2
    import onnxruntime
    from ultralytics import YOLO

    import cariesight

    session = onnxruntime.InferenceSession(peer, providers=["CPUExecutionProvider"])
    model = YOLO(peer, task="detect")

    def bare(path: Path) -> object:
        blob = cv2.dnn.blobFromImage(cv2.imread(str(path)), 1 / 255, PEER_SIZE[::-1], swapRB=True)
        return session.run(None, {"images": blob})

    return {
        "cariesight": cariesight.detect,
        "YOLO26n, Ultralytics": lambda path: model.predict(path, imgsz=PEER_SIZE, verbose=False),
        "YOLO26n, bare": bare,
    }


def milliseconds_each(peer: Path, files: Sequence[Path]) -> dict[str, float]:
    """Medians. The contenders take turns, so that a slow spell of the machine hits all alike."""
    runners = contenders(peer)
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(ROUNDS):
        for name, run in runners.items():
            time.sleep(1)  # Lets the last contender's threads stop spinning.
            run(files[0])
            for path in files:
                started = time.perf_counter()
                run(path)
                times[name].append(1e3 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda text: Path(text).resolve())
    parser.add_argument("--images", type=int, default=50, help="how many to time one by one")
    options = parser.parse_args()
    files = sorted(options.folder.glob("*.jpg"))
    detect = ("-m", "cariesight", "detect", "--json")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(
            YOLO_OFFLINE="1",
            YOLO_AUTOINSTALL="0",
            YOLO_CONFIG_DIR=scratch,
            ORT_DISABLE_TELEMETRY="1",
        )
        process("-c", EXPORT)
        peer = Path(scratch, "yolo26n.onnx")

        # Whole processes go first: a child's peak memory starts from its parent's.
        cold = {
            "cariesight": (*detect, files[0]),
            "YOLO26n, Ultralytics": ("-c", PREDICT, peer, files[0]),
        }
        for name, command in cold.items():
            seconds, megabytes = zip(*(process(*command) for _ in range(COLD_STARTS)), strict=True)
            print(
                f"Cold start, {name}: {statistics.median(seconds):.2f} s, {max(megabytes):.0f} MB"
            )
        reports = ("--out", "results")
        for title, extra in (("JSON", ()), ("with reports", reports), ("run again", reports)):
            seconds, megabytes = process(*detect, options.folder, *extra)
            each = 1e3 * seconds / len(files)
            print(f"Folder of {len(files)}, {title}: {each:.1f} ms an image, {megabytes:.0f} MB")

        times = milliseconds_each(peer, files[:: max(1, len(files) // options.images)])
        for name, each in times.items():
            print(f"One by one, {name}: {each:.1f} ms ({each / times['cariesight']:.1f}x)")


if __name__ == "__main__":
    main()
