"""Who is answered. Nothing here opens a socket."""

import pytest
from fastapi.testclient import TestClient

from cariesight.core.errors import UsageError
from cariesight.service import server
from cariesight.service.app import create_app
from cariesight.service.serving import serve
from cariesight.service.settings import Settings
from tests.service.forms import LOCAL, assert_failure, blank

BEARER = {"authorization": "Bearer s3cret"}


def client(**settings):
    return TestClient(create_app(Settings(**settings)), base_url=LOCAL)


def post(headers, **settings):
    return client(**settings).post("/v1/gate", files={"image": blank()}, headers=headers)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"host": "localhost"},
        {"host": "[::1]:8000", "origin": "http://[::1]:8000"},
        {"origin": LOCAL, "sec-fetch-site": "same-origin"},
    ],
)
def test_scripts_and_our_own_page_are_answered(headers):
    assert post(headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.example"},
        {"origin": "http://127.0.0.1:8001"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
@pytest.mark.parametrize("token", [None, "s3cret"])
def test_another_sites_page_is_refused(headers, token):
    reply = post(headers | BEARER, token=token)
    assert_failure(reply, 403, "another site")
    assert "access-control-allow-origin" not in reply.headers


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.example:8000", "origin": "http://other.example:8000"},
        {"host": "localhost.other.example"},
        {"host": "127.0.0.1.other.example"},
        {"x-forwarded-for": "192.0.2.1"},
    ],
)
def test_another_name_or_a_proxy_needs_a_token(headers):
    assert_failure(post(headers), 403, "--token")
    assert client().get("/", headers=headers).status_code == 403
    assert post(headers | BEARER, token="s3cret").status_code == 200


def test_the_application_needs_a_token_wherever_else_a_server_makes_it_listen():
    wide = TestClient(create_app(Settings()), base_url="http://192.0.2.1")
    assert_failure(wide.get("/health", headers={"host": "localhost"}), 403, "--token")


@pytest.mark.parametrize(
    "given", [b"", b"Bearer", b"Bearer s3cre", b"Basic s3cret", b"Bearer \xe9"]
)
def test_a_wrong_token_is_refused(given):
    assert_failure(post({"authorization": given}, token="s3cret"), 401, "token")


def test_only_fixed_files_need_no_token():
    guarded = client(token="s3cret")
    for path in ("/", "/health", "/openapi.json", "/static/index.html"):
        reply = guarded.get(path, headers={"sec-fetch-site": "cross-site"})
        assert reply.status_code == 200
        assert "frame-ancestors 'none'" in reply.headers["content-security-policy"]
        assert reply.headers["x-content-type-options"] == "nosniff"
    for method, path in [("GET", "/page/any"), ("POST", "/page/open"), ("POST", "/health")]:
        assert guarded.request(method, path).status_code == 401


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "clinic.example"])
def test_any_other_address_gets_a_token(host, monkeypatch, caplog):
    with pytest.raises(UsageError, match="needs a token"):
        Settings(host=host)
    links = []
    monkeypatch.setattr(server, "run", lambda settings, ready: ready(server.link(settings, 80)))
    for token in (None, ""):
        serve(host=host, token=token, ready=links.append)
    tokens = {link.partition("/#token=")[2] for link in links}
    assert [len(token) for token in tokens] == [32, 32]
    assert "unencrypted" in caplog.text


def test_links():
    assert server.link(Settings(), 80) == "http://127.0.0.1:80/"
    assert server.link(Settings(host="::1", token="a+&"), 80) == "http://[::1]:80/#token=a%2B%26"
