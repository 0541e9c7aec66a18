"""The command as it is deployed: killed, and with a real PACS."""

import io
import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress

import highdicom
import httpx
import pytest
from pydicom import dcmread, uid

import cariesight
from cariesight.datasets.drawn.panoramic import draw_panoramic
from cariesight.runtime.registry import bundles_in_use
from cariesight.service.node.analyst import AnalysisError, Analyst
from tests.imaging.dicoms import written
from tests.reports.dicom.sources import source_of
from tests.service.node.peers import LOOPBACK, config_for, kept, send, until

ORTHANC = shutil.which("Orthanc", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")


@contextmanager
def running(command, log):
    with log.open("wb") as file, subprocess.Popen(command, stdout=file, stderr=file) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def node_in(folder):
    """Yields its port, and ends by a kill."""
    log = folder / "node.log"
    with running([sys.executable, "-m", "cariesight", "node", folder / "node.toml"], log) as node:
        until(lambda: "Images waiting" in log.read_text() or node.poll() is not None)
        assert node.poll() is None, log.read_text()
        yield int(re.search(r"port (\d+)", log.read_text())[1])


def free_ports(count):
    with ExitStack() as stack:
        servers = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


def test_acknowledged_images_survive_a_kill(tmp_path, destination, cli):
    config = config_for(tmp_path, destination.port)
    with node_in(tmp_path) as port:
        assert [send(port, source_of(PatientID=name)) for name in "ab"] == [0, 0]
        second = cli("node", tmp_path / "node.toml")
    assert second.status == 2
    assert "Another node" in second.err
    (config.spool / "drafts" / "half-written").touch()
    destination.open()
    with node_in(tmp_path):
        until(lambda: not kept(config.spool))
    assert sorted(each.PatientID for each in destination.stored) == ["a", "a", "b", "b"]
    assert not (config.spool / "drafts" / "half-written").exists()
    assert re.match(r"\d{4}-\d\d-\d\d [\d:]{8} CARIESIGHT", (tmp_path / "node.log").read_text())


def test_a_crash_of_the_analysing_process_fails_one_image(tmp_path):
    (path := tmp_path / "a.dcm").write_bytes(written(source_of()))
    analyst = Analyst(bundles_in_use())
    process, _ = analyst._child = analyst._start()
    process.kill()
    with pytest.raises(AnalysisError, match="crashed"):
        analyst.results(path)
    assert list(analyst.results(path)) == ["report", "capture"]
    analyst.stop()


@pytest.mark.skipif(not ORTHANC, reason="needs Orthanc")
def test_a_round_trip_with_orthanc(tmp_path):
    http_port, dicom_port = free_ports(2)
    config = config_for(tmp_path, dicom_port)
    upright = draw_panoramic(0).image.pixels
    inverted = {"PhotometricInterpretation": "MONOCHROME1", "PatientOrientation": "R\\F"}
    name = {"SpecificCharacterSet": "ISO_IR 100", "PatientName": "Müller^Jörg"}
    source = written(source_of(255 - upright[:, ::-1], uid.JPEGLSLossless, **inverted, **name))
    with ExitStack() as stack:
        settings = {
            "StorageDirectory": str(tmp_path / "pacs"),
            "IndexDirectory": str(tmp_path / "pacs"),
            "HttpPort": http_port,
            # Orthanc has no setting for the address of its DICOM port, and ignores this one in
            # releases before September 2025, such as Debian 12's. It then listens on every
            # interface while the test runs, so it is told to refuse all but loopback.
            "HttpBindAddresses": [LOOPBACK],
            "RemoteAccessAllowed": False,
            "DicomAet": "PACS",
            "DicomPort": dicom_port,
            "DicomModalities": {
                "node": ["CARIESIGHT", LOOPBACK, stack.enter_context(node_in(tmp_path))]
            },
            "DicomAlwaysAllowStore": False,
            "DicomAlwaysAllowEcho": False,
            "DicomCheckModalityHost": True,
        }
        (tmp_path / "pacs.json").write_text(json.dumps(settings))
        stack.enter_context(running([ORTHANC, tmp_path / "pacs.json"], tmp_path / "pacs.log"))
        address = f"http://{LOOPBACK}:{http_port}"
        pacs = stack.enter_context(httpx.Client(base_url=address, timeout=120, trust_env=False))

        def is_up():
            with suppress(httpx.TransportError):
                return pacs.get("/system").is_success

        until(is_up)
        pacs.post("/modalities/node/echo", json={}).raise_for_status()
        study = pacs.post("/instances", content=source).json()["ParentStudy"]
        for _ in range(2):  # The second time, the study holds the results too.
            pacs.post("/modalities/node/store", json=[study]).raise_for_status()
            until(lambda: not kept(config.spool))
        assert pacs.get("/studies").json() == [study]
        files = [pacs.get(f"/instances/{each}/file") for each in pacs.get("/instances").json()]

    objects = [dcmread(io.BytesIO(file.content)) for file in files]
    assert sorted(each.Modality for each in objects) == ["OT", "PR", "PX", "SR"]
    assert all(each.PatientName == "Müller^Jörg" for each in objects)
    report = highdicom.sr.ComprehensiveSR.from_dataset(*(o for o in objects if o.Modality == "SR"))
    groups = report.content.get_planar_roi_measurement_groups()
    stored = sorted(group.roi.value[[0, 2]].ravel().tolist() for group in groups)
    width, boxes = upright.shape[1], [each.box for each in cariesight.detect(upright).findings]
    mirrored = sorted([width - x1, y0, width - x0, y1] for x0, y0, x1, y1 in boxes)
    assert mirrored
    assert stored == [pytest.approx(box, abs=0.01) for box in mirrored]
    log = (tmp_path / "node.log").read_text()
    assert (log.count("received"), log.count("came again")) == (1, 1)
