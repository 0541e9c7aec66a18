import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydicom import uid

from cariesight.core.errors import InputError
from cariesight.imaging.dicom import gdcm_process
from cariesight.imaging.reading import read_image
from tests.imaging.dicoms import dicom
from tests.imaging.pictures import lossless_jpeg, radiograph

GREY = radiograph()
STREAM = lossless_jpeg(GREY, 8)
FILE = dicom(GREY, uid.JPEGLosslessSV1)


@pytest.fixture
def started(monkeypatch):
    """The worker processes that a test starts."""
    processes = []

    def start(*arguments, popen=subprocess.Popen, **options):
        processes.append(popen(*arguments, **options))
        return processes[-1]

    gdcm_process.stop_workers()
    monkeypatch.setattr(subprocess, "Popen", start)
    yield processes
    gdcm_process.stop_workers()


def test_one_worker_serves_many_files_and_a_dead_one_is_replaced(started):
    for _ in range(3):
        read_image(FILE)
    (worker,) = started
    worker.kill()
    worker.wait()
    assert np.array_equal(read_image(FILE).pixels, GREY)


def test_each_thread_gets_its_own_picture():
    pictures = [np.roll(GREY, shift) for shift in range(12)]
    files = [dicom(picture, uid.JPEGLosslessSV1) for picture in pictures]
    with ThreadPoolExecutor(3) as pool:
        assert np.array_equal([image.pixels for image in pool.map(read_image, files)], pictures)


@pytest.mark.parametrize("marker", [b"\xff\xc4", b"\xff\xda"])
def test_damaged_jpeg_header_fails_only_that_file(marker, capfd):
    with pytest.raises(InputError, match="damaged"):
        read_image(dicom(GREY, uid.JPEGLosslessSV1, stream=STREAM.replace(marker, b"\0\0")))
    assert np.array_equal(read_image(FILE).pixels, GREY)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("behaviour", "cause"),
    [
        ("import missing_decoder", "does not start"),
        ("print('ready', flush=True); import os; os._exit(134)", "damaged"),
        ("print('ready', flush=True); import time; time.sleep(600)", "damaged"),
    ],
    ids=["broken install", "crash", "hang"],
)
def test_worker_that_fails_is_an_error_and_is_stopped(
    started, tmp_path, monkeypatch, behaviour, cause
):
    (script := tmp_path / "worker.py").write_text(behaviour)
    monkeypatch.setattr(gdcm_process, "_SCRIPT", script)
    monkeypatch.setattr(gdcm_process, "TIME_LIMIT_SECONDS", 2 if "sleep" in behaviour else 60)
    with pytest.raises(InputError, match=cause):
        read_image(FILE)
    assert started[0].poll() is not None


def test_script_without_a_main_guard_runs_once_and_ends_cleanly(tmp_path):
    (tmp_path / "a.dcm").write_bytes(FILE)
    (tmp_path / "script.py").write_text(
        "from cariesight.imaging.reading import read_image\nprint(read_image('a.dcm').size)"
    )
    command = [sys.executable, "-W", "always::ResourceWarning", "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("(80, 48)\n", "")
