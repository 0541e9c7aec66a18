"""The queue, with clients that the test feeds by hand."""

import asyncio
import gc
import json
import threading
import tracemalloc

import pytest

from cariesight.core.result import Result
from cariesight.runtime.pipeline import Pipeline
from cariesight.service import admission
from cariesight.service.app import create_app
from cariesight.service.settings import Limits, Settings
from tests.service.forms import MULTIPART, form, part

BODY = form(part(b"not an image"))


class Client:
    """One POST whose headers have arrived."""

    def __init__(self, app, length=None):
        headers = MULTIPART | ({"content-length": length} if length else {})
        scope = {
            "type": "http",
            "method": "POST",
            "path": "/v1/detect",
            "query_string": b"",
            "headers": [(name.encode(), str(value).encode()) for name, value in headers.items()],
        }
        self._sent, self._replies = asyncio.Queue(), asyncio.Queue()
        self.served = asyncio.ensure_future(app(scope, self._sent.get, self._replies.put))

    def send(self, body=BODY, more=False):
        self._sent.put_nowait({"type": "http.request", "body": body, "more_body": more})
        return self

    async def leave(self):
        self._sent.put_nowait({"type": "http.disconnect"})
        await self.served

    async def reply(self):
        start, body = await self._replies.get(), await self._replies.get()
        return start["status"], dict(start["headers"]), json.loads(body["body"])

    async def status(self):
        return (await self.reply())[0]


def run(scenario, **limits):
    app = create_app(Settings(limits=Limits(**limits)))
    asyncio.run(asyncio.wait_for(scenario(app), 120))


@pytest.mark.parametrize(("length", "places"), [(len(BODY), 64), (100_000_000, 20), (None, 20)])
def test_a_full_queue_refuses_before_the_body_and_recovers(length, places):
    async def scenario(app):
        clients = [Client(app, length) for _ in range(places + 1)]
        status, headers, body = await clients.pop().reply()
        assert (status, headers[b"retry-after"], body["findings"]) == (503, b"2", None)

        await clients.pop().send(BODY[:20], more=True).leave()
        clients.append(Client(app, length))
        assert {await client.send().status() for client in clients} == {422}

    run(scenario)


def test_too_many_bytes_are_refused_whether_stated_or_streamed():
    async def scenario(app):
        assert await Client(app, len(BODY) + 1).status() == 413
        assert await Client(app).send(more=True).send(b"x", more=True).status() == 413
        assert await Client(app, len(BODY)).send().status() == 422

    run(scenario, upload_bytes=len(BODY))


@pytest.mark.parametrize("limit", ["silent_seconds", "upload_seconds"])
def test_a_slow_upload_loses_its_place(limit, monkeypatch):
    monkeypatch.setattr(admission, "_LINGER_SECONDS", 0)

    async def scenario(app):
        slow = Client(app).send(BODY[:20], more=True)
        assert await slow.status() == 408
        await slow.served
        assert await Client(app).send().status() == 422

    run(scenario, uploads=1, **{"silent_seconds": 999, "upload_seconds": 999, limit: 0.01})


def test_stopping_answers_those_who_wait_and_raises_nothing():
    async def scenario(app):
        stalled, refused = Client(app).send(BODY[:20], more=True), Client(app, 10**9)
        assert await refused.status() == 413
        for client in (stalled, refused):
            client.served.cancel()
            await client.served
        assert await stalled.status() == 503

    run(scenario)


def test_a_broken_upload_is_freed_without_the_garbage_collector():
    large = form(part(bytes(10_000_000)))

    async def scenario(app):
        await Client(app).send().reply()
        gc.disable()
        tracemalloc.start()
        try:
            await Client(app).send(large[:-20], more=True).leave()
            assert await Client(app).send(large[:-20]).status() == 400
            assert await Client(app).send(large).status() == 422
            assert await Client(app).send().status() == 422
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            gc.enable()
        assert held < len(large) <= peak

    run(scenario)


@pytest.fixture
def held_up(monkeypatch):
    """Analysis waits for the event, and notes the names of the files in the list."""
    released, analysed = threading.Event(), []

    def analyse(self, source, name, request):
        analysed.append(name)
        released.wait(120)
        return Result(image=name, status="rejected", reason="No."), None

    monkeypatch.setattr(Pipeline, "run", analyse)
    yield released, analysed
    released.set()


async def settle():
    """Let the server take what has been sent. It needs turns of the loop for that, not time."""
    for _ in range(50):
        await asyncio.sleep(0)


def test_a_chunked_upload_that_has_arrived_counts_at_its_own_size(held_up):
    released, _ = held_up

    async def scenario(app):
        clients = []
        for _ in range(64):
            clients.append(Client(app).send())
            await settle()
        released.set()
        assert {await client.status() for client in clients} == {200}

    run(scenario)


def test_the_image_of_a_client_that_left_the_queue_is_not_analysed(held_up):
    released, analysed = held_up

    async def scenario(app):
        staying = [Client(app).send() for _ in range(8)]  # One for each thread there can be.
        leaving = Client(app).send(form(part(b"x", file_name="left")))
        await settle()
        assert await Client(app).status() == 503
        await leaving.leave()
        staying.append(Client(app).send())
        released.set()
        assert {await client.status() for client in staying} == {200}

    run(scenario, uploads=9)
    assert analysed == ["a.png"] * 9
