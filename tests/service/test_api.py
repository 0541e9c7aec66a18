"""The API gives the commands' results, and says clearly what is wrong with a request."""

import logging
import tempfile

import pytest
from fastapi.testclient import TestClient

import cariesight
from cariesight.runtime.pipeline import Pipeline
from cariesight.service.app import create_app
from cariesight.service.settings import Settings
from tests.service.forms import LOCAL, MULTIPART, assert_failure, blank, form, panoramic, part


@pytest.fixture
def client():
    return TestClient(create_app(Settings()), base_url=LOCAL)


@pytest.mark.parametrize("job", ["detect", "gate"])
def test_replies_are_the_commands_lines_and_the_schema_has_their_keys(
    client, cli, tmp_path, monkeypatch, job
):
    monkeypatch.chdir(tmp_path)
    files = {
        "Zoë 歯.jpg": panoramic(),
        "blank.png": blank(),
        "cut.jpg": panoramic()[:900],
        "0": b"",
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    replies = [client.post(f"/v1/{job}", files={"image": file}) for file in files.items()]
    assert "".join(reply.text for reply in replies) == cli(job, "--json", *files).out
    assert [reply.status_code for reply in replies] == [200, 200, 422, 422]

    schema = client.get("/openapi.json").json()
    described = schema["paths"][f"/v1/{job}"]["post"]["responses"]
    for reply in replies:
        reference = described[str(reply.status_code)]["content"]["application/json"]["schema"]
        model = schema["components"]["schemas"][reference["$ref"].rpartition("/")[2]]
        assert set(model["required"]) == set(reply.json())


@pytest.mark.parametrize("place", ["data", "params"])
def test_options_come_from_the_form_or_the_query(client, place):
    options = {"threshold": 0.05, "assume": "panoramic", "mirrored": True}
    reply = client.post("/v1/detect", files={"image": ("image", panoramic())}, **{place: options})
    assert reply.json() == cariesight.detect(panoramic(), **options).to_dict()
    assert reply.json()["findings"]


def test_an_option_counts_when_the_client_sends_it_as_a_file(client):
    reply = client.post("/v1/detect", files={"image": blank(), "mirrored": b"true"})
    assert reply.json()["mirrored"] is True


def test_empty_options_are_absent_and_a_file_needs_no_name(client):
    body = form(part(b"", "threshold", None), part(blank(), file_name=None))
    reply = client.post("/v1/detect", content=body, headers=MULTIPART)
    assert reply.json() == cariesight.detect(blank()).to_dict()


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("threshold", "2", "from 0 to 1"),
        ("threshold", "nan", "from 0 to 1"),
        ("threshold", "0,5", "threshold"),
        ("assume", "knee", "panoramic"),
        ("mirrored", "perhaps", "mirrored"),
    ],
)
def test_a_wrong_option_is_named(client, field, value, words):
    reply = client.post("/v1/detect", files={"image": blank()}, data={field: value})
    assert_failure(reply, 400, words)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (form(part(b"x", "file")), "field `image`"),
        (form(part(b"x"), part(b"y")), "one image"),
        (form(part(b"x"))[:-9], "cut short"),
        (form(*[part(b"x", "a", None)] * 40), "32 fields"),
        (b"--cut\r\nno colon\r\n\r\n", "malformed"),
    ],
)
def test_a_wrong_form_is_explained(client, body, words):
    assert_failure(client.post("/v1/detect", content=body, headers=MULTIPART), 400, words)


def test_other_errors_have_the_same_shape(client):
    assert_failure(client.post("/v1/detect", content=blank()), 415, "multipart/form-data")
    assert_failure(client.get("/v1/detect"), 405, "Not Allowed")
    assert_failure(client.get("/docs"), 404, "Not Found")


def test_a_large_upload_never_touches_the_disk(client, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    reply = client.post("/v1/detect", files={"image": blank() + bytes(3_000_000)})
    assert reply.json()["status"] == "rejected"


def test_a_fault_is_logged_without_the_request(client, monkeypatch, caplog):
    def fail(self, source, name, request):
        raise KeyError(name)

    monkeypatch.setattr(Pipeline, "run", fail)
    patient = "Jane Doe"
    with caplog.at_level(logging.DEBUG):
        reply = client.post("/v1/detect", files={"image": (patient, blank())})
    assert_failure(reply, 500, "not analysed")
    assert reply.headers["cache-control"] == "no-store"
    assert "KeyError" in caplog.text
    assert "in fail" in caplog.text
    assert patient not in caplog.text + reply.text


def test_health(client):
    assert client.get("/health").json()["status"] == "ok"
