"""`detect` reaches for no network and leaves no file outside --out, native libraries included."""

import os
import shutil
import subprocess
import sys

import PIL.Image
import pytest

from cariesight.datasets.drawn.panoramic import draw_panoramic

WATCHED = """
import sys
def watch(event, arguments):
    if event.startswith("socket."):
        print("SOCKET", event, file=sys.stderr)
sys.addaudithook(watch)
from cariesight.cli.app import main
try:
    main()
finally:
    print("IMPORTED", *(sys.modules.keys() & {"torch", "scipy", "matplotlib"}), file=sys.stderr)
"""


@pytest.fixture
def detect(tmp_path):
    PIL.Image.fromarray(draw_panoramic(0).image.pixels).save(tmp_path / "a.jpg")
    home = tmp_path / "home"
    home.mkdir()
    places = ["HOME", "USERPROFILE", "LOCALAPPDATA", "XDG_CACHE_HOME", "TMPDIR", "TEMP"]
    # Bare, since ONNX Runtime also keeps quiet when it sees the variables of a CI service.
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    environment = kept | dict.fromkeys(places, str(home))

    def run(*prefix):
        command = [*prefix, sys.executable, "-c", WATCHED, "detect", "../a.jpg", "--out", "../out"]
        return subprocess.run(
            command, cwd=home, env=environment, check=True, capture_output=True, text=True
        )

    return run


def test_no_socket_no_stray_file_and_no_heavy_import(detect, tmp_path):
    done = detect()
    assert (tmp_path / "out" / "report.html").exists()
    assert "SOCKET" not in done.stderr
    assert done.stderr.endswith("IMPORTED\n")
    assert not list((tmp_path / "home").iterdir())


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_the_kernel_sees_no_network_call(detect, tmp_path):
    detect("strace", "-f", "-e", "trace=network,execve", "-o", tmp_path / "calls")
    calls = (tmp_path / "calls").read_text()
    assert "execve(" in calls
    assert "socket(" not in calls
