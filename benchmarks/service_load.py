"""`cariesight serve` under load: wrong and lost replies, memory, and throughput.

    python benchmarks/service_load.py FOLDER

Up to 150 images of the folder, and one broken file for every three, are given to `cariesight
detect --json` and then uploaded over and over, in a shuffled order, by 16 clients on loopback. A
reply is right if it is the command's line for that file, with the fitting HTTP status. Neither
start-up is timed. The clients share the machine's cores with the server. Linux and macOS only.
"""

import argparse
import http.client
import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlsplit

from cariesight.imaging.discovery import find_images

COMMAND = [sys.executable, "-m", "cariesight"]
MOST_IMAGES = 150
BOUNDARY = "9f1c7a52e8d34b06"
HEADERS = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
DAMAGES = (
    lambda data: data[: len(data) // 2],
    lambda data: data[:40],
    lambda data: random.randbytes(len(data)),
    lambda data: b"",
    lambda data: b"Not an image.\n",
)


def mixed_files(folder: Path, most: int) -> dict[str, bytes]:
    found = list(find_images([folder]))
    chosen = random.sample(found, min(most, len(found)))
    files = [(path.suffix, path.read_bytes()) for path in chosen]
    broken = zip(files[::3], cycle(DAMAGES))
    files += [(suffix, damage(data)) for (suffix, data), damage in broken]
    random.shuffle(files)
    return {f"{number}{suffix}": data for number, (suffix, data) in enumerate(files)}


def run_command(files: dict[str, bytes]) -> tuple[dict[str, dict], float]:
    """Each file's result, and files a second."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in files.items():
            Path(folder, name).write_bytes(data)
        # The clock starts once the models have been loaded for these.
        first = [f"first-{name}" for name in islice(files, 8)]
        for name in first:
            Path(folder, name).write_bytes(files[name.removeprefix("first-")])
        arguments = [*COMMAND, "detect", "--json", *first, *files]
        with subprocess.Popen(
            arguments, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as command:
            list(islice(command.stdout, len(first)))
            started = time.perf_counter()
            lines = list(islice(command.stdout, len(files)))
            seconds = time.perf_counter() - started
    return dict(zip(files, map(json.loads, lines), strict=True)), len(files) / seconds


def form(name: str, data: bytes) -> bytes:
    head = f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="image"; filename="{name}"'
    return f"{head}\r\n\r\n".encode() + data + f"\r\n--{BOUNDARY}--\r\n".encode()


def upload_all(
    address: str, names: list[str], forms: dict[str, bytes], expected: dict[str, dict], clients: int
) -> tuple[Counter[str], float]:
    """How many replies were right, wrong and lost, and uploads a second."""
    waiting = iter(names)

    def client(_number: int) -> Counter[str]:
        outcomes: Counter[str] = Counter()
        with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
            for name in waiting:
                try:
                    connection.request("POST", "/v1/detect", forms[name], HEADERS)
                    reply = connection.getresponse()
                    got = reply.status, json.loads(reply.read())
                except (OSError, ValueError, http.client.HTTPException):
                    connection.close()
                    outcomes["lost"] += 1
                    continue
                status = 422 if expected[name]["status"] == "error" else 200
                outcomes["right" if got == (status, expected[name]) else "wrong"] += 1
        return outcomes

    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        outcomes = sum(pool.map(client, range(clients)), Counter())
    return outcomes, len(names) / (time.perf_counter() - started)


def sample_memory(pid: int, megabytes: list[float], done: threading.Event) -> None:
    while not done.wait(0.5):
        megabytes.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--uploads", type=int, default=2000)
    parser.add_argument("--clients", type=int, default=16)
    options = parser.parse_args()

    random.seed(0)
    files = mixed_files(options.folder, min(MOST_IMAGES, options.uploads * 3 // 4))
    expected, command_rate = run_command(files)
    forms = {name: form(name, data) for name, data in files.items()}
    names = list(islice(cycle(files), options.uploads))
    random.shuffle(names)

    megabytes: list[float] = []
    done = threading.Event()
    with subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"CARIESIGHT_TOKEN": ""},
    ) as server:
        sampler = threading.Thread(target=sample_memory, args=(server.pid, megabytes, done))
        address = urlsplit(server.stdout.readline()).netloc
        sampler.start()
        try:
            outcomes, rate = upload_all(address, names, forms, expected, options.clients)
        finally:
            done.set()
            sampler.join()
            server.send_signal(signal.SIGINT)

    statuses = Counter(expected[name]["status"] for name in names)
    print(f"{len(names)} uploads of {len(files)} files by {options.clients} clients:", end=" ")
    print(", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    print("Replies:", ", ".join(f"{outcomes[key]} {key}" for key in ("right", "wrong", "lost")))
    print(
        f"Images a second: server {rate:.1f}, command {command_rate:.1f}, "
        f"ratio {rate / command_rate:.2f}"
    )
    if (count := len(megabytes)) >= 4:
        quarters = (megabytes[count * n // 4 : count * (n + 1) // 4] for n in range(4))
        medians = ", ".join(f"{statistics.median(quarter):.0f}" for quarter in quarters)
        print(f"Server's memory, MB: median of each quarter {medians}; peak {max(megabytes):.0f}")
    sys.exit(outcomes["right"] != len(names))


if __name__ == "__main__":
    main()
