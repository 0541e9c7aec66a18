"""GDCM, kept in child processes.

It is the permissively licensed decoder of JPEG Lossless, but a damaged header aborts its process
and damaged data yields wrong pixels with only a line on standard error. So a complaint, a crash
and a hang each fail that one file. Workers are reused, one for each thread decoding at a time.
They are plain subprocesses: `multiprocessing` would run the caller's script again on Windows.
"""

import atexit
import json
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from cariesight.core.boxes import Size
from cariesight.core.errors import InputError
from cariesight.imaging.jpeg import damaged_stream

TIME_LIMIT_SECONDS = 60.0
_SCRIPT = Path(__file__).with_name("gdcm_worker.py")


class _Worker:
    def __init__(self) -> None:
        # A file and not a pipe, which would need a thread to drain it.
        self._complaints = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", _SCRIPT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._complaints,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, map(str, sys.path)))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, request: bytes) -> bytes:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests
        assert replies
        watchdog = threading.Timer(TIME_LIMIT_SECONDS, self._process.kill)
        watchdog.start()
        try:
            if not replies.readline():
                raise InputError("the JPEG Lossless decoder does not start; reinstall python-gdcm")
            complaints_before = self._complaint_length()
            requests.write(request)
            requests.flush()
            length = int(replies.readline())
            samples = replies.read(length)
        except (OSError, ValueError):
            raise damaged_stream() from None
        finally:
            watchdog.cancel()
        if len(samples) < length or self._complaint_length() > complaints_before:
            raise damaged_stream()
        return samples

    def stop(self) -> None:
        self._process.kill()
        self._complaints.close()
        with suppress(OSError), self._process:  # Leaving the block closes its pipes.
            self._process.wait()

    def _complaint_length(self) -> int:
        return os.fstat(self._complaints.fileno()).st_size


_idle: list[_Worker] = []


def decode_isolated(
    stream: bytes, *, syntax: str, photometric: str, size: Size, channels: int, bits: int
) -> bytes:
    """The samples of one JPEG stream: row by row, channels interleaved, in one or two bytes."""
    request = {
        "syntax": syntax,
        "photometric": photometric,
        "size": size,
        "channels": channels,
        "bits": bits,
        "length": len(stream),
    }
    worker = _free_worker()
    try:
        samples = worker.ask(json.dumps(request).encode() + b"\n" + stream)
    except BaseException:
        worker.stop()
        raise
    _idle.append(worker)
    return samples


def _free_worker() -> _Worker:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            worker.stop()
        return worker
    return _Worker()


@atexit.register
def stop_workers() -> None:
    while _idle:
        _idle.pop().stop()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # A forked child must not share our pipes.
