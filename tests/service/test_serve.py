"""`cariesight serve` as a process, on loopback."""

import os
import shutil
import signal
import socket
import ssl
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

import cariesight
from cariesight.service import server, serving
from cariesight.workflows import extras
from tests.service.forms import MULTIPART, blank, form, panoramic, part

WATCHED = """
import sys
def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.getaddrinfo", "tempfile.mkstemp"):
        print("SEEN", event, file=sys.stderr)
sys.addaudithook(watch)
from cariesight.cli.app import main
main()
"""
posix = pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")


@contextmanager
def served(*options, **environment):
    """Yields the link, and requires a clean stop with nothing in the log."""
    with subprocess.Popen(
        [sys.executable, "-c", WATCHED, "serve", "--port", "0", *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"CARIESIGHT_TOKEN": ""} | environment,
        # A job that was started in the background ignores Ctrl-C, and so would its children.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process.stdout.readline().strip()
            process.send_signal(signal.SIGINT)
            out, log = process.communicate(timeout=120)
        finally:
            process.kill()
    assert (process.returncode, out) == (0, "")
    assert log == "Serving at this link. Ctrl-C stops the server.\n"


@posix
def test_sixteen_clients_each_get_their_own_result():
    files = [(f"Doe {n}.jpg", data) for n, data in enumerate([panoramic(), *[blank(), b"x"] * 12])]
    with served() as link, httpx.Client(timeout=120, trust_env=False) as client:
        with ThreadPoolExecutor(16) as pool:
            replies = pool.map(
                lambda file: client.post(f"{link}v1/detect?patient=Doe", files={"image": file}),
                files,
            )
        for (name, data), reply in zip(files, replies, strict=True):
            assert reply.json() == cariesight.detect(data, name=name).to_dict()

        chunks = iter([form(part(blank() + bytes(3_000_000)))])
        assert client.post(f"{link}v1/gate", content=chunks, headers=MULTIPART).status_code == 200


@posix
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_https_with_a_token_from_the_environment(tmp_path):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    opener = urllib.request.build_opener(trust, urllib.request.ProxyHandler({}))

    with served("--certificate", certificate, "--key", key, CARIESIGHT_TOKEN="s3cret") as link:
        address, _, token = link.partition("#token=")
        assert address.startswith("https://127.0.0.1:")
        # This client sends all of its body before it reads, and asks for the connection to close.
        body = form(part(blank() + bytes(20_000_000)))
        upload = urllib.request.Request(f"{address}v1/gate", body, MULTIPART)
        with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
            opener.open(upload)
        refusal.value.close()
        upload.add_header("Authorization", f"Bearer {token}")
        with opener.open(upload) as reply:
            assert reply.status == 200


def test_a_taken_port_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert done.status == 2
    assert "is taken" in done.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--certificate", __file__], "PEM"),
        (["--certificate", "missing.pem"], "No such file"),
        (["--key", __file__], "needs --certificate"),
        (["--token", "two words"], "no spaces"),
        (["--port", 70000], "65535"),
        (["--model", "missing"], "neither a folder"),
    ],
)
def test_wrong_options_are_explained(cli, options, words):
    done = cli("serve", "--port", 0, *options)
    assert (done.status, done.out) == (2, "")
    assert words in done.err


def test_a_missing_extra_is_explained(cli, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    done = cli("serve")
    assert done.status == 2
    assert 'pip install ".[serve]"' in done.err


@pytest.mark.parametrize(
    ("options", "terminal", "variables", "opens"),
    [
        ([], True, ["DISPLAY"], True),
        (["--no-browser"], True, ["DISPLAY"], False),
        ([], False, ["DISPLAY"], False),
        ([], True, [], False),
        ([], True, ["DISPLAY", "SSH_CONNECTION"], False),
    ],
)
def test_the_page_opens_only_at_a_desktop(cli, monkeypatch, options, terminal, variables, opens):
    opened = []
    monkeypatch.setattr(server, "run", lambda settings, ready: ready("link"))
    monkeypatch.setattr(serving, "_open_page", opened.append)
    monkeypatch.setattr(os, "environ", dict.fromkeys(variables, "1"))
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    assert cli("serve", *options).out == "link\n"
    assert opened == ["link"] * opens
