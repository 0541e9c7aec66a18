"""The node in this process, driven step by step. Its analysis runs here too, which is quicker."""

import io
import logging
import os
import sys
from contextlib import closing
from pathlib import Path

import pytest
from pydicom import dcmread, uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from cariesight.core.errors import UsageError
from cariesight.runtime.pipeline import Pipeline
from cariesight.service.node import analyst
from cariesight.service.node.node import MOST_REFUSALS, Node
from cariesight.service.node.spool import Spool
from tests.imaging.dicoms import written
from tests.reports.dicom.sources import samples, source_of
from tests.service.node.peers import LOOPBACK, config_for, kept, send, until


@pytest.fixture(autouse=True)
def poison(monkeypatch):
    """The analysis of an image that holds any of these bytes fails."""
    marks = []

    def ask(self, path, result):
        if result is None and any(mark in path.read_bytes() for mark in marks):
            raise analyst.AnalysisError("its process crashed")
        return analyst._attempt(Pipeline(self._bundles, 1), path, result)

    monkeypatch.setattr(analyst.Analyst, "_ask", ask)
    monkeypatch.setattr(Pipeline, "warm", lambda self: None)
    return marks


@pytest.fixture
def config(tmp_path, destination):
    return config_for(tmp_path, destination.port)


def drain(node, config):
    until(lambda: not kept(config.spool), node.step)


def patients(datasets):
    return sorted(each.PatientID for each in datasets)


def test_results_are_delivered_and_nothing_of_the_patient_stays(config, destination, caplog):
    caplog.set_level(logging.DEBUG)
    destination.open()
    with Node(config) as node:
        assert send(node.port, source_of()) == 0
        drain(node, config)
    assert [each.Modality for each in destination.stored] == ["SR", "OT"]
    assert destination.stored[0].SeriesDescription.startswith("NOT ANALYSED")
    (ledger,) = (path for path in config.spool.rglob("*") if path.is_file())
    assert "delivered" in caplog.text
    for secret in ("Erika", "P-0042", "1.2.3.", "2.25."):
        assert secret not in caplog.text + ledger.read_text("latin-1")


@pytest.mark.parametrize(
    "syntax",
    [
        *uid.UncompressedTransferSyntaxes,
        *(uid.RLELossless, uid.JPEGLSLossless, uid.JPEG2000Lossless),
        *(uid.JPEGLosslessSV1, uid.JPEGBaseline8Bit),
    ],
)
def test_an_acknowledged_image_is_on_disk_as_it_was_sent(config, syntax):
    source = dcmread(io.BytesIO(written(source_of(samples(255), syntax))))
    with Node(config) as node:
        assert send(node.port, source) == 0
        (job,) = kept(config.spool)
        assert dcmread(job / "image.dcm") == source


def test_anyone_gets_an_echo_but_only_a_senders_title_and_address_store(tmp_path, destination):
    with Node(config_for(tmp_path, destination.port)) as node:
        assert send(node.port, source_of(), "STRANGER") is None
        stranger = AE("STRANGER")
        stranger.add_requested_context(Verification)
        association = stranger.associate(LOOPBACK, node.port)
        assert association.send_c_echo().Status == 0
        association.release()
    with Node(config_for(tmp_path, destination.port, address="127.0.0.2")) as node:
        assert send(node.port, source_of()) is None
    assert not kept(tmp_path / "spool")


def test_limits_and_missing_uids_are_refused_with_their_status(tmp_path, destination):
    config = config_for(tmp_path, destination.port, "max_object_mb = 0.02\nmax_spool_mb = 0.02")
    second = source_of(SOPInstanceUID="1.2.3.5")
    with Node(config) as node:
        assert send(node.port, source_of(samples().repeat(20, 0))) == 0xC001
        assert send(node.port, source_of(StudyInstanceUID="")) == 0xA900
        assert send(node.port, source_of()) == 0
        assert send(node.port, second) == 0xA700
        destination.open()
        drain(node, config)
        assert send(node.port, second) == 0


def test_an_image_that_cannot_be_flushed_is_not_acknowledged(config, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    with Node(config) as node:
        monkeypatch.setattr(os, "fsync", full)
        assert send(node.port, source_of()) == 0xA700
    assert kept(config.spool) == kept(config.spool, "drafts") == []


def test_nothing_loops_when_the_pacs_sends_everything_back(config, destination):
    destination.open()
    with Node(config) as node:
        send(node.port, source_of())
        assert send(node.port, source_of()) == 0
        drain(node, config)
    with Node(config) as node:
        again = [*destination.stored, source_of(InstitutionName="added by the PACS")]
        assert [send(node.port, each) for each in again] == [0, 0, 0]
        assert not kept(config.spool)
        send(node.port, source_of(samples(255)))  # Another picture under the same UID.
        assert kept(config.spool)
    assert len(destination.offered) == 2


@pytest.mark.parametrize(
    "correction", [{"PatientOrientation": "R\\F"}, {"PhotometricInterpretation": "MONOCHROME1"}]
)
def test_an_image_that_was_corrected_in_place_is_analysed_again(config, correction):
    with Node(config) as node:
        assert send(node.port, source_of()) == send(node.port, source_of(**correction)) == 0
    assert len(kept(config.spool)) == 2


def test_deleting_the_ledger_forgets_deliveries_and_loses_no_image(tmp_path):
    spool = Spool(tmp_path, 100)
    assert spool.add("delivered", b"x")
    assert spool.add("waiting", b"x")
    spool.finish("delivered")
    spool.close()
    (tmp_path / "ledger.sqlite").unlink()
    with closing(Spool(tmp_path, 100)) as spool:
        assert spool.waiting() == ["waiting"]
        assert spool.add("delivered", b"x")


def test_an_image_that_is_open_in_a_viewer_stays_aside_and_stops_nothing(tmp_path, monkeypatch):
    rename = Path.rename

    def as_on_windows(path, target):
        if path.name == "open":
            raise PermissionError
        return rename(path, target)

    with closing(Spool(tmp_path, 100)) as spool:
        for key in ("open", "shut"):
            spool.add(key, b"x")
            spool.set_aside(key)
        monkeypatch.setattr(Path, "rename", as_on_windows)
        assert spool.recall(failed_too=False) == ["shut"]
        monkeypatch.setattr(Path, "rename", rename)
        assert spool.recall(failed_too=False) == ["open"]


def test_results_outwait_an_absent_and_then_a_busy_destination(config, destination):
    with Node(config) as node:
        send(node.port, source_of())
        until(lambda: list(config.spool.glob("waiting/*/results")), node.step)
    destination.status = lambda dataset: 0xA700 if dataset.Modality == "SR" else 0
    destination.open()
    with Node(config) as node:
        until(lambda: len(destination.offered) > MOST_REFUSALS + 2, node.step)
        destination.status = lambda dataset: 0
        drain(node, config)
    assert [each.Modality for each in destination.stored] == ["OT", "SR"]
    assert len({each.SOPInstanceUID for each in destination.offered}) == 2


def test_a_refused_image_blocks_no_other_and_is_tried_again(config, destination, monkeypatch):
    destination.status = lambda dataset: 0xC000 if dataset.PatientID == "refused" else 0
    destination.open()
    with Node(config) as node:
        send(node.port, source_of(PatientID="refused"))
        send(node.port, source_of(PatientID="taken"))
        drain(node, config)
        assert patients(destination.stored) == ["taken"] * 2
        assert len(kept(config.spool, "aside")) == 1
        destination.status = lambda dataset: 0
        monkeypatch.setattr("cariesight.service.node.node.RECALL_SECONDS", 0)
        until(lambda: not kept(config.spool, "aside") + kept(config.spool), node.step)
    assert patients(destination.stored) == ["refused"] * 2 + ["taken"] * 2


def test_an_image_that_crashes_analysis_is_reported_and_kept(config, destination, poison):
    poison.append(b"poison")
    destination.open()
    with Node(config) as node:
        send(node.port, source_of(PatientID="poison"))
        send(node.port, source_of(PatientID="sound"))
        drain(node, config)
        send(node.port, source_of(PatientID="poison"))
        assert not kept(config.spool)
    assert patients(destination.stored) == ["poison"] * 2 + ["sound"] * 2
    (job,) = kept(config.spool, "aside")
    assert dcmread(job / "image.dcm").PatientID == "poison"
    assert sum("The analysis failed" in each.to_json() for each in destination.stored) == 2
    poison.clear()
    with Node(config) as node:
        drain(node, config)
    assert len(destination.stored) == 6
    assert not kept(config.spool, "aside")


def test_a_destination_that_takes_only_pictures_gets_the_picture(config, destination):
    destination.open([uid.SecondaryCaptureImageStorage])
    with Node(config) as node:
        send(node.port, source_of())
        drain(node, config)
    assert [each.Modality for each in destination.stored] == ["OT"]
    assert not kept(config.spool, "aside")


def test_a_spool_is_private_and_belongs_to_one_node(config, tmp_path):
    config.spool.mkdir()
    with Node(config) as node:
        send(node.port, source_of())
        with pytest.raises(UsageError, match="Another node"):
            Spool(config.spool, 1)
        if sys.platform != "win32":
            assert not any(
                p.stat().st_mode & 0o77 for p in [config.spool, *config.spool.rglob("*")]
            )
    with pytest.raises(UsageError, match="holds other files"):
        Spool(tmp_path, 1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("prot = 104", "prot: no such key"),
        ("ae_title = 'SEVENTEEN_LETTERS'", "1 to 16"),
        ("max_spool_mb =", "not TOML"),
    ],
)
def test_a_mistake_in_the_configuration_is_named(tmp_path, settings, cause):
    with pytest.raises(UsageError, match=cause):
        config_for(tmp_path, 1, settings)
